"""`model.compile`, from a recipe and whatever the user has given in its place."""

from typing import Any

import keras
import numpy as np
from keras import ops

from digit_keras.engine.jobs import Job, Timing
from digit_keras.errors import SettingError
from digit_keras.layers import RandomWarp
from digit_keras.network import structure
from digit_keras.network.assembly import Member
from digit_keras.network.devices import Device
from digit_keras.network.interface import Interface, Tensor
from digit_keras.numbers.network import ctc_loss, line_accuracy
from digit_keras.optimizers import Muon, OneCycle
from digit_keras.recipes import Recipe

_SGD_MOMENTUM = 0.9


def compile_member(
    member: Member,
    job: Job,
    device: Device,
    timing: Timing,
    batch_size: int,
    augment: keras.Layer | None,
) -> tuple[np.ndarray, "SampleLosses | None"]:
    """Compile the network.

    Returns what the loss takes for each class, and the metric that mining reads, if any.
    """
    (model, interface), recipe, classes = member, job.recipe, len(job.classes)
    options: dict[str, Any] = job.compile_options.copy() if job.compile_options else {}
    outputs = classes if isinstance(job.arch, str) else job.arch.outputs
    if "optimizer" not in options:
        steps = None if job.callbacks else timing.steps
        options["optimizer"] = optimizer_of(recipe, steps)
    elif recipe.learning_rate:
        options["optimizer"].learning_rate = recipe.learning_rate
    if job.marks is not None:
        options["loss"], targets = ctc_loss(device), np.arange(classes, dtype="int32")
    elif "loss" in options:
        targets = targets_for(options["loss"], classes, outputs)
    else:
        options["loss"] = _loss_of(recipe, interface, outputs)
        targets = np.eye(classes, dtype="float32")[:, -outputs:]

    metrics = keras.tree.flatten(options.get("metrics", []))
    watched = {getattr(callback, "monitor", None) for callback in job.callbacks}
    if watched & {"acc", "val_acc"} and "acc" not in metrics:  # as older notebooks call it
        metrics.append("acc")
    accuracy = _accuracy_for(targets, interface) if job.marks is None else line_accuracy()
    options["metrics"] = [accuracy, *(m for m in metrics if getattr(m, "name", m) != "accuracy")]
    sample_losses = None
    if recipe.hard_share:
        sample_losses = SampleLosses(options["loss"], timing.steps_per_point * batch_size)
        options["metrics"].append(sample_losses)
    options["jit_compile"] = not options.get("run_eagerly") and _gains_from_xla(
        model, job, device, augment
    )
    model.compile(**options, steps_per_execution=timing.steps_per_call)
    model.optimizer.build(model.trainable_variables)  # or the step would be traced twice
    return targets, sample_losses


def choose_precision(model: keras.Model, job: Job, device: Device) -> str:
    """Returns the Keras dtype policy that the model now computes in."""
    dtype = job.precision
    if dtype == "auto":
        policies = {layer.dtype_policy.name for layer in structure.leaves(model)} - {"float32"}
        # Own code may mix in float32 constants, and a model's own policy stands.
        own_code = not isinstance(job.arch, str) and job.arch.layers.code
        if policies or own_code or not job.recipe.low_precision:
            return min(policies, default="float32")
        dtype = device.fastest_dtype
    policy = "float32" if dtype == "float32" else f"mixed_{dtype}"
    structure.set_precision(model, policy)
    return policy


def _gains_from_xla(
    model: keras.Model, job: Job, device: Device, augment: keras.Layer | None
) -> bool | str:
    if keras.backend.backend() != "tensorflow":
        return "auto"
    if job.augment and job.augment.code.keys() - {keras.saving.get_registered_name(RandomWarp)}:
        return False  # written for tf.data, where any operation will do
    layers = [*model._flatten_layers(), *(augment._flatten_layers() if augment else [])]
    return device.kind == "gpu" and all(layer.supports_jit for layer in layers)


def peak_rate(recipe: Recipe) -> float:
    """Keras's SGD descends on a moving sum of the gradients, and a recipe's on their average."""
    assert recipe.learning_rate
    return recipe.learning_rate * (1 - _SGD_MOMENTUM if recipe.optimizer == "sgd" else 1)


def optimizer_of(recipe: Recipe, steps: int | None) -> keras.Optimizer:
    """With `steps`, its rate follows the recipe's schedule. Without, callbacks can set it."""
    rate = OneCycle(peak_rate(recipe), steps) if recipe.anneal and steps else peak_rate(recipe)
    decay = recipe.weight_decay or None
    if recipe.optimizer == "sgd":
        return keras.optimizers.SGD(rate, _SGD_MOMENTUM, weight_decay=decay)
    if recipe.optimizer == "adam":
        return keras.optimizers.Adam(rate, weight_decay=decay)
    return Muon(rate, weight_decay=decay, use_ema=False, first_rate=recipe.first_layer_rate)


def _loss_of(recipe: Recipe, interface: Interface, outputs: int) -> keras.Loss:
    """Cross-entropy of the kind that suits the network's last layer."""
    binary = interface.outputs == "sigmoid" or outputs == 1
    kind = keras.losses.BinaryCrossentropy if binary else keras.losses.CategoricalCrossentropy
    return kind(interface.outputs == "logits", recipe.label_smoothing, dtype="float32")


def targets_for(loss: Any, classes: int, outputs: int) -> np.ndarray:
    """What `loss` takes for each class: the form in which right answers cost less than wrong."""
    one_hot = np.eye(classes, dtype="float32")[:, -outputs:]
    rows = np.arange(classes + 1) % classes  # not a square, in which either form would broadcast
    right, wrong = (0.05 / outputs + 0.9 * one_hot[(rows + move) % classes] for move in (0, 1))
    cause: object = "it does not fall as the answers improve"
    for targets in (one_hot, np.arange(classes, dtype="int32")):
        try:
            function, labels = keras.losses.get(loss), ops.convert_to_tensor(targets[rows])
            costs = [ops.mean(function(labels, ops.convert_to_tensor(y))) for y in (right, wrong)]
        except Exception as error:  # the user's loss may raise anything
            cause = error
            continue
        if costs[0] < costs[1] - 1e-6:
            return targets
    raise SettingError(
        f"loss works neither with one-hot labels nor with class numbers: {cause}. "
        "Use one such as 'sparse_categorical_crossentropy', or leave it out."
    )


def wants_probabilities(loss: Any) -> bool:
    """Whether this is one of Keras's cross-entropies, without `from_logits`."""
    function = getattr(loss := keras.losses.get(loss), "fn", loss)
    stock = getattr(function, "__module__", "").startswith("keras.")
    return stock and "crossentropy" in function.__name__ and not getattr(loss, "from_logits", False)


def _accuracy_for(targets: np.ndarray, interface: Interface) -> keras.Metric:
    """The metric that every history has."""
    if targets.ndim == 1:
        return keras.metrics.SparseCategoricalAccuracy("accuracy")
    if targets.shape[1] == 1:
        threshold = 0.5 if interface.outputs == "sigmoid" else 1e-9
        return keras.metrics.BinaryAccuracy("accuracy", threshold=threshold)
    return keras.metrics.CategoricalAccuracy("accuracy")


class SampleLosses(keras.Metric):
    """Holds the losses of the latest `size` samples, for hard-example mining. It logs nothing.

    A misread sample's loss is against the model's own guess, and negated. So one array says both
    how sure the model was, and whether it was right.
    """

    def __init__(self, loss: keras.Loss, size: int) -> None:
        super().__init__(name="sample_losses", dtype="float32")
        self._loss, self._size = loss, size
        self.latest = self.add_variable((size,), "zeros", name="latest")

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        y_pred = ops.stop_gradient(ops.cast(y_pred, "float32"))
        if y_pred.shape[-1] == 1:  # a logit or a probability, of the second of two classes
            given, other = (self._loss.call(y, y_pred) for y in (y_true, 1 - y_true))
            losses, is_misread = ops.minimum(given, other), given > other
        else:
            guesses = ops.argmax(y_pred, -1)
            losses = self._loss.call(ops.one_hot(guesses, y_pred.shape[-1]), y_pred)
            is_misread = ops.argmax(y_true, -1) != guesses
        joined = ops.concatenate([self.latest, ops.where(is_misread, -losses, losses)])
        self.latest.assign(ops.reshape(joined[-self._size :], (self._size,)))

    def reset_state(self) -> None:
        """Newer losses push the older out."""

    def result(self) -> dict[str, Tensor]:
        return {}
