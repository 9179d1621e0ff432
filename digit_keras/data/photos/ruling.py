"""Removing the lines of ruled and squared paper."""

import numpy as np
from scipy import ndimage

STEEPEST = 0.25
"""The greatest slope of a line: about 14 degrees."""
PROBES = 24
"""At how many places across the picture a line is looked for."""


def without_ruling(ink: np.ndarray, faintest: float) -> np.ndarray:
    """`ink` less the straight lines that run from edge to edge. Strokes across them are kept."""
    lying, standing = _lines(ink, faintest), _lines(ink.T, faintest).T
    if _is_stem(standing, ink):
        standing[:] = 0
    ruling = np.maximum(lying, standing)
    if not ruling.any():
        return ink
    kept = np.where(ink > 1.25 * ruling + faintest * (ruling > 0), ink, 0)
    return np.maximum(_bridged(kept, ink, lying), _bridged(kept.T, ink.T, standing.T).T)


def _lines(ink: np.ndarray, faintest: float) -> np.ndarray:
    """How dark the nearly level line through each pixel is; 0 where there is none."""
    height, width = ink.shape
    lines = np.zeros_like(ink)
    if width < height / 2:  # a narrow crop, which any stroke may span
        return lines
    # On a large page, a line may bend by a pixel or so.
    widened = ndimage.maximum_filter1d(ink, 3, axis=0) if width > 32 else ink
    most = int(STEEPEST * width)
    rises = np.arange(-most, most + 1, 1 + (width > 64))
    drops = np.rint(rises[:, None] * np.linspace(-0.5, 0.5, width)).astype(int) + most
    probes = np.linspace(0, width - 1, PROBES).astype(int)
    # A line may leave through the top or the bottom, so probes out there count in its favour.
    padded = np.full((height + 2 * most, width), np.inf, np.float32)
    padded[most : most + height] = widened
    samples = padded[np.arange(height)[:, None, None] + drops[:, probes], probes]
    rows, slopes = np.nonzero((samples < faintest).sum(axis=2) <= 1)
    if not len(rows):
        return lines
    found = np.sort(samples[rows, slopes], axis=1)
    inside = np.isfinite(found).sum(axis=1)
    each = np.arange(len(found))
    even = found[:, 2] > 0.35 * found[each, inside // 2]
    levels = np.where(even & (inside > PROBES // 2), found[each, (0.7 * inside).astype(int)], 0)
    order = np.argsort(levels)  # where lines overlap, the darkest is painted last
    padded[:] = 0
    padded[rows[order, None] + drops[slopes[order]], np.arange(width)] = levels[order, None]
    return ndimage.maximum_filter1d(padded[most : most + height], 3, axis=0)


def _is_stem(standing: np.ndarray, ink: np.ndarray) -> bool:
    """Whether the upright lines are one bold stroke in the middle, as in a tightly cropped 1."""
    height, width = ink.shape
    columns = np.flatnonzero(standing[height // 2] > 0.6 * ink.max())
    if not len(columns) or np.ptp(columns) >= len(columns):
        return False
    pen = (ink[:, columns] > 0.5 * ink.max()).sum() / height
    return 0.15 < columns.mean() / width < 0.85 and pen > height / 50


def _bridged(kept: np.ndarray, ink: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Put back the ink on level `lines` that has a stroke both just above and just below it."""
    middle = lines[:, lines.shape[1] // 2] > 0
    if not middle.any():
        return kept
    thickness = int(np.median(np.bincount(ndimage.label(middle)[0])[1:]))
    bridges = ndimage.grey_closing(kept, size=(thickness + 3, 1), mode="constant")
    return np.where(lines > 0, np.minimum(bridges, ink), kept)
