"""Training one network. Every architecture, recipe, member and fold goes through here."""

import math
import os
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import keras
import numpy as np

from digit_keras.data.continental import continental_copies
from digit_keras.engine.learner import Learner
from digit_keras.engine.schedule import Position, Schedule
from digit_keras.errors import TrainingError
from digit_keras.network import structure
from digit_keras.network.backend import find_device
from digit_keras.network.first_weights import set_first_weights
from digit_keras.network.models import Architecture
from digit_keras.recipes import Recipe
from digit_keras.records.checkpoint import Checkpoint

_CURVE_PICTURES = 2000
_FIRST_CHECKPOINT_SECONDS = 2
_TRAINING_PER_CHECKPOINT = 100  # seconds of training for each second spent on checkpoints


@dataclass(frozen=True, eq=False)
class Examples:
    """The pictures that all of a run's jobs draw on."""

    pixels: np.ndarray
    labels: np.ndarray
    """Each picture's place in the list of classes."""


@dataclass(frozen=True, eq=False)
class Job:
    """All that it takes, beside the examples, to train one member anywhere."""

    arch: Architecture
    classes: int
    recipe: Recipe
    seed: int
    fold: int | None
    train_rows: np.ndarray
    validation_rows: np.ndarray
    balance: bool
    device: str
    checkpoint_path: Path | None
    """Where to keep checkpoints and go on from, if the worker can reach the run folder."""


def train_member(
    job: Job, examples: Examples, on_progress: Callable[[Checkpoint], None] = lambda _: None
) -> Checkpoint:
    """Train from the job's last checkpoint to the end."""
    progress = Checkpoint.load(job.checkpoint_path)
    if progress.finished:
        return progress
    started = time.perf_counter() - progress.seconds
    recipe, device = job.recipe, find_device(job.device)
    pixels, labels = _training_pictures(job, examples)
    schedule = Schedule(recipe, labels, job.seed, balance=job.balance)
    with device.scope():
        network = _new_network(job, pixels)
        structure.set_precision(network, device.precision(recipe))
        structure.keep_statistics_fresh(network, schedule.steps)
        learner = Learner(network, recipe, pixels, labels, device, warps=schedule.warps)
        if progress.step:
            learner.restore(progress.state)
            step, passes, queue, losses = progress.position
            schedule.position = Position(int(step), int(passes), queue, losses)
        watched = _watched_pictures(job, examples)
        checkpoints = _Checkpoints(job.checkpoint_path)

        while not schedule.finished:
            losses, right = learner.train(schedule.next_steps())
            _refuse_divergence(losses, recipe)
            schedule.advance(losses)
            progress.step, progress.steps = schedule.position.step, schedule.steps
            progress.images += losses.size
            progress.seconds = time.perf_counter() - started
            if schedule.at_point:
                point = {"loss": float(losses.mean()), "accuracy": float(right.mean())}
                _add_point(progress, point, learner, watched, schedule, recipe)
            on_progress(progress)
            checkpoints.save_if_due(progress, learner, schedule)

    for variable in progress.variables:
        _refuse_divergence(variable, recipe)
    worker = {"host": socket.gethostname(), "process": os.getpid()}
    seconds = time.perf_counter() - started
    return replace(progress, state=[], position=[], worker=worker, seconds=seconds)


def trained_network(job: Job, trained: Checkpoint) -> keras.Model:
    """The network that `train_member` arrived at."""
    network = structure.build(job.arch, job.classes)
    variables = network.trainable_variables + network.non_trainable_variables
    for variable, value in zip(variables, trained.variables, strict=True):
        variable.assign(value)
    return network


def _new_network(job: Job, pixels: np.ndarray) -> keras.Model:
    keras.utils.set_random_seed(job.seed)
    network = structure.build(job.arch, job.classes)
    set_first_weights(network, job.recipe.start, pixels, job.seed)
    return network


def _training_pictures(job: Job, examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    everything = len(job.train_rows) == len(examples.labels)
    rows = slice(None) if everything else job.train_rows  # a slice copies nothing
    pixels, labels = examples.pixels[rows], examples.labels[rows]
    if not job.recipe.continental:
        return pixels, labels
    copies, originals = continental_copies(pixels, labels, job.seed)
    return np.concatenate([pixels, copies]), np.concatenate([labels, labels[originals]])


def _watched_pictures(job: Job, examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """A sample is enough to draw a curve, but weights are chosen on all the validation data."""
    rows = job.validation_rows
    if not job.recipe.keep_best:
        rows = np.random.default_rng(0).permutation(rows)[:_CURVE_PICTURES]
    return examples.pixels[rows], examples.labels[rows]


def _add_point(
    progress: Checkpoint,
    point: dict[str, float],
    learner: Learner,
    watched: tuple[np.ndarray, np.ndarray],
    schedule: Schedule,
    recipe: Recipe,
) -> None:
    """Extend the history, and keep the weights if they are the ones that the recipe wants."""
    epoch = progress.step / schedule.steps_per_epoch
    loss, accuracy = learner.judge(*watched) if len(watched[0]) else (math.nan, math.nan)
    if recipe.keep_best and len(watched[0]):
        keep = all(loss < earlier["val_loss"] for earlier in progress.history)
    else:
        keep = schedule.finished
    if keep:
        progress.variables, progress.kept_epoch = learner.variables(), epoch
    where = {"step": progress.step, "epoch": epoch, "seconds": progress.seconds}
    progress.history.append(where | point | {"val_loss": loss, "val_accuracy": accuracy})


def _refuse_divergence(values: np.ndarray, recipe: Recipe) -> None:
    if not np.isfinite(values).all():
        raise TrainingError(
            "The loss became NaN or infinite, so this run has no model and no submission. "
            f"Try a learning_rate below {recipe.learning_rate:g}."
        )


class _Checkpoints:
    """Saves every few seconds, and less often on a disk so slow that it would show."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._due = time.perf_counter() + _FIRST_CHECKPOINT_SECONDS

    def save_if_due(self, progress: Checkpoint, learner: Learner, schedule: Schedule) -> None:
        start = time.perf_counter()
        if self._path is None or schedule.finished or start < self._due:
            return
        position = [np.asarray(part) for part in schedule.position]
        replace(progress, state=learner.state(), position=position).save(self._path)
        cost = time.perf_counter() - start
        self._due = start + max(_FIRST_CHECKPOINT_SECONDS, _TRAINING_PER_CHECKPOINT * cost)
