"""The settings of a run: their one set of names, defaults and checks."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, fields, replace
from functools import partial
from numbers import Integral
from operator import attrgetter
from os import PathLike
from typing import Any, Self

from digit_keras import converters, recipes
from digit_keras.converters import Converter, choice, flag, impossible, whole
from digit_keras.errors import SettingError, unknown
from digit_keras.recipes import ARCHITECTURES, CHECKS, LEARNING_RATES, NUMBERS, RECIPES, Recipe

_RECIPE_SETTINGS = ("epochs", "batch_size", "learning_rate", "augment", "validation", "tta")
_PRECISIONS = ("auto", "float32", "bfloat16", "float16")
# A fine-tuned run takes these from its parent, unless they are given.
_INHERITED = {"arch": "fast", "members": 1}
_KERAS_BATCH_SIZE = 32
_NOT_MUON: dict[str, Any] = {"first_layer_batch": 0, "first_layer_rate": 1}


def _is_keras(value: object, kind: str) -> bool:
    """Whether `value` is a `keras.<kind>`. It cannot be one before Keras has been imported."""
    return "keras" in sys.modules and isinstance(value, attrgetter(kind)(sys.modules["keras"]))


def _or_keras(kind: str, convert: Converter) -> Converter:
    return lambda name, value: value if _is_keras(value, kind) else convert(name, value)


def _source(name: str, value: Any) -> Any:
    """A path, or pictures in memory, which the readers check."""
    return converters.path(name, value) if isinstance(value, str | PathLike | Integral) else value


def _arch(name: str, value: Any) -> Any:
    return value if callable(value) else choice(ARCHITECTURES)(name, value)


def _recipe(name: str, value: Any) -> Any:
    return value if isinstance(value, Recipe) else choice(RECIPES)(name, value)


def _loss(name: str, value: Any) -> Any:
    if isinstance(value, type) or not (callable(value) or isinstance(value, str)):
        raise impossible(name, value, "a Keras loss, its name, or a function")
    return value


def _callbacks(name: str, value: Any) -> Any:
    callbacks = tuple(value) if isinstance(value, list | tuple) else (value,)
    if not all(_is_keras(callback, "callbacks.Callback") for callback in callbacks):
        raise impossible(name, value, "a list of Keras callbacks, given in Python")
    return callbacks or None


def _workers(name: str, value: Any) -> Any:
    if isinstance(value, Executor) or re.match(r"(tcp|tls)://.", str(value)):
        return value
    try:
        return whole(1, 256)(name, value)
    except SettingError:
        expected = "a number of processes from 1 to 256, or a Dask address such as tcp://host:8786"
        raise impossible(name, value, expected) from None


def _setting(default: Any, convert: Converter, meaning: str) -> Any:
    return field(default=default, metadata={"convert": convert, "meaning": meaning})


_seed = whole(0, 2**32 - 1)


@dataclass(frozen=True, kw_only=True)
class Config:
    """A run's settings, converted and checked. None leaves the choice to the recipe or the run.

    `help(dk.train)` says what each means.
    """

    arch: str | Callable[..., Any] | None = _setting(
        None, _arch, f"{', '.join(ARCHITECTURES)}, or your own model; else fast"
    )
    recipe: str | Recipe = _setting("tuned", _recipe, "tuned, our best training, or classic")
    data: Any = _setting(None, _source, "A file or folder; else Kaggle's if mounted, else MNIST")
    test_data: Any = _setting(None, _source, "What to score and submit; else what is beside data")
    labels: Any = _setting(None, _source, "A table, or a pattern such as */{label}_*; else found")
    invert: bool | None = _setting(None, flag, "Whether the ink is dark on light; else found")
    transpose: bool | None = _setting(
        None, flag, "Whether rows and columns are swapped; else found"
    )
    epochs: float | None = _setting(None, CHECKS["epochs"], "How long to train; may be a fraction")
    batch_size: int | None = _setting(None, CHECKS["batch_size"], "Pictures per training step")
    optimizer: Any = _setting(
        None, _or_keras("Optimizer", CHECKS["optimizer"]), "muon, adam, sgd, or a Keras optimiser"
    )
    learning_rate: float | None = _setting(
        None, CHECKS["learning_rate"], "The size of a step, at its peak"
    )
    loss: Any = _setting(None, _loss, "A Keras loss, in place of smoothed cross-entropy")
    callbacks: Sequence[Any] | None = _setting(None, _callbacks, "Keras callbacks, in Python")
    augment: Any = _setting(
        None,
        _or_keras("Layer", CHECKS["augment"]),
        "Strength of the random warp (0 is off), or a Keras layer",
    )
    validation: float | None = _setting(
        None, CHECKS["validation"], "Share held out; 0 trains on everything"
    )
    balance: bool = _setting(False, flag, "Fill up rare classes with warped copies")
    seed: int = _setting(0, _seed, "Fixes the first weights, the order and the warps")
    split_seed: int = _setting(0, _seed, "Fixes the split alone")
    device: str = _setting("auto", choice(("auto", "cpu", "gpu")), "auto, cpu or gpu")
    precision: str = _setting("auto", choice(_PRECISIONS), "auto, float32, bfloat16 or float16")
    members: int | None = _setting(
        None, whole(1, 100), "Size of the ensemble; with folds, in each fold"
    )
    folds: int = _setting(0, whole(2, 100, or_zero=True), "K-fold cross-validation")
    tta: bool | None = _setting(None, flag, "Average over shifted copies of each picture")
    pseudo_labels: bool = _setting(
        False, flag, "Train again, with the confident guesses for the test pictures"
    )
    start_from: str | PathLike[str] | None = _setting(
        None, converters.path, "A run folder to fine-tune"
    )
    workers: int | str | Executor = _setting(1, _workers, "Local processes, or a Dask address")
    run_name: str | None = _setting(
        None, converters.folder_name, "The run's folder; else arch and time"
    )
    reports_dir: str | PathLike[str] = _setting("reports", converters.path, "Where run folders go")

    def __post_init__(self) -> None:
        given = {name: value for name, value in vars(self).items() if value is not None}
        object.__setattr__(self, "_given", given)
        for setting in fields(self):
            name, value = setting.name, getattr(self, setting.name)
            if value is not None:
                value = setting.metadata["convert"](name, value)
            else:
                value = (
                    setting.default if self.start_from else _INHERITED.get(name, setting.default)
                )
            object.__setattr__(self, name, value)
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

    def changed(self, settings: Mapping[str, Any]) -> Self:
        """Like `dataclasses.replace`, but what was left to its default is still not given."""
        return self.from_settings({**vars(self)["_given"], **settings})

    @property
    def arch_name(self) -> str:
        return self.arch if isinstance(self.arch, str) else name_of_own(self.arch)

    @property
    def keras_objects(self) -> dict[str, Any]:
        """The settings that only Keras can check: each one's name and value."""
        names = ("arch", "optimizer", "callbacks", "augment")
        given = {n: v for n in names if not isinstance(v := getattr(self, n), str | float | None)}
        return given | ({"loss": self.loss} if self.loss else {})

    def recipe_for(
        self,
        pictures: int | None = None,
        shading: float = 0,
        *,
        fine_tuning: bool = False,
        numbers: bool = False,
    ) -> Recipe:
        """The recipe, fitted to the pictures' number and shading, under the user's choices."""
        own, arch = (
            self.keras_objects,
            NUMBERS if numbers else None if self.start_from else self.arch,
        )
        recipe = self.recipe
        if isinstance(recipe, str):
            recipe = recipes.named_recipe(recipe, arch if isinstance(arch, str) else None)
        if self.optimizer in LEARNING_RATES and self.optimizer != recipe.optimizer:
            recipe = replace(recipe, optimizer=self.optimizer, learning_rate=None, **_NOT_MUON)
        if self.recipe == "tuned" and numbers:
            recipe = recipes.for_fine_tuning_on_lines(recipe) if fine_tuning else recipe
        elif self.recipe == "tuned":
            recipe = recipes.for_fine_tuning(recipe) if fine_tuning else recipe
            if pictures:
                recipe = recipes.sized_for(recipes.suited_to(recipe, shading), pictures)
            if "optimizer" in own:  # Its rate was chosen for as many steps as `fit` takes.
                recipe = replace(recipe, batch_size=_KERAS_BATCH_SIZE)

        # What the user's own objects take over, the recipe leaves alone.
        changes: dict[str, Any] = {"validation": 0} if self.folds else {}
        if not isinstance(arch, str):
            changes |= {"first_weights": "as built"}
        if "optimizer" in own:
            changes |= {"optimizer": None, "learning_rate": None, "anneal": False}
            changes |= {"weight_decay": 0, "hard_share": 0, **_NOT_MUON}
        elif recipe.optimizer is None:
            raise SettingError("This recipe names no optimizer. Give one as the setting optimizer.")
        elif recipe.learning_rate is None:
            changes |= {"learning_rate": LEARNING_RATES[recipe.optimizer]}
        if "loss" in own:
            changes |= {"label_smoothing": 0, "hard_share": 0, "temperature": 1}
        if "callbacks" in own:
            changes |= {"hard_share": 0}  # Callbacks compare whole epochs of the same pictures.
        if numbers:  # These are for pictures that come again, each with one class.
            changes |= {
                "label_smoothing": 0,
                "hard_share": 0,
                "copies": 1,
                "first_weights": "as built",
            }
        chosen = {name: getattr(self, name) for name in _RECIPE_SETTINGS}
        if "augment" in own:
            chosen["augment"] = 1
        return replace(recipe, **changes | {k: v for k, v in chosen.items() if v is not None})

    def resolved(self, recipe: Recipe) -> dict[str, Any]:
        """Every setting as JSON can hold it, with the recipe's choices filled in."""
        values = {name: getattr(recipe, name) for name in (*_RECIPE_SETTINGS, "optimizer")}
        values = {name: getattr(self, name) for name in SETTINGS} | values | self.keras_objects
        values["arch"] = self.arch_name
        return {
            name: value
            if isinstance(value, str | float | int | None)
            else f"<{type(value).__name__}>"
            for name, value in values.items()
        }


def name_of_own(arch: object) -> str:
    """What to call a user's model, or the function that builds it."""
    arch = arch.func if isinstance(arch, partial) else arch
    name = getattr(arch, "__name__", None) or getattr(arch, "name", "")
    # Keras numbers the names that it makes up, so they differ from one call to the next.
    name = re.sub(r"\W", "", name if hasattr(arch, "__name__") else re.sub(r"_\d+$", "", name))
    return f"own_{name}" if name.lower() in ARCHITECTURES else name[:60] or "own"


SETTINGS = {setting.name: setting.metadata["meaning"] for setting in fields(Config)}
"""Each setting's name and meaning."""
