"""The random warp: rotation, stretch, shear, shift and bending in one resampling."""

import keras
import numpy as np
from keras import ops

from digit_keras.data.pictures import SIDE
from digit_keras.network.backend import Tensor
from digit_keras.recipes import Distortion

BENDS_PER_SIDE = 4
TERMS = 3 + BENDS_PER_SIDE**2
_CENTRE = (SIDE - 1) / 2
_PADDED = SIDE + 3  # background: one pixel before the picture and two after it


def _basis() -> np.ndarray:
    """Each term's value at each pixel: x, y, 1, then a grid of smooth bumps."""
    axis = np.arange(SIDE) - _CENTRE
    y, x = np.meshgrid(axis, axis, indexing="ij")
    knots = np.linspace(-9, 9, BENDS_PER_SIDE)
    bumps = np.exp(-0.5 * ((axis - knots[:, None]) / 4) ** 2)
    grid = np.einsum("ay,bx->abyx", bumps, bumps).reshape(-1, SIDE, SIDE)
    return np.concatenate([[x, y, np.ones_like(x)], grid]).reshape(TERMS, -1).astype("float32")


def draw_warps(rng: np.random.Generator, most: Distortion, strengths: np.ndarray) -> np.ndarray:
    """A random warp for each strength, shape (..., 2, TERMS): where each pixel's x and y look."""
    draws = rng.uniform(-1, 1, (6 + 2 * BENDS_PER_SIDE**2, *strengths.shape)) * strengths
    angle, shear = draws[0] * np.radians(most.degrees), draws[1] * most.shear
    wide = 1 + draws[2] * most.stretch
    tall = wide if most.keep_aspect else 1 + draws[3] * most.stretch
    left, top = _CENTRE + draws[4:6] * most.shift
    bends_x, bends_y = np.split(draws[6:] * most.bend, 2)
    x = [wide * np.cos(angle), shear - wide * np.sin(angle), left, *bends_x]
    y = [tall * np.sin(angle), tall * np.cos(angle), top, *bends_y]
    return np.moveaxis(np.array([x, y], "float32"), (0, 1), (-2, -1))


class Warp(keras.layers.Layer):
    """Resamples each picture once, by its warp from `draw_warps`, and fills with background.

    Made of plain gathers, because `ops.image.affine_transform` cannot bend and XLA cannot
    always compile it.
    """

    def __init__(self) -> None:
        super().__init__(dtype="float32")
        self.basis = _basis()
        self.built = True

    def call(self, pictures: Tensor, warps: Tensor) -> Tensor:
        """Pictures of shape (n, 28, 28) and any type in, floats out."""
        cells = ops.reshape(ops.pad(pictures, ((0, 0), (1, 2), (1, 2))), (-1,))
        x, y = (
            ops.clip(ops.matmul(terms, self.basis) + 1, 0, SIDE + 1)
            for terms in ops.unstack(warps, axis=1)
        )
        column, row = ops.floor(x), ops.floor(y)
        first_cells = np.arange(pictures.shape[0], dtype="int32")[:, None] * _PADDED**2
        corners = ops.add(ops.cast(row * _PADDED + column, "int32"), first_cells)

        def along_row(cell: Tensor) -> Tensor:
            left, right = (ops.cast(ops.take(cells, at), "float32") for at in (cell, cell + 1))
            return left + (x - column) * (right - left)

        upper, lower = along_row(corners), along_row(corners + _PADDED)
        return ops.reshape(upper + (y - row) * (lower - upper), (-1, SIDE, SIDE))
