"""Comparing finished runs, or architectures that are trained for the purpose."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from digit_keras.analysis.comparison import rankings, standings
from digit_keras.analysis.metrics import counted
from digit_keras.analysis.results import Results
from digit_keras.api import training
from digit_keras.api.showing import Page
from digit_keras.config import Config
from digit_keras.engine.plan import make_plan
from digit_keras.errors import RunError, SettingError
from digit_keras.records.claim import claim
from digit_keras.records.destinations import page_path
from digit_keras.records.run_folder import RunFolder
from digit_keras.report.comparison_report import comparison_sections
from digit_keras.report.page import Section

Location = str | PathLike[str]


class Comparison(Page):
    """Finished runs, by the names to show for them, ranked and written to the page at `path`.

    `table` has a row for each run, and `pairs` McNemar's test of each pair. With
    `validation_only`, test scores are neither used nor shown. `leading` sections open the page.
    """

    def __init__(
        self,
        runs: Mapping[str, Location],
        path: Path,
        *,
        validation_only: bool = False,
        leading: Sequence[Section] = (),
        title: str = "Comparison",
    ) -> None:
        folders = {name: RunFolder(Path(run)).finished() for name, run in runs.items()}
        results = {name: Results(f.record, f.history, f.predictions) for name, f in folders.items()}
        splits = ["validation"] if validation_only else ["test", "validation"]
        self.rankings = rankings(results, splits)
        self.table = standings(results, self.rankings)
        sections = comparison_sections(self.table, self.rankings, results, folders, path, splits)
        super().__init__(path, title, [*leading, *sections], counted(len(runs), "run"))

    @property
    def pairs(self) -> pd.DataFrame:
        tables = [ranking.pairs for ranking in self.rankings]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    def __str__(self) -> str:
        parts = []
        for group, ranking in enumerate(self.rankings, 1):
            rows = self.table[self.table["group"] == group].astype({"errors": int})
            table = rows[["run", "accuracy", "errors", "seconds", "parameters"]].to_string(
                index=False,
                formatters={"accuracy": "{:.2%}".format, "seconds": "{:.1f}".format},
            )
            parts.append(f"{ranking.headline}\n{ranking.verdict}\n{table}")
        if len(parts) > 1:
            parts.insert(0, "These runs were scored on different data, so they are ranked apart.")
        if unscored := self.table["run"][self.table["group"].isna()].tolist():
            parts.append(f"Not ranked, for want of a score: {', '.join(unscored)}.")
        return "\n\n".join(parts)


def compare(
    runs: Location | Iterable[Location] | None = None,
    *,
    archs: str | Iterable[str | Callable[[int], Any]] | None = None,
    out: Location | None = None,
    **settings: Any,
) -> Comparison:
    """Compare finished `runs`, and `archs` after training each with `settings` on one split.

    A run is a `Run`, a path, or a name inside `reports_dir`. Both lists may be text with commas.
    With a `run_name`, each architecture's run is named `<run_name>-<arch>`.
    """
    reports = Path(Config.from_settings(settings).reports_dir)
    folders = [folder for run in _items(runs) for folder in _find(run, reports)]
    given = {name: value for name, value in settings.items() if value is not None}
    trainings = _trainings([arch for item in _items(archs) for arch in _split(item)], given)
    if len(folders) + len(trainings) < 2:
        raise SettingError(
            "A comparison needs at least two runs. Name finished ones in runs, such as "
            "'first,second', or architectures to train in archs, such as 'small,medium,big'."
        )
    path = page_path(out, reports, "compare")
    for each in trainings:
        _check(each)
    folders += [training.train(**each).path for each in trainings]
    return Comparison(dict(zip(_names(folders), folders, strict=True)), path)


def _items(value: Any) -> list[Any]:
    if value is None:
        return []
    return [value] if isinstance(value, str) or not isinstance(value, Iterable) else [*value]


def _split(item: Any) -> list[Any]:
    if not isinstance(item, str):
        return [item]
    return [word.strip() for word in item.split(",") if word.strip()]


def _find(run: Any, reports: Path) -> list[Path]:
    """The finished run that `run` names or, if it is a list with commas, each of them."""
    path = Path(run if isinstance(run, PathLike) else str(run)).expanduser()
    places = {p.resolve(): p for p in (reports / path, path) if RunFolder(p).record_path.exists()}
    if len(places) > 1:
        raise RunError(f"'{path}' may be {' or '.join(map(str, places))}. Give its whole path.")
    if not places and "," in str(path):
        return [folder for part in _split(str(path)) for folder in _find(part, reports)]
    if not places:
        raise RunError(
            f"There is no run '{path}', either as a path from {Path.cwd()} or inside {reports}. "
            "Name a folder that has a run.json, or set reports_dir."
        )
    return [RunFolder(places.popitem()[1]).finished().path]


def _trainings(archs: list[Any], settings: dict[str, Any]) -> list[dict[str, Any]]:
    """The settings for each architecture's run."""
    if "arch" in settings:
        raise SettingError("A comparison takes archs, such as 'small,medium,big', and not arch.")
    if not archs and (idle := settings.keys() - {"reports_dir"}):
        raise SettingError(
            f"Nothing is trained without archs, so {', '.join(sorted(idle))} would have no effect. "
            "Give archs, or only runs."
        )
    if "start_from" in settings:
        raise SettingError(
            "A fine-tuned run keeps its parent's architecture, so start_from cannot go with archs. "
            "Fine-tune with train, then compare the runs."
        )
    configs = [Config(**settings, arch=arch) for arch in archs]
    names = _numbered([config.arch_name for config in configs])
    # The classic recipe holds out less for the mlp than for the rest.
    shares = {config.recipe_for().validation for config in configs}
    one_split = {"validation": max(shares)} if len(shares) > 1 else {}
    return [
        settings
        | one_split
        | {"arch": config.arch, "run_name": config.run_name and f"{config.run_name}-{name}"}
        for config, name in zip(configs, names, strict=True)
    ]


def _check(settings: dict[str, Any]) -> None:
    """Refuse now whatever `train` would refuse."""
    config = Config(**settings)
    plan = make_plan(config)
    intent = plan.intent()
    if callable(config.arch) or config.device == "gpu":
        intent |= training._pipeline().check_with_keras(plan)
    if config.run_name and Path(config.reports_dir, config.run_name).exists():
        with claim(intent):
            pass


def _names(folders: list[Path]) -> list[str]:
    """Each run's name: without its time if that tells it apart, and with its parent if need be."""
    whole = [folder.resolve() for folder in folders]
    plain = [path.name for path in whole]
    short = [re.sub(r"(?<=.)-\d{8}-\d{6}$", "", name) for name in plain]
    return _numbered(
        [
            brief
            if short.count(brief) == 1
            else name
            if plain.count(name) == whole.count(path)
            else f"{path.parent.name}/{name}"
            for brief, name, path in zip(short, plain, whole, strict=True)
        ]
    )


def _numbered(names: list[str]) -> list[str]:
    """`names` made distinct, as in a, a-2."""
    distinct: list[str] = []
    for name in names:
        candidates = [name, *(f"{name}-{number}" for number in range(2, len(names) + 1))]
        distinct.append(next(each for each in candidates if each not in distinct))
    return distinct
