"""The ink finder as a Keras model, and its loss. `photos/ink_finder.py` mirrors it in NumPy."""

from typing import Any

import keras
import numpy as np
from keras import ops
from keras.layers import Conv2D, GlobalMaxPooling2D

from digit_keras.data.photos.ink_finder import LEAK, LEVELS

Tensor = Any
WIDTHS = 16, 32, 32, 48


def build() -> tuple[keras.Model, list[keras.Layer]]:
    """The model, and its convolutions in the order in which they run."""
    layers: list[keras.Layer] = []

    def convolve(x: Tensor, filters: int, size: int, strides: int = 1, **options: Any) -> Tensor:
        layers.append(Conv2D(filters, size, strides, "same", **options))
        return layers[-1](x)

    def leaky(x: Tensor) -> Tensor:
        """With plain ReLUs, the deep layers die early, and the network sees no context."""
        return ops.leaky_relu(x, LEAK)

    x = inputs = keras.Input((None, None, 4))
    skips = []
    for width in WIDTHS:
        x = leaky(convolve(x, width, 4 if x is inputs else 3, 2))
        x = x + leaky(convolve(x, width, 3))
        skips.append(x)
    # What is seen anywhere on the page, such as the ruling's colour, is told to every place.
    x = leaky(skips.pop() + convolve(GlobalMaxPooling2D(keepdims=True)(x), WIDTHS[-1], 1))
    several = convolve(x, 2, 1)
    for skip in reversed(skips):
        x = skip + _Doubled()(convolve(x, skip.shape[-1], 1))
        x = leaky(convolve(x, skip.shape[-1], 3))
    ink = convolve(x, 4, 3, bias_initializer=keras.initializers.Constant(-2))
    return keras.Model(inputs, (ink, several)), layers


class _Doubled(keras.Layer):
    """UpSampling2D, by a broadcast, whose gradient is far quicker on a CPU."""

    def call(self, x: Tensor) -> Tensor:
        count, height, width, channels = ops.shape(x)
        wide = ops.concatenate([x, x], axis=-1)[:, :, None]
        return ops.reshape(
            ops.concatenate([wide, wide], 2), (count, 2 * height, 2 * width, channels)
        )

    def compute_output_shape(self, shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return shape


def as_cells(ink: np.ndarray) -> np.ndarray:
    """Pixels in the network's layout: each cell holds its 2 × 2."""
    height, width = (side // 2 for side in ink.shape)
    return ink.reshape(height, 2, width, 2).transpose(0, 2, 1, 3).reshape(height, width, 4)


def ink_loss(targets: Tensor, logits: Tensor) -> Tensor:
    """`targets` is the ink in cells, negated for several digits."""
    ink = ops.abs(targets)
    # Errors weigh more where there is little ink, so that a small digit matters too.
    return _total(ops.softplus(logits) - ink * logits) / ops.sqrt(200 * (_total(ink) + 60))


def coarse_loss(targets: Tensor, logits: Tensor) -> Tensor:
    """Whether the ink is of several digits; and where it is, which only speeds the learning."""
    block = 2 ** (LEVELS - 1)
    signed = ops.average_pool(ops.mean(targets, axis=-1, keepdims=True), block)
    ink, several = ops.abs(signed), ops.cast(signed < 0, "float32")
    truth = ops.concatenate([several, ops.minimum(30 * ink, 1)], axis=-1)
    errors = ops.softplus(logits) - truth * logits
    return _total(ink * errors[..., :1]) / (_total(ink) + 1e-4) + _total(errors[..., 1:]) / 20


def _total(x: Tensor) -> Tensor:
    return ops.sum(x, axis=(1, 2, 3))
