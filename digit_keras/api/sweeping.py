"""Trying a grid of settings over several seeds."""

import hashlib
import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from digit_keras.analysis.metrics import counted
from digit_keras.analysis.sweep import rank_settings, verdict
from digit_keras.api.arguments import AnyPath, comma_separated
from digit_keras.api.comparing import Comparison
from digit_keras.api.run import Run
from digit_keras.api.training import train_together
from digit_keras.config import SETTINGS, Config
from digit_keras.engine.plan import Plan
from digit_keras.errors import SettingError, TrainingError, unknown
from digit_keras.records.destinations import PAGE_TITLES, group_name, page_path
from digit_keras.report.sweep_section import sweep_section

MOST_RUNS = 200  # each holds a lock, and macOS allows a process 256 open files
_MOST_COMPARED = 8
_LONGEST_NAME, _LONGEST_IN_A_CHART = 80, 24

_NOT_SWEPT = {
    **dict.fromkeys(
        ["data", "test_data", "validation", "folds", "split_seed", "start_from"],
        "it changes the validation data, so the runs could not be ranked together",
    ),
    **dict.fromkeys(["device", "workers", "run_name", "reports_dir"], "a sweep has just one"),
    "seed": "`seeds` says how many to try, counting up from it",
}


class Sweep(Comparison):
    """A finished sweep and its page.

    `ranking` has a row for each choice of settings, best first, and `runs` that choice's finished
    runs, by seed. `best` is the winning choice, ready for `train(**best)`.
    """

    def __init__(
        self,
        choices: Mapping[str, dict[str, Any]],
        outcomes: Mapping[str, Sequence[Run | TrainingError]],
        path: Path,
    ) -> None:
        self.runs = {
            label: [run for run in own if isinstance(run, Run)] for label, own in outcomes.items()
        }
        self.ranking = rank_settings(
            {
                label: [run.record if isinstance(run, Run) else None for run in own]
                for label, own in outcomes.items()
            }
        )
        ranked = self.ranking.dropna(subset="rank")["settings"].tolist()
        if not ranked:
            raise TrainingError(
                "The loss became NaN or infinite with every choice of settings, so there is "
                "nothing to rank. Try a lower learning_rate."
            )
        self.best = choices[ranked[0]]
        self._verdict = verdict(self.ranking, seeds=len(outcomes[ranked[0]]))
        fit = max(map(len, ranked)) <= _LONGEST_IN_A_CHART
        compared = {
            label if fit else "/".join(re.findall(r"=(\S+)", label)): self.runs[label][0]
            for label in ranked[:_MOST_COMPARED]
        }
        section = sweep_section(self.ranking, self._verdict, len(compared))
        super().__init__(
            compared,
            path,
            validation_only=True,
            leading=[section],
            title=PAGE_TITLES["sweep"],
            subtitle=counted(sum(map(len, outcomes.values())), "run"),
        )

    def __str__(self) -> str:
        formats = dict.fromkeys(["accuracy", "lowest", "highest"], "{:.2%}".format)
        table = self.ranking.drop(columns=["rank", "loss", "diverged"]).to_string(
            index=False, na_rep="diverged", formatters=formats | {"seconds": "{:.1f}".format}
        )
        return f"{self._verdict}\n{table}"


def sweep(
    grid: Mapping[str, Sequence[Any]],
    *,
    seeds: int = 3,
    out: AnyPath | None = None,
    **settings: Any,
) -> Sweep:
    """Train each combination in `grid`, such as {"epochs": [1, 2]}, with each of `seeds` seeds.

    `settings` hold for all the runs, which are ranked on their shared validation data alone. With
    the `run_name` of an earlier sweep, only what that one has not finished is trained.
    """
    base = Config.from_settings(settings)
    choices = _choices(_checked(grid, seeds, settings), base)
    name = base.run_name or group_name("sweep")
    configs = [
        replace(base, **choice, seed=seed, run_name=_run_name(name, label, seed))
        for label, choice in choices.items()
        for seed in range(base.seed, base.seed + seeds)
    ]
    page = Path(base.reports_dir, f"{name}-sweep.html" if base.run_name else f"{name}.html")
    path = page_path(out or page, base.reports_dir, "sweep")
    outcomes = iter(train_together(configs, name, _refuse_no_validation))
    return Sweep(choices, {label: [*itertools.islice(outcomes, seeds)] for label in choices}, path)


def _refuse_no_validation(plan: Plan) -> None:
    if not len(plan.validation_rows):
        raise SettingError(
            "A sweep ranks its runs on validation data, and these would have none. Set validation "
            "to a share such as 0.1, and with start_from use pictures that that run has not seen."
        )


def parse_grid(words: Iterable[str]) -> dict[str, list[str]]:
    """The grid for words such as "arch=tiny,fast" and "epochs=1,2"."""
    grid: dict[str, list[str]] = {}
    for word in words:
        name, equals, values = word.partition("=")
        if not equals:
            raise SettingError(
                f"A sweep takes a setting and its values, with no spaces, such as "
                f"arch=tiny,fast, but got {word!r}."
            )
        grid.setdefault(name.strip().replace("-", "_"), []).extend(comma_separated(values))
    return grid


def _checked(grid: Any, seeds: Any, settings: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The grid, with a list of values for each setting."""
    if isinstance(seeds, bool) or not isinstance(seeds, int) or seeds < 1:
        raise SettingError(f"seeds must be a whole number from 1, but got {seeds!r}.")
    if not isinstance(grid, Mapping) or not grid:
        raise SettingError(
            f"grid must give settings their values, as in {{'epochs': [1, 2]}}, but got {grid!r}."
        )
    lists = {}
    for name, values in grid.items():
        if name not in SETTINGS:
            raise unknown("setting", name, [name for name in SETTINGS if name not in _NOT_SWEPT])
        if name in _NOT_SWEPT:
            raise SettingError(f"{name} cannot be swept: {_NOT_SWEPT[name]}. Give it one value.")
        if settings.get(name) is not None:
            raise SettingError(f"{name} is both in the grid and set. Leave one of them out.")
        values = comma_separated(values) if isinstance(values, str) else values
        lists[name] = list(values) if isinstance(values, Iterable) else [values]
        if not lists[name]:
            raise SettingError(f"The grid has no values for {name}. Give some, or leave it out.")
    if (runs := seeds * math.prod(map(len, lists.values()))) > MOST_RUNS:
        raise SettingError(
            f"This sweep has {runs:,} runs, and the limit is {MOST_RUNS}. "
            "Use fewer values or seeds, or split it in two."
        )
    return lists


def _choices(grid: Mapping[str, list[Any]], base: Config) -> dict[str, dict[str, Any]]:
    """Each combination, converted and checked, by a label such as "arch=tiny epochs=2"."""
    choices = {}
    for values in itertools.product(*grid.values()):
        config = replace(base, **dict(zip(grid, values, strict=True)))
        choice = {name: getattr(config, name) for name in grid}
        # An object's own text would hold its address, so its place in the grid stands in.
        shown = {
            name: value
            if isinstance(value, str | float | int | None)
            else f"{type(value).__name__}{[each is given for each in grid[name]].index(True) + 1}"
            for (name, value), given in zip(choice.items(), values, strict=True)
        } | ({"arch": config.arch_name} if "arch" in grid else {})
        label = " ".join(f"{name}={_brief(value)}" for name, value in shown.items())
        if label in choices:
            raise SettingError(
                f"The grid has {label} twice. Give each value once, and each function its own name."
            )
        choices[label] = choice
    return choices


def _brief(value: object) -> str:
    return "default" if value is None else str(value).removesuffix(".0")


def _run_name(sweep_name: str, label: str, seed: int) -> str:
    """Made of the settings and not their place in the grid, so a wider grid reuses the runs."""
    name = "-".join([sweep_name, *sorted(label.replace("=", "_").split())])
    if len(name) > _LONGEST_NAME:
        name = f"{name[: _LONGEST_NAME - 9]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return f"{name}-seed_{seed}"
