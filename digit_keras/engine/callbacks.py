"""What a run adds to `fit`: mining, history, checkpoints, progress and the rate's schedule."""

import math
import time
from dataclasses import replace
from typing import Any

import keras
import numpy as np
from keras import ops

from digit_keras.engine.compiling import SampleLosses
from digit_keras.engine.jobs import Job, OnProgress
from digit_keras.engine.sampler import Sampler
from digit_keras.errors import TrainingError
from digit_keras.optimizers import OneCycle
from digit_keras.records.checkpoint import Checkpoint
from digit_keras.records.run_folder import HISTORY_COLUMNS

Logs = dict[str, Any]

_FIRST_CHECKPOINT_SECONDS = 2
_TRAINING_PER_CHECKPOINT = 100  # seconds of training for each second spent on checkpoints


class Progress(keras.callbacks.Callback):
    """Counts the steps, and stops at the last of them or at a loss that is not finite."""

    def __init__(
        self, state: Checkpoint, batch_size: int, started: float, on_progress: OnProgress
    ) -> None:
        super().__init__()
        self._state, self._batch_size, self._on_progress = state, batch_size, on_progress
        self._started = started - state.seconds

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        self._steps_before = self._state.step

    def on_train_batch_end(self, batch: int, logs: Logs | None = None) -> None:
        refuse_divergence((logs or {}).get("loss", 0))
        state = self._state
        state.step = self._steps_before + batch + 1
        state.images = state.step * self._batch_size
        state.seconds = time.perf_counter() - self._started
        if state.step >= state.steps:
            self.model.stop_training = True
        self._on_progress(*state.progress)

    def on_train_end(self, logs: Logs | None = None) -> None:
        self._state.seconds = time.perf_counter() - self._started


def monitor_of(callback: keras.callbacks.Callback) -> str:
    """The log that a user's callback acts on, if there is one."""
    acts = getattr(callback, "save_best_only", True)
    return str(getattr(callback, "monitor", "")) if acts else ""


def refuse_divergence(values: Any) -> None:
    if not np.isfinite(values).all():
        raise TrainingError(
            "The loss became NaN or infinite, so this run has no model and no submission. "
            "Try a lower learning_rate."
        )


class Sampling(keras.callbacks.Callback):
    """Moves the sampler on after each epoch, and gives it the epoch's per-sample losses."""

    def __init__(self, sampler: Sampler, losses: SampleLosses | None) -> None:
        super().__init__()
        self._sampler, self._losses = sampler, losses

    def on_train_batch_end(self, batch: int, logs: Logs | None = None) -> None:
        if (steps := batch + 1) == self.params["steps"]:  # before validation adds its own losses
            _ = self.model  # under JAX, this brings the variables up to date
            self._sampler.advance(steps, self._losses and ops.convert_to_numpy(self._losses.latest))


class Annealing(keras.callbacks.Callback):
    """Sets the rate at each step, until another callback sets it otherwise."""

    def __init__(self, schedule: OneCycle, state: Checkpoint) -> None:
        super().__init__()
        self._schedule, self._state = schedule, state
        self._expected: float | None = float(
            schedule(state.step - 1) if state.step else schedule.peak
        )

    def on_train_batch_begin(self, batch: int, logs: Logs | None = None) -> None:
        if self._expected is None:
            return
        optimizer = self.model.optimizer
        if math.isclose(float(optimizer.learning_rate.numpy()), self._expected, rel_tol=1e-6):
            optimizer.learning_rate = self._expected = float(self._schedule(self._state.step))
        else:
            self._expected = None
            self._state.notes.append(
                "A callback set the learning rate. From then on, it took the place of the "
                "recipe's schedule."
            )


class History(keras.callbacks.Callback):
    """Adds each epoch's logs to the state, and keeps the best weights if the recipe wants them."""

    def __init__(self, state: Checkpoint, job: Job, steps_per_epoch: float) -> None:
        super().__init__()
        self._state, self._job, self._steps_per_epoch = state, job, steps_per_epoch

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        state = self._state
        point = dict.fromkeys(HISTORY_COLUMNS[1:], math.nan) | {"seconds": state.seconds}
        point |= {"step": state.step, "epoch": state.step / self._steps_per_epoch}
        point |= {
            k: float(v) for k, v in (logs or {}).items() if isinstance(v, float | np.floating)
        }
        best = min((earlier["val_loss"] for earlier in state.history), default=math.inf)
        if self._job.recipe.keep_best and point["val_loss"] < best:
            state.weights, state.kept_epoch = self.model.get_weights(), point["epoch"]
        state.history.append(point)


class Checkpoints(keras.callbacks.Callback):
    """Goes on from the state, and saves it every few seconds, or less often on a slow disk."""

    def __init__(
        self, state: Checkpoint, job: Job, sampler: Sampler, augment: keras.Layer | None
    ) -> None:
        super().__init__()
        self._state, self._path, self._sampler = state, job.checkpoint_path, sampler
        self._augment, self._seed = augment, job.seed
        self._due = time.perf_counter() + _FIRST_CHECKPOINT_SECONDS

    def _variables(self) -> list[keras.Variable]:
        seeds = self._augment.variables if self._augment else []
        # Less float16's loss scale, so that a run can go on from another device's checkpoint.
        optimizer = getattr(self.model.optimizer, "inner_optimizer", self.model.optimizer)
        return [*self.model.variables, *optimizer.variables, *seeds]

    def on_train_begin(self, logs: Logs | None = None) -> None:
        if self._state.step:
            for variable, value in zip(self._variables(), self._state.variables, strict=True):
                variable.assign(value)

    def on_train_batch_begin(self, batch: int, logs: Logs | None = None) -> None:
        if batch == 0 and keras.backend.backend() == "torch":
            # Its dropout draws on a global generator, which no checkpoint holds.
            keras.utils.set_random_seed(self._seed + self._state.step)

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        start = time.perf_counter()
        if self._path is None or start < self._due or self.model.stop_training:
            return
        values = [variable.numpy() for variable in self._variables()]
        replace(self._state, variables=values, sampler=self._sampler.state).save(self._path)
        cost = time.perf_counter() - start
        self._due = start + max(_FIRST_CHECKPOINT_SECONDS, _TRAINING_PER_CHECKPOINT * cost)
