"""Measures of a shape, given as a mask."""

import numpy as np

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, as Pillow counts them."""
TOUCHING = np.ones((3, 3), bool)
_AROUND = (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)


def bounds(mask: np.ndarray) -> Box:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1


def border(pictures: np.ndarray) -> np.ndarray:
    """The outermost pixels of a picture, or of each picture in a stack."""
    sides = pictures[..., 0, :], pictures[..., -1, :], pictures[..., 0], pictures[..., -1]
    return np.concatenate(sides, axis=-1)


def pen_width(ink: np.ndarray) -> float:
    """The mean width of the strokes: twice their area over their perimeter."""
    ink = np.pad(ink.astype(np.float32), 2)
    perimeter = np.hypot(ink[2:, 1:-1] - ink[:-2, 1:-1], ink[1:-1, 2:] - ink[1:-1, :-2]).sum() / 2
    return float(2 * ink.sum() / perimeter)


def quantiles(values: np.ndarray, *shares: float) -> list[float]:
    """np.quantile without interpolation, and without its overhead, which small pictures feel."""
    ordered = np.sort(values, axis=None)
    return [float(ordered[int(share * (ordered.size - 1))]) for share in shares]


def skeletons(masks: np.ndarray) -> np.ndarray:
    """Zhang and Suen's thinning, of a stack of masks."""
    for step in range(max(masks.shape[1:]) // 5):
        ring = [np.roll(masks, (-down, -across), (1, 2)) for down, across in _AROUND]
        count = sum(each.view(np.uint8) for each in ring)
        runs = sum((~ring[k - 1] & ring[k]).view(np.uint8) for k in range(8))
        north, east, south, west = ring[::2]
        inner = north & west & (east | south) if step % 2 else east & south & (north | west)
        masks = masks & ~((count > 2) & (count < 7) & (runs == 1) & ~inner)
    return masks
