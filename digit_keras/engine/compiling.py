"""`model.compile`, from a recipe and whatever the user has given in its place."""

from typing import Any

import keras
import numpy as np
from keras import ops

from digit_keras.errors import SettingError
from digit_keras.network.interface import Interface, Tensor
from digit_keras.optimizers import Muon, OneCycle
from digit_keras.recipes import Recipe

_SGD_MOMENTUM = 0.9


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
    kind = Muon if recipe.optimizer == "muon" else keras.optimizers.Adam
    return kind(rate, weight_decay=decay, use_ema=False)


def loss_of(recipe: Recipe, interface: Interface, outputs: int) -> keras.Loss:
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


def with_accuracy(metrics: list[Any], targets: np.ndarray, interface: Interface) -> list[Any]:
    """The user's metrics, and the one that every history has."""
    if targets.ndim == 1:
        accuracy = keras.metrics.SparseCategoricalAccuracy("accuracy")
    elif targets.shape[1] == 1:
        threshold = 0.5 if interface.outputs == "sigmoid" else 1e-9
        accuracy = keras.metrics.BinaryAccuracy("accuracy", threshold=threshold)
    else:
        accuracy = keras.metrics.CategoricalAccuracy("accuracy")
    return [accuracy, *(each for each in metrics if getattr(each, "name", each) != "accuracy")]


class SampleLosses(keras.Metric):
    """Holds the losses of the latest `size` samples, for hard-example mining. It logs nothing."""

    def __init__(self, loss: keras.Loss, size: int) -> None:
        super().__init__(name="sample_losses", dtype="float32")
        self._loss, self._size = loss, size
        self.latest = self.add_variable((size,), "zeros", name="latest")

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        losses = ops.stop_gradient(self._loss.call(y_true, ops.cast(y_pred, "float32")))
        joined = ops.concatenate([self.latest, losses])
        self.latest.assign(ops.reshape(joined[-self._size :], (self._size,)))

    def reset_state(self) -> None:
        """Newer losses push the older out."""

    def result(self) -> dict[str, Tensor]:
        return {}
