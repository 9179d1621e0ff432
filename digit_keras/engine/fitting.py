"""Training one network with `model.fit`. Every architecture, member and fold goes through here."""

import math
import os
import socket
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import keras
import numpy as np

from digit_keras import input_pipeline, models
from digit_keras.data.pictures import INPUT_SHAPE, as_inputs
from digit_keras.engine import callbacks, compiling
from digit_keras.engine.feeds import LineFeed, PictureFeed
from digit_keras.engine.jobs import Job, OnProgress, Pool, Timing
from digit_keras.engine.sampler import Sampler
from digit_keras.environment import retracing_unreported
from digit_keras.input_pipeline import Augmentation
from digit_keras.layers import RandomWarp
from digit_keras.network import structure
from digit_keras.network.assembly import Member
from digit_keras.network.devices import advise_once_on_onednn, find_device
from digit_keras.network.first_weights import set_first_weights
from digit_keras.network.interface import Interface, Tensor
from digit_keras.network.stem import learn_first_filters_from
from digit_keras.numbers.network import LINE_INTERFACE
from digit_keras.optimizers import OneCycle
from digit_keras.recipes import WARP_AMOUNTS
from digit_keras.records.checkpoint import Checkpoint

# Each point of the history costs a validation, so long runs get fewer for each epoch.
_EPOCHS_TO_POINTS = (3, 14, 2000), (12, 56, 2000)
# Several steps to a call spare Python's time, but take longer to trace.
_STEPS_PER_CALL, _FEWEST_STEPS_TO_GAIN = 32, 150


def fit_member(job: Job, pool: Pool, on_progress: OnProgress = lambda *_: None) -> Checkpoint:
    """Train from the job's last checkpoint to the end."""
    state, started = Checkpoint.load(job.checkpoint_path), time.perf_counter()
    if state.finished:
        return state
    recipe, device = job.recipe, find_device(job.device)
    if device.kind == "cpu":
        advise_once_on_onednn()
    feed = (PictureFeed if job.marks is None else LineFeed)(job, pool)
    sampler = feed.sampler
    timing = _timing(job, sampler)
    state.steps = timing.steps
    if state.step:
        sampler.state = state.sampler

    with device.scope(), retracing_unreported():
        keras.utils.set_random_seed(job.seed)
        model, interface = member = new_member(job)
        if isinstance(job.arch, str):
            set_first_weights(model, recipe.first_weights, feed.pixels, job.seed)
        elif job.marks is None:
            structure.fit_value_ranges(model, interface.inputs(keras.ops.ones((1, *INPUT_SHAPE))))
            structure.keep_outputs_alive(model)
        structure.keep_statistics_fresh(model, timing.steps)
        if 0 < recipe.first_layer_batch < sampler.batch_size:
            learn_first_filters_from(recipe.first_layer_batch, model)
        precision = compiling.choose_precision(model, job, device)
        augment = augmentation_layer(job) if sampler.augments else None
        targets, sample_losses = compiling.compile_member(
            member, job, device, timing, sampler.batch_size, augment
        )

        transform = partial(_transform, augment and Augmentation(augment), interface)
        if device.kind == "gpu" and keras.backend.backend() == "tensorflow":
            transform = _moved_into_train_step(transform, model)
        upcoming = partial(sampler.upcoming, timing.steps_per_point, timing.steps)
        examples = feed.examples(targets)

        model.fit(
            input_pipeline.epochs_of(examples, transform, upcoming, timing.steps_per_point),
            validation_data=_validation_data(feed.validation(targets), interface),
            validation_batch_size=input_pipeline.VALIDATION_BATCH,
            steps_per_epoch=timing.steps_per_point,
            epochs=math.ceil(timing.steps / timing.steps_per_point),
            initial_epoch=len(state.history),
            callbacks=[
                callbacks.Progress(state, sampler.batch_size, started, on_progress),
                callbacks.Sampling(sampler, sample_losses),
                *_annealing(job, state),
                *job.callbacks,
                callbacks.History(state, job, timing.steps_per_epoch),
                callbacks.Checkpoints(state, job, sampler, augment),
            ],
            shuffle=False,
            verbose=0,
        )
    used = {"backend": keras.backend.backend(), "kind": device.kind, "device": device.name}
    return _finished(state, model, job, used | {"precision": precision})


def new_member(job: Job) -> Member:
    if isinstance(job.arch, str):
        interface = Interface() if job.marks is None else LINE_INTERFACE
        return Member(getattr(models, job.arch)(len(job.classes)), interface)
    return Member(job.arch.build(), job.arch.interface)


def augmentation_layer(job: Job) -> keras.Layer:
    if job.augment:
        return job.augment.copy()
    return RandomWarp(
        **{name: getattr(job.recipe, name) for name in (*WARP_AMOUNTS, "keep_aspect")}
    )


def _timing(job: Job, sampler: Sampler) -> Timing:
    epochs, per_epoch = job.recipe.epochs, sampler.steps_per_epoch
    if job.callbacks:  # They expect whole epochs, and to hear of every step.
        whole = math.ceil(per_epoch)
        return Timing(math.ceil(epochs * whole), whole, whole, 1)
    steps = math.ceil(epochs * per_epoch)
    points = np.interp(epochs, *_EPOCHS_TO_POINTS)
    per_point = max(1, int(steps / points))
    calls = per_point if steps < _FEWEST_STEPS_TO_GAIN else math.ceil(per_point / _STEPS_PER_CALL)
    per_call = per_point // calls
    return Timing(per_call * round(steps / per_call), per_epoch, per_call * calls, per_call)


def _transform(
    augment: Augmentation | None, interface: Interface, pixels: Tensor, strengths: Tensor = None
) -> Tensor:
    return interface.inputs(augment(pixels, strengths) if augment else pixels)


def _moved_into_train_step(transform: Callable[..., Tensor], model: keras.Model) -> Any:
    """tf.data runs on the CPU, so it only passes on what `train_step` transforms on the device."""
    train_step = model.train_step
    model.train_step = lambda batch: train_step((transform(*batch[0]), batch[1]))
    return lambda pixels, strengths: (pixels, strengths)


def _validation_data(held_out: tuple[np.ndarray, np.ndarray] | None, interface: Interface) -> Any:
    if not held_out:
        return None
    inputs = interface.inputs(as_inputs(held_out[0]))
    return input_pipeline.in_batches(keras.ops.convert_to_numpy(inputs), held_out[1])


def _annealing(job: Job, state: Checkpoint) -> list[keras.callbacks.Callback]:
    """Keras lets no callback set a rate that follows a schedule, so this one is a callback too."""
    if not (job.callbacks and job.recipe.anneal):
        return []
    return [callbacks.Annealing(OneCycle(compiling.peak_rate(job.recipe), state.steps), state)]


def _finished(state: Checkpoint, model: keras.Model, job: Job, used: dict[str, str]) -> Checkpoint:
    if not state.weights:
        state.weights, state.kept_epoch = model.get_weights(), state.history[-1]["epoch"]
    for callback in job.callbacks:
        if getattr(callback, "restore_best_weights", False) and callback.best_weights is not None:
            state.kept_epoch = state.history[callback.best_epoch]["epoch"]
        if (monitor := callbacks.monitor_of(callback)) and monitor not in state.history[-1]:
            state.notes.append(
                f"{type(callback).__name__} did nothing: it watches {monitor!r}, which the logs "
                "lack. Use 'val_loss' or 'val_accuracy', or compile the model with that metric."
            )
    for weight in state.weights:
        callbacks.refuse_divergence(weight)
    worker = {"host": socket.gethostname(), "process": os.getpid()}
    return replace(state, finished=True, variables=[], sampler=[], worker=worker, device=used)
