"""The Keras objects among the settings: checking them, and saying what cannot be honoured."""

import copy
import inspect
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import keras

from digit_keras.engine import compiling
from digit_keras.engine.callbacks import monitor_of
from digit_keras.engine.jobs import Job
from digit_keras.engine.plan import Plan, low_rate_notes, make_plan
from digit_keras.errors import SettingError
from digit_keras.network.blueprint import (
    Blueprint,
)
from digit_keras.network.digests import digest
from digit_keras.network.own_code import Serialised

_PRETRAINED = (
    "The model was already trained, in whole or in part, and this run goes on from a copy of it. "
    "It is given pixels from 0 to {}: if it knows another scale, start it with a Rescaling layer. "
    "If it has seen the validation or test pictures, which we cannot tell, their scores flatter it."
)
_OWN_PLACES = ("log_dir", "filepath", "filename")  # of TensorBoard, ModelCheckpoint and CSVLogger


def with_compile_options(
    plan: Plan, arch: str | Blueprint, compiled: dict[str, Any]
) -> tuple[Plan, Serialised | None]:
    """Settings come first, then what the model was compiled with, then the recipe."""
    given, classes = plan.config, len(plan.dataset.classes)
    config = replace(
        given,
        optimizer=given.optimizer or compiled.get("optimizer"),
        loss=given.loss or compiled.get("loss"),
    )
    names = ("metrics", "weighted_metrics", "loss_weights", "run_eagerly")
    options = {name: compiled[name] for name in names if compiled.get(name)}
    options |= {n: v for n, v in config.keras_objects.items() if n in ("optimizer", "loss")}
    if isinstance(arch, Blueprint) and not plan.parent:
        pretrained = _PRETRAINED.format(arch.interface.input_scale)
        fitted = make_plan(config, plan.dataset, plan.split, trained=arch.trained)
        plan = replace(
            fitted, config=given, notes=[pretrained] * arch.has_trained_parts() + fitted.notes
        )
    notes = list(plan.notes)

    if config.loss:
        outputs = classes if isinstance(arch, str) else arch.outputs
        targets = compiling.targets_for(config.loss, classes, outputs)
        logits = isinstance(arch, Blueprint) and arch.interface.outputs == "logits"
        if logits and compiling.wants_probabilities(config.loss):
            notes.append(
                "The loss takes probabilities, but the model ends without a softmax, so it will "
                "learn little. Add one, or give the loss from_logits=True."
            )
        if given.loss and compiled.get("loss"):
            earlier = compiling.targets_for(compiled["loss"], classes, outputs)
            if earlier.shape != targets.shape and options.pop("metrics", None):
                notes.append("The model's metrics take another form of label than loss: left out.")
    if optimizer := options.get("optimizer"):
        if given.learning_rate and callable(optimizer._learning_rate):
            raise SettingError(
                "The optimiser follows a schedule, so learning_rate would go unused. Leave it out."
            )
        if optimizer.built and int(optimizer.iterations.numpy()):
            notes.append("The optimiser's copy starts afresh, without its averages or step count.")
        if hasattr(optimizer, "_exclude_from_weight_decay"):
            notes.append("The optimiser's copy decays all weights: Keras copies no exclusions.")
    serialised = Serialised.of("optimizer or loss", options) if options else None
    return replace(plan, notes=notes), serialised


def check_callbacks(plan: Plan) -> list[str]:
    """Refuse callbacks that could not act, and return notes on the others."""
    notes = []
    for callback in plan.config.callbacks or ():
        name, monitor = type(callback).__name__, monitor_of(callback)
        if monitor.startswith("val_") and not len(plan.validation_rows):
            raise SettingError(
                f"{name} watches {monitor}, but nothing is held out. Set validation above 0, "
                "or have it watch 'loss'."
            )
        if isinstance(callback, keras.callbacks.BackupAndRestore):
            raise SettingError(
                "BackupAndRestore would restore one member over another. Leave it out: a run "
                "keeps its own checkpoints, and goes on from them under the same run_name."
            )
        scheduler = isinstance(callback, keras.callbacks.LearningRateScheduler)
        if scheduler and plan.recipe.optimizer == "muon":
            takes_rate = len(inspect.signature(callback.schedule).parameters) > 1
            rate = callback.schedule(1, *[plan.recipe.learning_rate] * takes_rate)
            notes += low_rate_notes(f"{name}'s rate", float(rate))
    return notes


def describe_callback(callback: keras.callbacks.Callback) -> dict[str, Any]:
    """Callbacks have no config, so the attributes that are named as their arguments stand in."""
    described: dict[str, Any] = {
        "class_name": type(callback).__name__,
        "code": digest(type(callback)),
    }
    for name in inspect.signature(type(callback)).parameters:
        value = vars(callback).get(name)
        if isinstance(value, float):
            described[name] = str(abs(value))  # EarlyStopping turns min_delta's sign as it runs
        elif isinstance(value, str | int) and name not in (*_OWN_PLACES, "verbose"):
            described[name] = value
        elif inspect.isfunction(value) or isinstance(value, partial):
            described[name] = digest(value)
    return described


def with_copied_callbacks(job: Job, label: str) -> Job:
    """Where several jobs train, each gets copies, and they write to places of their own."""
    copies = tuple(map(copy.copy, job.callbacks))
    for callback, name in product(copies, _OWN_PLACES):
        if isinstance(place := getattr(callback, name, None), str | Path):
            path = Path(place)
            own = path / label if name == "log_dir" else path.with_name(f"{label}-{path.name}")
            setattr(callback, name, str(own))
    for callback in copies:
        callback.set_params(None)
        callback._model = None  # an earlier fit's, which need not travel
    return replace(job, callbacks=copies)
