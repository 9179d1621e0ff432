"""The saved model: members, shifted views and the temperature, in built-in layers alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import keras
import numpy as np
from keras import layers

from digit_keras.network.models import INPUT_SHAPE

_SHIFTS = ((-1, 0), (1, 0), (0, -1), (0, 1))


def logits_model(members: Sequence[keras.Model], *, tta: bool) -> keras.Model:
    """From pixels 0 to 255 to the members' mean logits."""
    pixels = keras.Input(INPUT_SHAPE, name="pixels")
    views = [layers.Rescaling(1 / 255)(pixels)]
    if tta:
        padded = layers.ZeroPadding2D(1)(views[0])
        views += [layers.Cropping2D(((1 + y, 1 - y), (1 + x, 1 - x)))(padded) for y, x in _SHIFTS]
    logits = [member(view) for member in members for view in views]
    return keras.Model(pixels, layers.Average()(logits) if len(logits) > 1 else logits[0])


def probabilities_model(logits: keras.Model, temperature: float) -> keras.Model:
    """The model that a run saves."""
    calibrated = layers.Rescaling(1 / temperature, name="temperature")(logits.output)
    return keras.Model(
        logits.input, layers.Softmax(name="probabilities")(calibrated), name="digits"
    )


def members_of(model: keras.Model) -> list[keras.Model]:
    """The networks inside a saved model."""
    return [layer for layer in model.layers if isinstance(layer, keras.Model)]


@dataclass(frozen=True, eq=False)
class Pretrained:
    """An architecture that comes with weights. It is plain data, so it can go to any worker."""

    layers_json: str
    weights: list[np.ndarray]

    @classmethod
    def of(cls, network: keras.Model) -> Self:
        return cls(network.to_json(), network.get_weights())

    def __call__(self, classes: int) -> keras.Model:
        network = keras.models.model_from_json(self.layers_json)
        network.set_weights(self.weights)
        return network
