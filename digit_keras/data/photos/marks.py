"""Picking the strokes of one digit from everything else that is dark on a page."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from digit_keras.data.photos.masks import Box, border, bounds, centrality, quantiles

FAINTEST = 0.06
"""Ink is at least this much darker than its paper."""

_TOUCHING = np.ones((3, 3), bool)


@dataclass(frozen=True, eq=False)
class Mark:
    """Strokes that belong together."""

    ink: np.ndarray
    """The whole page, with nothing on it but these strokes."""
    mask: np.ndarray
    level: float
    """The ink's darkness along the middle of a stroke."""
    noise: float
    box: Box

    @property
    def length(self) -> int:
        left, top, right, bottom = self.box
        return max(right - left, bottom - top)

    def is_near_edge(self, share: float) -> bool:
        left, top, right, bottom = self.box
        height, width = self.mask.shape
        return min(left, top, width - right, height - bottom) <= share * min(height, width)


def main_mark(ink: np.ndarray, noise: float, *, margins: bool = True) -> Mark | None:
    """The largest, darkest and most central stroke, with those that lie close to it.

    With `margins`, what keeps to the picture's edge is left out: a box, or a neighbour's tail.
    """
    strong = max(FAINTEST, 4.5 * noise)
    weighted = ink**2 * np.sqrt(centrality(ink.shape))
    threshold = strong / 2
    # The first look learns how dark the ink is; the second parts it from fainter smudges.
    for _ in range(2):
        labels, count = ndimage.label(ink > threshold, _TOUCHING)
        masses = np.bincount(labels.ravel(), weighted.ravel())
        masses *= np.bincount(labels[ink >= strong], minlength=count + 1) > 0
        masses[0] = 0
        if margins and masses.any():
            masses[border(labels)] *= 0.25
            masses[_marginal(labels)] = 0
        if not masses.any():
            return None
        (peak,) = quantiles(ink[labels == masses.argmax()], 0.97)
        threshold = max(threshold, 0.25 * peak)
    ink = ink * ndimage.maximum_filter(_gather(labels, masses)[labels], 3)
    (level,) = quantiles(ink[ink > 0.4 * peak], 0.75)
    mask = ink > 0.4 * level
    return Mark(ink, mask, level, noise, bounds(mask)) if level >= strong else None


def _marginal(labels: np.ndarray) -> np.ndarray:
    """Which labels lie in the margins and either reach the edge or run far along it."""
    areas = np.bincount(labels.ravel())
    rows, columns = (1 + side // 8 for side in labels.shape)
    central = np.bincount(labels[rows:-rows, columns:-columns].ravel(), minlength=len(areas))
    marginal = central < 0.05 * areas
    inner = marginal.copy()
    inner[border(labels)] = False
    for label in np.flatnonzero(inner):
        marginal[label] = areas[label] > min(labels.shape) / 3 and _is_long(labels == label)
    return marginal


def _is_long(mask: np.ndarray) -> bool:
    return max(mask.any(axis=0).mean(), mask.any(axis=1).mean()) > 1 / 3


def _gather(labels: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Which labels make up the digit: the heaviest, and then those that are near for their mass."""
    chosen = np.arange(len(masses)) == masses.argmax()
    if np.count_nonzero(masses) == 1:
        return chosen
    spans = [(slice(0, 0), slice(0, 0)), *ndimage.find_objects(labels)]
    starts = np.array([[rows.start, columns.start] for rows, columns in spans])
    stops = np.array([[rows.stop, columns.stop] for rows, columns in spans])
    shares = masses / masses.max()
    for _ in range(5):
        start, stop = starts[chosen].min(axis=0), stops[chosen].max(axis=0)
        gaps = np.maximum(starts - stop, start - stops).max(axis=1)
        reach = np.minimum(0.4, 0.8 * np.sqrt(shares)) * (stop - start).max()
        chosen |= (shares > 0.015) & (gaps <= reach)
    return chosen
