"""What the layers of any Keras model do with some pictures."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import layers, ops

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


class _Call(NamedTuple):
    layer: keras.Layer
    inputs: Any
    outputs: Any


def look_inside(model: keras.Model, inputs: np.ndarray) -> Inside:
    """Run `model`, whether sequential, functional, nested or subclassed, on `inputs`."""
    hidden, outputs = [], []
    # Backwards, so that the calls left at the end are those of the first picture's batch.
    for start in reversed(range(0, len(inputs), _BATCH)):
        with _recording(model) as calls:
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
        filters=_filters(calls[0].layer, inputs.shape[1:3]) if calls else None,
        first_maps=maps[0] if maps else None,
        last_maps=maps[-1] if len(maps) > 1 else None,
        hidden=np.concatenate(hidden[::-1]),
        outputs=np.concatenate(outputs[::-1]),
    )


@contextmanager
def _recording(model: keras.Model) -> Iterator[list[_Call]]:
    """Note each call of a dense or convolution layer, in order.

    Keras has no hooks on every backend, and its graph of layers does not reach into nested or
    subclassed models. So each layer's `call` is wrapped for the while.
    """
    calls: list[_Call] = []

    def recorded(layer: keras.Layer, call: Callable[..., Any]) -> Callable[..., Any]:
        def record(inputs: Any, *arguments: Any, **options: Any) -> Any:
            calls.append(_Call(layer, inputs, call(inputs, *arguments, **options)))
            return calls[-1].outputs

        return record

    watched = [x for x in model._flatten_layers() if isinstance(x, (layers.Dense, *_CONVOLUTIONS))]
    for layer in watched:
        vars(layer)["call"] = recorded(layer, layer.call)
    try:
        yield calls
    finally:
        for layer in watched:
            del vars(layer)["call"]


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
