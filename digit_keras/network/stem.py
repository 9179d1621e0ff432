"""Sparing most of the first convolution's backward pass, which is a third of a step or more.

Its few weights get a gradient from every patch of every picture, so part of a batch is enough.
"""

import keras
from keras import layers, ops

from digit_keras.network.interface import Tensor

# These treat each picture by itself, so they give the same on a batch's parts as on the whole.
_PICTURE_BY_PICTURE = (
    *(layers.Conv2D, layers.MaxPooling2D, layers.AveragePooling2D, layers.Dropout),
    *(layers.Activation, layers.ReLU, layers.LeakyReLU, layers.Rescaling, layers.Reshape),
    *(layers.Flatten, layers.Dense, layers.ZeroPadding2D),
)


def learn_first_filters_from(pictures: int, network: keras.Model) -> None:
    """In training, have only each batch's first `pictures` pass their gradient to the first layer.

    A network is left as it is unless it is a plain stack that begins with a convolution.
    """
    if not (stem := _stem(network)):
        return
    whole, (*first, second), rest = network.call, stem, network.layers[len(stem) :]

    def call(inputs: Tensor, training: bool | None = None, **options: Tensor) -> Tensor:
        if not training or (inputs.shape[0] or 0) <= pictures:
            return whole(inputs, training=training, **options)
        learning, frozen = (
            _through(first, part) for part in (inputs[:pictures], inputs[pictures:])
        )
        parts = [_through([second], part) for part in (learning, ops.stop_gradient(frozen))]
        return _through(rest, ops.concatenate(parts))

    vars(network)["call"] = call


def _stem(network: keras.Model) -> list[keras.Layer]:
    """The layers up to the second that has weights."""
    if type(network) is not keras.Sequential:
        return []
    weighted = [place for place, layer in enumerate(network.layers) if layer.weights]
    if len(weighted) < 2 or not isinstance(network.layers[weighted[0]], layers.Conv2D):
        return []
    stem = network.layers[: weighted[1] + 1]
    is_plain = all(type(x) in _PICTURE_BY_PICTURE and not x.activity_regularizer for x in stem)
    # A penalty would outweigh the gradient of a part of the batch.
    return stem if is_plain and not stem[weighted[0]].losses else []


def _through(stack: list[keras.Layer], inputs: Tensor) -> Tensor:
    for layer in stack:
        inputs = layer(inputs, training=True)
    return inputs
