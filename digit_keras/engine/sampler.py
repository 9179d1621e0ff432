"""The order in which pictures are trained on, with hard-example mining.

It follows from the seed and the losses alone, so a run goes on from a checkpoint as if it had never
stopped.
"""

import numpy as np

from digit_keras.data.splits import balanced_rows
from digit_keras.recipes import Recipe

_EASY_PER_HARD = 0.3
_MISREAD_IF_CLEAN = 0.035  # the share of pictures, when labels are right and mining begins
_STEPS_BEFORE_MINING = 64  # until then, the hard pictures are just the unlearnt classes
_FEW_OWN_ERRORS, _MOST_OWN_ERRORS, _EPOCHS_TO_SPARE = 0.13, 0.22, 6
_BALANCING_STRENGTH = 0.6


class Sampler:
    """Deals out samples: the training pictures, and any augmented copies of them."""

    def __init__(
        self, recipe: Recipe, labels: np.ndarray, seed: int, *, balance: bool, made: int = 0
    ) -> None:
        """The last `made` of the pictures are of our own making."""
        self._recipe, self._seed = recipe, seed
        rows = balanced_rows(labels, self._random(0)) if balance else np.arange(len(labels))
        strengths = np.full((recipe.copies, len(rows)), recipe.augment, "float32")
        if recipe.copies > 1:
            strengths[0] = 0
        strengths[:, len(labels) :] = recipe.augment or _BALANCING_STRENGTH
        self._rows, self._strengths = np.tile(rows, recipe.copies), strengths.ravel()
        self._is_made = self._rows >= len(labels) - made
        self._misread_by_chance = 1 - np.unique(labels, return_counts=True)[1].max() / len(labels)

        self.augments = bool(strengths.any())
        self.batch_size = min(recipe.batch_size, len(self._rows))
        self.steps_per_epoch = len(self._rows) / self.batch_size
        self._step = self._passes = 0
        self._queue = np.zeros(0, "int32")  # samples that are shuffled and wait their turn
        self._losses = np.full(len(self._rows), np.nan, "float32")  # latest; below 0 if misread

    def upcoming(self, steps: int, total_steps: int) -> tuple[np.ndarray, np.ndarray]:
        """The next steps' rows, and the strength of each one's augmentation, as (steps, batch)."""
        # Batches run on from one pass into the next, so no picture is dropped at an epoch's end.
        while len(self._queue) < steps * self.batch_size:
            self._queue = np.concatenate([self._queue, self._next_pass()])
            self._passes += 1
        samples = self._queue[: steps * self.batch_size].reshape(steps, -1)
        strengths = self._strengths[samples]
        if fade := self._recipe.fade:
            left = 1 - (self._step + 1 + np.arange(steps, dtype="float32")) / (total_steps + 1)
            strengths *= np.clip(left / fade, 0, 1)[:, None]
        return self._rows[samples].astype("int32"), strengths

    def advance(self, steps: int, losses: np.ndarray | None = None) -> None:
        """Move past steps that were taken, given their per-sample losses if they are known."""
        samples, self._queue = np.split(self._queue, [steps * self.batch_size])
        self._step += steps
        if losses is not None:
            self._losses[samples] = losses

    @property
    def state(self) -> list[np.ndarray]:
        return [np.array([self._step, self._passes]), self._queue, self._losses]

    @state.setter
    def state(self, arrays: list[np.ndarray]) -> None:
        counters, self._queue, self._losses = arrays
        self._step, self._passes = counters.tolist()

    def _random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, *purpose])

    def _next_pass(self) -> np.ndarray:
        random, share = self._random(1, self._passes), self._recipe.hard_share
        samples = random.permutation(len(self._losses)).astype("int32")
        if not share or self._step < _STEPS_BEFORE_MINING or not self._may_mine():
            return samples
        # Made pictures compete only with each other, or they would crowd out the user's.
        chosen, draws = np.zeros(len(samples), bool), random.random(len(samples))
        for kind in (self._is_made[samples], ~self._is_made[samples]):
            if kind.any():
                chosen[kind] = _mined(self._losses[samples[kind]], draws[kind], share)
        return samples[chosen] if chosen.any() else samples

    def _may_mine(self) -> bool:
        """Mining passes over misread pictures, so a model that has yet to learn them never would.

        Once it has begun it goes on, because the losses of those pictures are then out of date.
        """
        if self._step * self.batch_size + len(self._queue) < self._passes * len(self._rows):
            return True
        losses = self._losses[~self._is_made & ~np.isnan(self._losses)]
        if not len(losses):
            return False
        # Wrong labels are misread however sure the model is. The other errors are its own.
        misread, unsureness = losses < 0, np.abs(losses)
        wrong_labels = misread[unsureness <= np.quantile(unsureness, 0.25)].mean()
        if wrong_labels > 0.65 * self._misread_by_chance:
            return False
        own_errors = (misread.mean() - wrong_labels) / (1 - wrong_labels)
        # Waiting costs a short run too much, and gives wrong labels time to be learnt.
        if self._recipe.epochs >= _EPOCHS_TO_SPARE and own_errors > _FEW_OWN_ERRORS + wrong_labels:
            return False
        return bool(own_errors < _MOST_OWN_ERRORS)


def _mined(losses: np.ndarray, draws: np.ndarray, share: float) -> np.ndarray:
    """Which samples come again: the hardest `share`, and a few of the rest."""
    # The more are misread, the likelier it is that their labels are wrong.
    misread = losses < 0
    believed = draws < (_MISREAD_IF_CLEAN / max(misread.mean(), _MISREAD_IF_CLEAN)) ** 2
    losses = np.where(misread, np.where(believed, np.inf, -np.inf), losses)
    hard = losses >= max(0, np.nanquantile(losses, 1 - share, method="higher"))
    return hard | (~misread & (draws < _EASY_PER_HARD * share / (1 - share)))
