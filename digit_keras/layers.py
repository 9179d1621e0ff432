"""Our Keras layers: the random warp, and an activation for training."""

import math
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import keras
import numpy as np
from keras import ops

Tensor = Any

_KNOTS = np.linspace(-9, 9, 4, dtype="float32") / 28  # of a side, from the middle
_BUMP_WIDTH = 4 / 28
_MOST_CHANNELS = 4


@keras.saving.register_keras_serializable("digit_keras")
class RandomWarp(keras.layers.Layer):
    """Randomly turns, stretches, shears, shifts and bends each picture, in training only.

    Each picture is resampled once, so it blurs less than under a chain of Keras's random layers,
    and what comes into view is filled with 0. It works in `tf.data`, in a model and under XLA.

    Args:
        rotation: The largest turn either way, in degrees.
        zoom: The largest change of width and of height, as a share: 0.1 is 10%.
        shift: The largest move each way, in pixels.
        shear: The largest slant: pixels sideways for each pixel down.
        bend: The height of smooth local bumps, in pixels.
        keep_aspect: Whether width and height zoom together.
        seed: Fixes the sequence of warps.

    Call arguments:
        inputs: A batch (n, height, width, channels) or one picture (height, width, channels), on
            any scale. Grey pictures may leave out the channels.
        training: If false, the pictures pass unchanged. As with Keras's random layers, it is true
            unless `predict`, `evaluate` or the caller says otherwise.
        strength: Multiplies every amount: a number, or one for each picture.

    Example:

        warp = dk.RandomWarp(rotation=10, zoom=0.1, shift=2)
        dataset = dataset.map(lambda pixels, labels: (warp(pixels), labels))
    """

    def __init__(
        self,
        rotation: float = 10,
        zoom: float = 0.1,
        shift: float = 2,
        shear: float = 0,
        bend: float = 0,
        keep_aspect: bool = False,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs | {"autocast": False})
        self.rotation, self.zoom, self.shift = rotation, zoom, shift
        self.shear, self.bend, self.keep_aspect, self.seed = shear, bend, keep_aspect, seed
        for name in ("rotation", "zoom", "shift", "shear", "bend"):
            amount = getattr(self, name)
            if not (isinstance(amount, float | int | np.number) and 0 <= amount < math.inf):
                raise ValueError(
                    f"{name} must be one number from 0, the most either way, but got {amount!r}."
                )
        self.generator = keras.random.SeedGenerator(seed)
        self._allow_non_tensor_positional_args = True

    def __call__(self, inputs: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        tf = sys.modules.get("tensorflow")
        if keras.backend.backend() == "tensorflow" or not (tf and tf.is_symbolic_tensor(inputs)):
            return super().__call__(inputs, *args, **kwargs)
        # In tf.data under another backend, whose operations cannot take TensorFlow's tensors.
        warped = tf.numpy_function(
            lambda pixels: ops.convert_to_numpy(self(pixels, *args, **kwargs)),
            [inputs],
            self.compute_dtype,
        )
        return tf.ensure_shape(warped, inputs.shape)

    def call(self, inputs: Tensor, training: bool = True, strength: Tensor = 1.0) -> Tensor:
        if not training:
            return ops.cast(inputs, self.compute_dtype)
        pictures = ops.cast(inputs, "float32")
        if len(pictures.shape) == 2 or (len(pictures.shape) == 3 and _lacks_channels(pictures)):
            pictures = pictures[..., None]
        if len(pictures.shape) == 3:
            pictures = pictures[None]
        limits = [math.radians(self.rotation), self.shear, *[self.zoom] * 2, *[self.shift] * 2]
        limits += [self.bend] * 2 * len(_KNOTS) ** 2
        shape = (ops.shape(pictures)[0], len(limits))
        draws = keras.random.uniform(shape, -1, 1, "float32", self.generator)
        amounts = draws * ops.array(limits, "float32") * ops.reshape(strength, (-1, 1))
        warped = _compiled_warp()(pictures, amounts, self.keep_aspect)
        return ops.cast(ops.reshape(warped, ops.shape(inputs)), self.compute_dtype)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        names = ("rotation", "zoom", "shift", "shear", "bend", "keep_aspect", "seed")
        return keras.Layer.get_config(self) | {name: getattr(self, name) for name in names}


@keras.saving.register_keras_serializable("digit_keras")
def straight_through_relu(inputs: Tensor) -> Tensor:
    """ReLU's values, with a little gradient below zero as well."""
    leaky = ops.leaky_relu(inputs, 0.2)
    return ops.relu(ops.stop_gradient(inputs)) + (leaky - ops.stop_gradient(leaky))


def _lacks_channels(pictures: Tensor) -> bool:
    return (pictures.shape[-1] or 0) > _MOST_CHANNELS


@cache
def _compiled_warp() -> Callable[[Tensor, Tensor, bool], Tensor]:
    """XLA makes the warp several times faster, on a CPU too."""
    if keras.backend.backend() == "jax":
        import jax

        return jax.jit(warp, static_argnums=2)
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        compiled = tf.function(warp, jit_compile=True, autograph=False)
        return lambda *arguments: (warp if tf.executing_eagerly() else compiled)(*arguments)
    return warp


def warp(pictures: Tensor, amounts: Tensor, keep_aspect: bool) -> Tensor:
    """Warp each picture by its row: angle, shear, two zooms, two shifts, then the bumps."""
    _, height, width, _ = ops.shape(pictures)
    angle, shear, wide, tall, left, top = ops.unstack(amounts[:, :6, None], axis=1)
    wide, tall = 1 + wide, 1 + (wide if keep_aspect else tall)
    cos, sin = ops.cos(angle), ops.sin(angle)
    bends_x, bends_y = ops.split(amounts[:, 6:], 2, axis=1)
    x = ops.concatenate([wide * cos, shear - wide * sin, left + _middle(width), bends_x], axis=1)
    y = ops.concatenate([tall * sin, tall * cos, top + _middle(height), bends_y], axis=1)
    basis = _basis(height, width)
    return _resample(pictures, x @ basis, y @ basis)


def _middle(side: Tensor) -> Tensor:
    return (ops.cast(side, "float32") - 1) / 2


def _basis(height: Tensor, width: Tensor) -> Tensor:
    """Each term's value at each pixel: x, y, 1, then a grid of smooth bumps."""

    def axis_and_bumps(side: Tensor) -> tuple[Tensor, Tensor]:
        axis = ops.arange(side, dtype="float32") - _middle(side)
        offsets = ops.subtract(axis / ops.cast(side, "float32"), _KNOTS[:, None])
        return axis, ops.exp(-0.5 * ops.square(offsets / _BUMP_WIDTH))

    (y, down), (x, across) = axis_and_bumps(height), axis_and_bumps(width)
    y, x = ops.meshgrid(y, x, indexing="ij")
    affine = ops.reshape(ops.stack([x, y, ops.ones_like(x)]), (3, -1))
    bumps = ops.reshape(down[:, None, :, None] * across[None, :, None, :], (len(_KNOTS) ** 2, -1))
    return ops.concatenate([affine, bumps])


def _resample(pictures: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Bilinear, from plain gathers: XLA cannot always compile `ops.image.affine_transform`."""
    count, height, width, channels = ops.shape(pictures)
    # Background: one pixel before the picture and two after it.
    cells = ops.reshape(ops.pad(pictures, ((0, 0), (1, 2), (1, 2), (0, 0))), (-1, channels))
    x = ops.clip(x + 1, 0, ops.cast(width + 1, "float32"))
    y = ops.clip(y + 1, 0, ops.cast(height + 1, "float32"))
    column, row = ops.floor(x), ops.floor(y)
    first_rows = ops.arange(count, dtype="int32")[:, None] * (height + 3)
    corners = (first_rows + ops.cast(row, "int32")) * (width + 3) + ops.cast(column, "int32")

    def along_row(cell: Tensor) -> Tensor:
        left, right = (ops.take(cells, at, axis=0) for at in (cell, cell + 1))
        return left + (x - column)[..., None] * (right - left)

    upper, lower = along_row(corners), along_row(corners + width + 3)
    return upper + (y - row)[..., None] * (lower - upper)
