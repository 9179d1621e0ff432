"""A small U-Net that tells a pen's strokes from ruling, shadows and desks, run in NumPy.

`python -m tools.ink_finder` trains it on synthetic pages and writes `ink_finder.npz`.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy import ndimage, special

WEIGHTS = Path(__file__).with_suffix(".npz")
LEVELS = 4
"""How often the network halves a picture."""
LEAK = 0.1
WIDE, CLOSE = 112, 64
"""It was trained on two views, each with about the area of a square of this side."""


def view_size(aspect: float, side: int) -> tuple[int, int]:
    """The width and height at which the network is shown a picture."""
    unit, stretch = 2**LEVELS, np.sqrt(np.clip(aspect, 1 / 12, 12))
    return unit * round(side * stretch / unit), unit * round(side / stretch / unit)


def features(page: np.ndarray) -> np.ndarray:
    """Each colour against its surroundings, and the brightness. Inverting the page negates them."""
    page = np.atleast_3d(page).astype(np.float32)
    detail = page - ndimage.uniform_filter(page, (13, 13, 1))
    grey = page @ np.ones(page.shape[2], np.float32) / page.shape[2]
    result = np.empty((*grey.shape, 4), np.float32)
    # On a logarithmic scale, a faint pen still shows beside the edge of a desk.
    result[..., :3] = np.arcsinh(detail / (np.abs(detail).mean() + 0.5))
    result[..., 3] = (grey - grey.mean()) / (2 * grey.std() + 8)
    return result


def find_ink(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From `features`, each pixel's chance of being dark ink, and of being in a longer number."""
    weights, skips = iter(_weights()), []
    for _ in range(LEVELS):
        x = _leaky(_convolve(x, weights, stride=2))
        x += _leaky(_convolve(x, weights))
        skips.append(x)
    x = _leaky(skips.pop() + _convolve(x.max(axis=(0, 1), keepdims=True), weights))
    several = _enlarged(special.expit(_convolve(x, weights)[..., 0]), 2**LEVELS)
    for skip in reversed(skips):
        x = _leaky(_convolve(skip + _enlarged(_convolve(x, weights), 2), weights))
    # Each cell answers for its 2 × 2 pixels.
    cells = _convolve(x, weights).reshape(len(x), -1, 2, 2)
    return special.expit(cells.swapaxes(1, 2).reshape(several.shape)), several


def _leaky(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, LEAK * x)


def _enlarged(x: np.ndarray, factor: int) -> np.ndarray:
    return x.repeat(factor, axis=1).repeat(factor, axis=0)


def _convolve(x: np.ndarray, weights: Iterator[np.ndarray], stride: int = 1) -> np.ndarray:
    """The next layer, as Keras's Conv2D with "same" padding computes it."""
    kernel, bias = next(weights), next(weights)
    size, (height, width, channels) = len(kernel), x.shape
    start = (size - stride) // 2
    padded = np.zeros((height + size, width + size, channels), np.float32)
    padded[start : start + height, start : start + width] = x
    shape, (down, across, deep) = (height // stride, width // stride), padded.strides
    patches = as_strided(
        padded, (*shape, size, size * channels), (stride * down, stride * across, down, deep)
    )
    # One product for each row is too small to wake BLAS's threads, which cost more than they give.
    return patches.reshape(*shape, -1) @ kernel.reshape(-1, len(bias)) + bias


@cache
def _weights() -> list[np.ndarray]:
    with np.load(WEIGHTS) as file:
        return [array.astype(np.float32) for array in file.values()]
