"""What each training step is given: its pictures, their warps and the rate.

All of training's chance is drawn here, from the seed and the position alone. That makes a run the
same on every backend, and lets it go on from a checkpoint as if it had never stopped.
"""

import math
from typing import NamedTuple

import numpy as np

from digit_keras.data.splits import balanced_rows
from digit_keras.network.augment import draw_warps
from digit_keras.recipes import Recipe

_STEPS_PER_CALL, _PICTURES_PER_CALL = 32, 16_384
_POINTS_PER_EPOCH, _FEWEST_POINTS, _MOST_POINTS = 4, 12, 2000
_WARM_UP, _FADE = 0.05, 0.6  # shares of the run
_EASY_PER_HARD = 0.3
_STEPS_BEFORE_DWELLING = 64  # until then, the hard pictures are just the unlearnt classes
_BALANCING_STRENGTH = 0.6


class Steps(NamedTuple):
    """A few steps. The arrays always have the same shape, and only the first `length` count."""

    length: np.ndarray
    rows: np.ndarray
    warps: np.ndarray
    rates: np.ndarray
    counts: np.ndarray


class Position(NamedTuple):
    """How far training has come."""

    step: int
    passes: int
    queue: np.ndarray
    """Entries that have been shuffled and wait their turn."""
    losses: np.ndarray
    """Each entry's loss when it was last trained on."""


class Schedule:
    """Deals out entries: the training pictures and any warped copies of them."""

    def __init__(self, recipe: Recipe, labels: np.ndarray, seed: int, *, balance: bool) -> None:
        self._recipe, self._seed = recipe, seed
        self._rows, self._strengths = _entries(recipe, labels, self._random(0), balance=balance)
        self.warps = bool(self._strengths.any())
        self.batch_size = min(recipe.batch_size, len(self._rows))
        self.steps_per_epoch = len(self._rows) / self.batch_size
        self.steps = math.ceil(recipe.epochs * self.steps_per_epoch)

        points = np.clip(_POINTS_PER_EPOCH * recipe.epochs, _FEWEST_POINTS, _MOST_POINTS)
        between_points = max(1, int(self.steps / points))
        longest = np.clip(_PICTURES_PER_CALL // self.batch_size, 1, _STEPS_PER_CALL)
        calls_per_point = math.ceil(between_points / longest)
        self._length = between_points // calls_per_point
        self._between_points = self._length * calls_per_point

        unknown = np.full(len(self._rows), np.inf, "float32")
        self.position = Position(step=0, passes=0, queue=np.zeros(0, "int32"), losses=unknown)

    @property
    def finished(self) -> bool:
        return self.position.step == self.steps

    @property
    def at_point(self) -> bool:
        """Whether the history gets a point here."""
        return self.finished or self.position.step % self._between_points == 0

    def next_steps(self) -> Steps:
        step = self.position.step
        entries = self._upcoming(self._length * self.batch_size).reshape(self._length, -1)
        counts = step + 1 + np.arange(self._length, dtype="float32")
        rates, fading = np.ones((2, self._length), "float32")
        if self._recipe.anneal:
            done = np.minimum(counts / (self.steps + 1), 1)
            rates = np.minimum(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
            fading = np.minimum((1 - done) / _FADE, 1)
        strengths = self._strengths[entries if self.warps else entries[:, :0]] * fading[:, None]
        return Steps(
            length=np.array(min(self._length, self.steps - step), "int32"),
            rows=self._rows[entries],
            warps=draw_warps(self._random(1, step), self._recipe.distortion, strengths),
            rates=rates * np.float32(self._recipe.learning_rate),
            counts=counts,
        )

    def advance(self, losses: np.ndarray) -> None:
        """Move past the steps just taken, given their losses as (steps, batch)."""
        step, passes, queue, known = self.position
        known[queue[: losses.size]] = losses.ravel()
        self.position = Position(step + len(losses), passes, queue[losses.size :], known)

    def _random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, *purpose])

    def _upcoming(self, count: int) -> np.ndarray:
        # Batches run on from one pass into the next, so no picture is dropped at an epoch's end.
        step, passes, queue, losses = self.position
        while len(queue) < count:
            queue = np.concatenate([queue, self._shuffled_pass(passes, losses)])
            passes += 1
        self.position = Position(step, passes, queue, losses)
        return queue[:count]

    def _shuffled_pass(self, number: int, losses: np.ndarray) -> np.ndarray:
        random, share = self._random(2, number), self._recipe.hard_share
        entries = random.permutation(len(losses)).astype("int32")
        if not (number and share) or self.position.step < _STEPS_BEFORE_DWELLING:
            return entries
        hard = losses[entries] >= np.quantile(losses, 1 - share, method="higher")
        lucky = random.random(len(entries)) < _EASY_PER_HARD * share / (1 - share)
        return entries[hard | lucky]


def _entries(
    recipe: Recipe, labels: np.ndarray, random: np.random.Generator, *, balance: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The row and the strength of the warp for each entry of an epoch."""
    rows = balanced_rows(labels, random) if balance else np.arange(len(labels))
    strengths = np.full((recipe.copies, len(rows)), recipe.augment, "float32")
    if recipe.copies > 1:
        strengths[0] = 0
    strengths[:, len(labels) :] = recipe.augment or _BALANCING_STRENGTH
    return np.tile(rows, recipe.copies).astype("int32"), strengths.ravel()
