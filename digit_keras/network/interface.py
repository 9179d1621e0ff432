"""What a network takes and gives, found by trying it on a few pictures."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import keras
import numpy as np
from keras import layers, ops
from scipy.special import log_softmax

from digit_keras.data.pictures import INPUT_SHAPE, SIDE
from digit_keras.errors import SettingError
from digit_keras.network.structure import leaves, recording
from digit_keras.records.schema import InterfaceRecord

Tensor = Any

UNTRAINED = 0.8
"""A relative loss above this shows no training."""
_TINY = 1e-30  # keeps the logarithm of a probability finite


@dataclass(frozen=True)
class Interface:
    """The defaults are those of `dk.models`."""

    input_shape: tuple[int, ...] = INPUT_SHAPE
    input_scale: int = 1
    """The brightest pixel: 1 or 255."""
    outputs: Literal["softmax", "sigmoid", "logits"] = "softmax"

    @classmethod
    def from_record(cls, record: InterfaceRecord) -> Self:
        return cls(tuple(record["input_shape"]), record["input_scale"], record["outputs"])

    def record(self) -> InterfaceRecord:
        return {
            "input_shape": list(self.input_shape),
            "input_scale": self.input_scale,
            "outputs": self.outputs,
        }

    def inputs(self, pictures: Tensor) -> Tensor:
        """From pixels 0 to 1, shape (n, 28, 28, 1), to what the network takes. Lines pass."""
        if self.input_shape != INPUT_SHAPE and math.prod(self.input_shape) == SIDE * SIDE:
            pictures = ops.reshape(pictures, (-1, *self.input_shape))
        # Not a product, which Keras 3.13 takes for sparse when it builds a model.
        return pictures if self.input_scale == 1 else pictures / (1 / self.input_scale)

    def run(self, network: keras.Model, pictures: np.ndarray) -> np.ndarray:
        """The network's logits for a few pictures from 0 to 1."""
        outputs = network(self.inputs(ops.convert_to_tensor(pictures)), training=False)
        return ops.convert_to_numpy(self.logits(outputs))

    def logits(self, outputs: Tensor) -> Tensor:
        """From what the network gives to a logit for each class."""
        outputs = ops.cast(outputs, "float32") if "float32" not in str(outputs.dtype) else outputs
        if outputs.shape[-1] == 1:  # the second of two classes
            outputs = ops.concatenate(
                [float(self.outputs == "sigmoid") - outputs, outputs], axis=-1
            )
            return outputs / 2 if self.outputs == "logits" else ops.log(outputs + _TINY)
        return outputs if self.outputs == "logits" else ops.log(outputs + _TINY)


def find_interface(
    network: keras.Model, shape: tuple[int, ...], pictures: np.ndarray, labels: np.ndarray
) -> Interface:
    """`network` takes `shape`. `pictures` run from 0 to 1, and `labels` are class numbers."""
    inputs = ops.convert_to_tensor(pictures.reshape(-1, *shape))
    scale = 255 if _expects_raw_pixels(network, inputs) else 1
    outputs = {each: _run(network, inputs * each) for each in (scale, 10**6)}
    if not np.allclose(outputs[scale], _run(network, inputs * scale), atol=1e-3, equal_nan=True):
        raise SettingError(
            "The model is random even outside training, so its scores could not be repeated. "
            "Have your own layers draw random numbers only when `training` is true."
        )
    interface = Interface(shape, scale, _kind_of(outputs[scale], outputs[10**6]))

    # Only its answers show that a model was trained on the other scale.
    other = replace(interface, input_scale=255 // scale)
    usual, unusual = (relative_loss(network, each, pictures, labels) for each in (interface, other))
    return other if usual > UNTRAINED and unusual < min(usual - 0.1, 0.9) else interface


def relative_loss(
    network: keras.Model, interface: Interface, pictures: np.ndarray, labels: np.ndarray
) -> float:
    """The cross-entropy, as a share of that of guessing."""
    logits = interface.run(network, pictures)
    of_label = log_softmax(logits, axis=1)[np.arange(len(labels)), labels]
    return float(-of_label.mean() / math.log(logits.shape[1]))


def _run(network: keras.Model, inputs: Tensor) -> np.ndarray:
    return ops.convert_to_numpy(ops.cast(network(inputs, training=False), "float32"))


def _expects_raw_pixels(network: keras.Model, inputs: Tensor) -> bool:
    """Whether pixels from 0 to 1 all but vanish: before the first weights, or when normalised."""
    learning = [x for x in leaves(network) if x.weights and not isinstance(x, layers.Normalization)]
    with recording(learning) as calls:
        network(inputs, training=False)
    if calls and _spread(calls[0].inputs) < 0.05 * _spread(inputs):
        return True
    for call in calls:
        if isinstance(call.layer, layers.BatchNormalization):
            usual = float(np.median(call.layer.moving_variance.numpy())) ** 0.5
            return usual > 2 and _spread(call.inputs) < 0.1 * usual
    return False


def _spread(batch: Tensor) -> float:
    """How much a typical feature differs from one picture to the next, of those that do."""
    features = ops.convert_to_numpy(ops.cast(keras.tree.flatten(batch)[0], "float32"))
    ranges = np.ptp(features, axis=0)
    return float(np.median(ranges[ranges > 0])) if ranges.any() else 0


def _kind_of(outputs: np.ndarray, amplified: np.ndarray) -> Literal["softmax", "sigmoid", "logits"]:
    both = np.concatenate([outputs, amplified[np.isfinite(amplified).all(axis=1)]])
    if not (both.min() >= 0 and both.max() <= 1):
        return "logits"
    if both.shape[1] > 1 and np.allclose(both.sum(axis=1), 1, atol=0.02):
        return "softmax"
    # ReLU's outputs may be as small, but they are often exactly 0, and have no upper bound.
    return "sigmoid" if np.mean(outputs == 0) < 0.05 else "logits"
