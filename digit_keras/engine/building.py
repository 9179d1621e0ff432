"""From a plan to a job for each member."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import keras
import numpy as np

from digit_keras.data.pictures import as_inputs
from digit_keras.engine.inference import members_of
from digit_keras.engine.jobs import Job
from digit_keras.engine.keras_settings import (
    check_callbacks,
    describe_callback,
    with_compile_options,
)
from digit_keras.engine.plan import Plan
from digit_keras.errors import SettingError
from digit_keras.input_pipeline import check_augmentation
from digit_keras.network.blueprint import (
    Blueprint,
    blueprint_of_own,
    compile_options_of,
    model_from,
)
from digit_keras.network.devices import advise_once_on_gpu, find_device
from digit_keras.network.own_code import Serialised, remember
from digit_keras.network.surgery import with_new_head
from digit_keras.records.schema import Manifest

_TRIAL_PICTURES = 128


def build(plan: Plan) -> tuple[Plan, Manifest, list[Job]]:
    """Everything up to training. The jobs lack only their place in a run folder."""
    given = plan.config
    seeds = [
        _member_seed(given.seed, n) for n in range(len(plan.split.parts) * (given.members or 1))
    ]
    # This process needs no GPU of its own to drive a cluster's.
    remote = given.device == "gpu" and not isinstance(given.workers, int)
    with find_device("auto" if remote else given.device).scope():
        archs, compiled = _architectures(plan, seeds)
        own = archs[0] if isinstance(archs[0], Blueprint) and not plan.parent else None
        plan, options = with_compile_options(plan, archs[0], compiled)
        if augment := given.keras_objects.get("augment"):
            augment = Serialised.of("augment", augment)
            check_augmentation(augment.copy())
    plan = replace(plan, notes=plan.notes + check_callbacks(plan))
    if isinstance(given.workers, int):
        advise_once_on_gpu(given.device)

    slots = product(enumerate(plan.split.parts), range(given.members or 1))
    jobs = [
        Job(
            arch=archs[member % len(archs)],
            classes=plan.dataset.classes,
            marks=plan.marks,
            recipe=plan.recipe,
            seed=seeds[member],
            fold=fold if given.folds else None,
            train_rows=train_rows,
            validation_rows=validation_rows,
            balance=given.balance,
            device=given.device,
            precision=given.precision,
            compile_options=options,
            augment=augment,
            callbacks=tuple(given.callbacks or ()),
        )
        for member, ((fold, (train_rows, validation_rows)), _) in enumerate(slots)
    ]
    manifest = plan.manifest()
    manifest["arch_fingerprint"] = own.fingerprint() if own else None
    described = {
        "compile options": options and options.describe(),
        "augment": augment and augment.describe(),
        "callbacks": [describe_callback(callback) for callback in given.callbacks or ()],
    }
    manifest["keras_objects"] = {name: value for name, value in described.items() if value}
    return plan, manifest, jobs


def trial_pictures(plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """A few training pictures, from 0 to 1, and their class numbers."""
    pictures = plan.training_sample(_TRIAL_PICTURES)
    labels = pictures.class_numbers(plan.dataset.classes)
    return as_inputs(pictures.pixels), labels


def _member_seed(seed: int, member: int) -> int:
    """Not seed + member, or the ensembles of neighbouring seeds would share members."""
    return int(np.random.SeedSequence([seed, member]).generate_state(1)[0] >> 1)


def _architectures(
    plan: Plan, seeds: list[int]
) -> tuple[Sequence[str | Blueprint], dict[str, Any]]:
    """What the members start from, in turn, and what the user compiled it with."""
    arch, classes = plan.config.arch, plan.dataset.classes
    if isinstance(arch, str):
        return [arch], {}
    if plan.parent and plan.marks is not None:
        return [Blueprint.of(*each, len(classes)) for each in members_of(plan.parent.folder)], {}
    blueprints, trial = [], trial_pictures(plan)
    if plan.parent:
        for seed, (network, interface) in zip(seeds, members_of(plan.parent.folder), strict=False):
            if plan.parent.classes != classes:
                keras.utils.set_random_seed(seed)
                network = with_new_head(network, plan.parent.classes, classes)
            outputs = network(interface.inputs(trial[0])).shape[-1]
            blueprints.append(Blueprint.of(network, interface, outputs))
        return blueprints, {}
    assert arch is not None
    for seed in seeds:
        keras.utils.set_random_seed(seed)
        model = model_from(arch, len(classes))
        blueprints.append(blueprint_of_own(model, len(classes), *trial))
    if not blueprints[0].build().trainable_weights:
        raise SettingError("arch has no weights to train. Set trainable=True on its last layer.")
    remember(blueprints[0].layers.code)
    return blueprints, compile_options_of(model)
