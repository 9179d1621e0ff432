"""Comparing finished runs, or architectures that are trained for the purpose."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from digit_keras.analysis.comparison import rankings, standings
from digit_keras.analysis.metrics import counted
from digit_keras.analysis.results import Results
from digit_keras.api.arguments import AnyPath, comma_separated, one_or_many
from digit_keras.api.finding import find_runs
from digit_keras.api.run import Run
from digit_keras.api.showing import Page
from digit_keras.api.training import train_together
from digit_keras.config import Config
from digit_keras.errors import SettingError, TrainingError
from digit_keras.messages import some_of
from digit_keras.records.destinations import PAGE_TITLES, group_name, page_path
from digit_keras.records.run_folder import RunFolder
from digit_keras.report.comparison_report import comparison_sections
from digit_keras.report.page import Section
from digit_keras.status import status

# What we add to an architecture's name when the user gives no run_name.
_MADE_UP = re.compile(r"^compare-\d{8}-\d{6}-\w{4}-(?=.)|(?<=.)-\d{8}-\d{6}$")


class Comparison(Page):
    """Finished runs, by the names to show for them, ranked and written to the page at `path`.

    `table` has a row for each run, and `pairs` McNemar's test of each pair. With
    `validation_only`, test scores are neither used nor shown. `leading` sections open the page.
    """

    @status("Comparing")
    def __init__(
        self,
        runs: Mapping[str, AnyPath],
        path: Path,
        *,
        validation_only: bool = False,
        leading: Sequence[Section] = (),
        title: str = PAGE_TITLES["compare"],
        subtitle: str = "",
    ) -> None:
        self.folders = folders = {name: RunFolder(Path(r)).finished() for name, r in runs.items()}
        results = {name: Results(f.record, f.history, f.predictions) for name, f in folders.items()}
        splits = ["validation"] if validation_only else ["test", "validation"]
        self.rankings = rankings(results, splits)
        self.table = standings(results, self.rankings)
        sections = comparison_sections(self.table, self.rankings, results, folders, path, splits)
        subtitle = subtitle or f"{counted(len(runs), 'run')}: {some_of([*runs])}"
        reports = next(iter(folders.values())).path.resolve().parent
        super().__init__(path, title, [*leading, *sections], subtitle, reports)

    @property
    def leader(self) -> Run:
        """The run that ranks first; of several groups, in the first."""
        return Run(self.folders[self.table["run"].iloc[0]].path)

    @property
    def pairs(self) -> pd.DataFrame:
        """McNemar's test of each two runs that were scored on the same pictures."""
        tables = [ranking.pairs for ranking in self.rankings]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    def __str__(self) -> str:
        parts = []
        for group, ranking in enumerate(self.rankings, 1):
            rows = self.table[self.table["group"] == group].astype({"errors": int})
            table = rows[["run", "accuracy", "errors", "seconds", "parameters"]].to_string(
                index=False,
                na_rep="",
                formatters={"accuracy": "{:.2%}".format, "seconds": "{:.1f}".format},
            )
            parts.append(f"{ranking.headline}\n{ranking.verdict}\n{table}")
        if len(parts) > 1:
            parts.insert(0, "These runs were scored on different data, so they are ranked apart.")
        if unscored := self.table["run"][self.table["group"].isna()].tolist():
            parts.append(f"Not ranked, for want of a score: {', '.join(unscored)}.")
        return "\n\n".join(parts)


def compare(
    runs: AnyPath | Iterable[AnyPath] | None = None,
    *,
    archs: str | Iterable[str | Callable[..., Any]] | None = None,
    out: AnyPath | None = None,
    **settings: Any,
) -> Comparison:
    """Compare finished `runs`, and `archs` after training each with `settings` on one split.

    A run is a `Run`, a path, or a name inside `reports_dir`. Both lists may be text with commas.
    Each architecture's run is named `<run_name>-<arch>`.
    """
    base = Config.from_settings(settings)
    reports = Path(base.reports_dir)
    folders = find_runs(runs, reports)
    chosen = [arch for item in one_or_many(archs) for arch in _split(item)]
    _refuse_misplaced({name for name, value in settings.items() if value is not None}, chosen)
    name = base.run_name or group_name("compare")
    configs = _named([replace(base, arch=arch) for arch in chosen], name)
    if len(folders) + len(configs) < 2:
        raise SettingError(
            "A comparison needs at least two runs. Name finished ones in runs, such as "
            "'first,second', or architectures to train in archs, such as 'small,medium,big'."
        )
    path = page_path(out, reports, "compare")
    folders += _trained(configs, name) if configs else []
    return Comparison(dict(zip(_names(folders), folders, strict=True)), path)


def _split(item: Any) -> list[Any]:
    return comma_separated(item) if isinstance(item, str) else [item]


def _refuse_misplaced(settings: set[str], archs: list[Any]) -> None:
    if "arch" in settings:
        raise SettingError("A comparison takes archs, such as 'small,medium,big', and not arch.")
    if not archs and (idle := settings - {"reports_dir"}):
        raise SettingError(
            f"Nothing is trained without archs, so {', '.join(sorted(idle))} would have no effect. "
            "Give archs, or only runs."
        )
    if "start_from" in settings:
        raise SettingError(
            "A fine-tuned run keeps its parent's architecture, so start_from cannot go with archs. "
            "Fine-tune with train, then compare the runs."
        )


def _named(configs: list[Config], run_name: str) -> list[Config]:
    archs = _numbered([config.arch_name for config in configs])
    return [
        replace(config, run_name=f"{run_name}-{arch}")
        for config, arch in zip(configs, archs, strict=True)
    ]


def _trained(configs: list[Config], run_name: str) -> list[Path]:
    paths = []
    outcomes = train_together(configs, run_name)
    for config, outcome in zip(configs, outcomes, strict=True):
        if isinstance(outcome, TrainingError):
            raise TrainingError(
                f"{config.arch_name} failed: {outcome} Runs that finished are in "
                f"{config.reports_dir}."
            ) from outcome
        paths.append(outcome.path)
    return paths


def _names(folders: list[Path]) -> list[str]:
    """For each run, the shortest name that tells it from the others."""
    choices = {
        path: (_MADE_UP.sub("", path.name), path.name, f"{path.parent.name}/{path.name}")
        for path in map(Path.resolve, folders)
    }
    uses = Counter(name for names in choices.values() for name in set(names))
    shortest = {
        path: next((name for name in names if uses[name] == 1), names[-1])
        for path, names in choices.items()
    }
    return _numbered([shortest[folder.resolve()] for folder in folders])


def _numbered(names: list[str]) -> list[str]:
    """`names` made distinct, as in a, a-2."""
    distinct: list[str] = []
    for name in names:
        candidates = [name, *(f"{name}-{number}" for number in range(2, len(names) + 1))]
        distinct.append(next(each for each in candidates if each not in distinct))
    return distinct
