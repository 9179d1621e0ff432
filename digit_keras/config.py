"""The settings of a run: their one set of names, defaults and checks."""

import math
import re
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field, fields, replace
from numbers import Integral
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

from digit_keras.errors import SettingError, unknown
from digit_keras.recipes import ARCHITECTURES, RECIPES, Recipe, recipe_for, sized_for, suited_to

# Each converter takes a setting's name and its value, which may be text from a command line.
Converter = Callable[[str, Any], Any]

_RECIPE_SETTINGS = ("epochs", "batch_size", "learning_rate", "augment", "validation", "tta")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def _impossible(name: str, value: object, expected: str) -> SettingError:
    return SettingError(f"{name} must be {expected}, but got {value!r}.")


def _number(allowed: Callable[[float], bool], expected: str) -> Converter:
    def convert(name: str, value: Any) -> float:
        try:
            number = float(value)
        except (TypeError, ValueError):
            number = math.nan
        if isinstance(value, bool) or not math.isfinite(number) or not allowed(number):
            raise _impossible(name, value, expected)
        return number

    return convert


def _whole(low: int, high: int, *, or_zero: bool = False) -> Converter:
    number = _number(
        lambda x: x.is_integer() and (low <= x <= high or (or_zero and x == 0)),
        f"{'0 or ' if or_zero else ''}a whole number from {low} to {high:,}",
    )
    return lambda name, value: int(number(name, value))


def _choice(choices: Collection[str]) -> Converter:
    def convert(name: str, value: Any) -> str:
        if (word := str(value).strip().lower()) not in choices:
            raise unknown(name, value, choices)
        return word

    return convert


def _flag(name: str, value: Any) -> bool:
    if (word := str(value).strip().lower()) not in _FLAGS:
        raise _impossible(name, value, "true or false")
    return _FLAGS[word]


def _path(name: str, value: Any) -> str:
    text = fspath(value) if isinstance(value, PathLike) else value
    if not isinstance(text, str | Integral) or not str(text).strip():
        raise _impossible(name, value, "a path")
    return str(Path(str(text)).expanduser())


def _source(name: str, value: Any) -> Any:
    """A path, or pictures in memory, which the readers check."""
    return _path(name, value) if isinstance(value, str | PathLike | Integral) else value


def _arch(name: str, value: Any) -> Any:
    if hasattr(value, "layers"):
        raise _impossible(name, value, "a function that builds the model, not the model itself")
    return value if callable(value) else _choice(ARCHITECTURES)(name, value)


def _workers(name: str, value: Any) -> Any:
    if isinstance(value, Executor) or re.match(r"(tcp|tls)://.", str(value)):
        return value
    try:
        return _whole(1, 256)(name, value)
    except SettingError:
        expected = "a number of processes from 1 to 256, or a Dask address such as tcp://host:8786"
        raise _impossible(name, value, expected) from None


def _folder_name(name: str, value: Any) -> str:
    # The characters are those that any of Linux, macOS and Windows forbids.
    text = str(value)
    if not re.fullmatch(r'(?![. ]|.*\.html$)[^\\/:*?"<>|\x00-\x1f]{1,100}(?<![. ])', text):
        raise SettingError(
            f"{name} must be the name of one folder inside reports_dir, such as 'first', but got "
            f'{value!r}. Use up to 100 characters, none of \\ / : * ? " < > |, no dot or space '
            "at either end, and no .html. To put runs elsewhere, set reports_dir."
        )
    return text


def _setting(default: Any, convert: Converter, meaning: str) -> Any:
    return field(default=default, metadata={"convert": convert, "meaning": meaning})


_seed = _whole(0, 2**32 - 1)


@dataclass(frozen=True, kw_only=True)
class Config:
    """A run's settings, converted and checked. None leaves the choice to the recipe or the run."""

    arch: str | Callable[[int], Any] = _setting(
        "fast", _arch, f"The architecture: {', '.join(ARCHITECTURES)}"
    )
    recipe: str = _setting("tuned", _choice(RECIPES), "tuned, our best training, or classic")
    data: Any = _setting(None, _source, "A file or folder; else Kaggle's if mounted, else MNIST")
    test_data: Any = _setting(None, _source, "What to score and submit; else what is beside data")
    epochs: float | None = _setting(
        None,
        _number(lambda x: 0 < x <= 100_000, "a number above 0 and up to 100,000"),
        "How long to train; may be a fraction",
    )
    batch_size: int | None = _setting(None, _whole(1, 65_536), "Pictures per training step")
    learning_rate: float | None = _setting(
        None, _number(lambda x: x > 0, "a number above 0"), "The size of a step, at its peak"
    )
    augment: float | None = _setting(
        None,
        _number(lambda x: 0 <= x <= 5, "a strength from 0 (off) to 5, such as 0.6"),
        "Strength of the random warp; 0 turns it off",
    )
    validation: float | None = _setting(
        None,
        _number(lambda x: 0 <= x < 1, "a share from 0 to below 1, such as 0.1 for 10%"),
        "Share held out; 0 trains on everything",
    )
    balance: bool = _setting(False, _flag, "Fill up rare classes with warped copies")
    seed: int = _setting(0, _seed, "Fixes the first weights, the order and the warps")
    split_seed: int = _setting(0, _seed, "Fixes the split alone")
    device: str = _setting("auto", _choice(("auto", "cpu", "gpu")), "auto, cpu or gpu")
    members: int = _setting(1, _whole(1, 100), "Size of the ensemble; with folds, in each fold")
    folds: int = _setting(0, _whole(2, 100, or_zero=True), "K-fold cross-validation")
    tta: bool | None = _setting(None, _flag, "Average over shifted copies of each picture")
    start_from: str | None = _setting(None, _path, "A run folder to fine-tune")
    workers: int | str | Executor = _setting(1, _workers, "Local processes, or a Dask address")
    run_name: str | None = _setting(None, _folder_name, "The run's folder; else arch and time")
    reports_dir: str = _setting("reports", _path, "Where run folders go")

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if value is None:
                value = setting.default
            else:
                value = setting.metadata["convert"](setting.name, value)
            object.__setattr__(self, setting.name, value)
        if self.folds and self.validation:
            raise SettingError(
                f"folds={self.folds} validates on every picture in turn, so it cannot go with "
                f"validation={self.validation:g}. Leave one of them out."
            )

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """Like `Config(**settings)`, with a helpful error for an unknown name."""
        for name in settings:
            if name not in SETTINGS:
                raise unknown("setting", name, SETTINGS)
        return cls(**settings)

    @property
    def arch_name(self) -> str:
        if isinstance(self.arch, str):
            return self.arch
        name = re.sub(r"\W", "", getattr(self.arch, "__name__", "own"))[:60]
        return f"own_{name}" if name.lower() in ARCHITECTURES else name

    def recipe_for(self, pictures: int | None = None, ink: float = 0) -> Recipe:
        """The recipe, fitted to the number of pictures and their ink, under the user's choices."""
        arch = self.arch if isinstance(self.arch, str) else None
        recipe = recipe_for(arch, self.recipe, fine_tuning=self.start_from is not None)
        if pictures:
            recipe = sized_for(suited_to(recipe, ink), pictures)
        if self.folds:
            recipe = replace(recipe, validation=0)
        chosen = {name: getattr(self, name) for name in _RECIPE_SETTINGS}
        return replace(recipe, **{k: v for k, v in chosen.items() if v is not None})

    def resolved(self, recipe: Recipe) -> dict[str, Any]:
        """Every setting as JSON can hold it, with the recipe's choices filled in."""
        values = {name: getattr(self, name) for name in SETTINGS}
        values |= {name: getattr(recipe, name) for name in _RECIPE_SETTINGS}
        values["arch"] = self.arch_name
        return {
            name: value
            if isinstance(value, str | float | int | None)
            else f"<{type(value).__name__}>"
            for name, value in values.items()
        }


SETTINGS = {setting.name: setting.metadata["meaning"] for setting in fields(Config)}
"""Each setting's name and meaning."""
