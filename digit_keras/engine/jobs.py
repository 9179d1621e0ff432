"""One member's training as a value, which can be sent to any worker."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from digit_keras.recipes import Recipe

if TYPE_CHECKING:
    from digit_keras.network.blueprint import Blueprint
    from digit_keras.network.own_code import Serialised

Pool = tuple[np.ndarray, np.ndarray]
"""The pixels and class numbers that all the jobs draw on. Pictures without labels come last.

For a reader of numbers, the labels are text.
"""
OnProgress = Callable[[float, float | None], None]
"""Takes the share of a job that is done, and its latest loss."""


class Guesses(NamedTuple):
    """Rows of the pool that have no label, and the class numbers that were guessed for them."""

    rows: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class Job:
    arch: "str | Blueprint"
    classes: list[str]
    recipe: Recipe
    seed: int
    train_rows: np.ndarray
    validation_rows: np.ndarray
    marks: str | None = None
    """For a reader of numbers, the marks that it is to read."""
    guesses: Guesses | None = None
    """More pictures to train on."""
    fold: int | None = None
    balance: bool = False
    device: str = "auto"
    precision: str = "auto"
    compile_options: "Serialised | None" = None
    """The user's arguments for `model.compile`. The recipe gives the others."""
    augment: "Serialised | None" = None
    callbacks: tuple[Any, ...] = ()
    checkpoint_path: Path | None = None
    """Where to keep checkpoints and go on from, if the worker can reach the run folder."""


class Timing(NamedTuple):
    steps: int
    steps_per_epoch: float
    steps_per_point: int
    """What `fit` takes for an epoch. It ends with a point of the history."""
    steps_per_call: int
