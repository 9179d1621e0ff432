"""Measures of a shape, given as a mask."""

import numpy as np
from scipy import ndimage

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, as Pillow counts them."""


def bounds(mask: np.ndarray) -> Box:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1


def border(pictures: np.ndarray) -> np.ndarray:
    """The outermost pixels of a picture, or of each picture in a stack."""
    sides = pictures[..., 0, :], pictures[..., -1, :], pictures[..., 0], pictures[..., -1]
    return np.concatenate(sides, axis=-1)


def outline(mask: np.ndarray) -> np.ndarray:
    """The pixels of `mask` that have a neighbour outside it."""
    return mask & ~ndimage.minimum_filter(mask, 3)


def pen_width(ink: np.ndarray) -> float:
    """The mean width of the strokes: twice their area over their perimeter."""
    ink = np.pad(ink.astype(np.float32), 2)
    perimeter = np.hypot(ink[2:, 1:-1] - ink[:-2, 1:-1], ink[1:-1, 2:] - ink[1:-1, :-2]).sum() / 2
    return float(2 * ink.sum() / perimeter)


def solidity(mask: np.ndarray) -> float:
    """1 for a disc, 0.95 for a sheet of paper, 0.83 for a triangle, and far less for a stroke."""
    narrow, wide = np.linalg.eigvalsh(np.cov(np.nonzero(mask), bias=True)) + 1 / 12
    # A bar is solid too, but it may be a 1, so it is measured against a plumper ellipse.
    return float(mask.sum() / (4 * np.pi * np.sqrt(max(narrow, wide / 4) * wide)))


def quantiles(values: np.ndarray, *shares: float) -> list[float]:
    """np.quantile without interpolation, and without its overhead, which small pictures feel."""
    ordered = np.sort(values, axis=None)
    return [float(ordered[int(share * (ordered.size - 1))]) for share in shares]


def centrality(shape: tuple[int, ...]) -> np.ndarray:
    """A weight for each pixel: 1 in the middle, falling to nearly 0 at the edges."""
    down, across = (np.sin(np.pi * (np.arange(n, dtype=np.float32) + 0.5) / n) for n in shape)
    return np.outer(down, across)
