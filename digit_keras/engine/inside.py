"""What the layers of any Keras model do with some pictures."""

import math
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from digit_keras.network.structure import recording, sublayers

_CONVOLUTIONS = (layers.Conv2D, layers.SeparableConv2D, layers.DepthwiseConv2D)
_BATCH = 250


@dataclass(frozen=True, eq=False)
class Inside:
    """Filters and maps have shape (channels, height, width), or are None if there are none."""

    filters: np.ndarray | None
    """The weights of the first layer that looks at the picture."""
    first_maps: np.ndarray | None
    """What the first convolution makes of the first picture."""
    last_maps: np.ndarray | None
    """The same for the last convolution that gives a picture, if that is another."""
    hidden: np.ndarray
    """What the last dense or convolution layer is given, one row a picture."""
    outputs: np.ndarray


def look_inside(model: keras.Model, inputs: np.ndarray) -> Inside:
    """Run `model`, whether sequential, functional, nested or subclassed, on `inputs`."""
    hidden, outputs = [], []
    watched = [x for x in sublayers(model) if isinstance(x, (layers.Dense, *_CONVOLUTIONS))]
    # Backwards, so that the calls left at the end are those of the first picture's batch.
    for start in reversed(range(0, len(inputs), _BATCH)):
        with recording(watched) as calls:
            output = model(ops.convert_to_tensor(inputs[start : start + _BATCH]), training=False)
        outputs.append(_as_array(output))
        hidden.append(_as_array(calls[-1].inputs if calls else output).reshape(len(output), -1))
    maps = [
        _channels_first(call.layer, _as_array(call.outputs[0]))
        for call in calls
        if isinstance(call.layer, _CONVOLUTIONS)
    ]
    maps = [each for each in maps if each[0].size > 1]
    return Inside(
        filters=_filters(calls[0].layer, _picture_shape(inputs)) if calls else None,
        first_maps=maps[0] if maps else None,
        last_maps=maps[-1] if len(maps) > 1 else None,
        hidden=np.concatenate(hidden[::-1]),
        outputs=np.concatenate(outputs[::-1]),
    )


def _picture_shape(inputs: np.ndarray) -> tuple[int, ...]:
    """Rows of pixels are taken for squares."""
    return (math.isqrt(inputs.shape[1]),) * 2 if inputs.ndim == 2 else inputs.shape[1:3]


def _as_array(tensor: Any) -> np.ndarray:
    return ops.convert_to_numpy(ops.cast(tensor, "float32"))


def _channels_first(layer: keras.Layer, maps: np.ndarray) -> np.ndarray:
    return maps if layer.data_format == "channels_first" else np.moveaxis(maps, -1, 0)


def _filters(layer: keras.Layer, picture_shape: tuple[int, ...]) -> np.ndarray | None:
    kernel = _as_array(layer.weights[0])
    if kernel.ndim == 4:
        return np.moveaxis(kernel.reshape(*kernel.shape[:2], -1), -1, 0)
    if len(kernel) == math.prod(picture_shape):
        return kernel.T.reshape(-1, *picture_shape)
    return None
