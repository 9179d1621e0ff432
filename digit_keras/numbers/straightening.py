"""From a band of a picture to a prepared line."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from digit_keras.data.photos.digit_search import stroke_depth
from digit_keras.data.photos.masks import quantiles
from digit_keras.numbers.lines import FRAME, HEIGHT

_BROADEST_PEN = 15  # in a prepared line


class Band(NamedTuple):
    """A strip of a picture, from one column to another."""

    start: float
    stop: float
    top: float
    """At `start`."""
    height: float
    slope: float


def straightened(
    photo: Image.Image, band: Band, writing: tuple[float, float], dark: bool
) -> tuple[np.ndarray, float]:
    """The band, as ink against the paper around it, and the photo's column of its first ink.

    `writing` is the first and last column of its digits.
    """
    start, stop, top, height, slope = band
    zoom, drop = HEIGHT / height, slope * (stop - start)
    upper, lower = max(0, top + min(drop, 0)), min(photo.height, top + height + max(drop, 0))
    size = max(FRAME, round(zoom * (stop - start))), max(1, round(zoom * (lower - upper)))
    crop = photo.resize(size, Image.Resampling.BICUBIC, (start, upper, stop, lower), reducing_gap=3)
    page = np.atleast_3d(np.asarray(crop, np.float32))
    page = page if dark else 255 - page
    first, last = _paper_around(page, *(round(zoom * (column - start)) for column in writing))
    depth = Image.fromarray(stroke_depth(page[:, first:last], _BROADEST_PEN))
    shear = (1, 0, 0, slope, 1, zoom * (top - upper) + slope * first)
    how = Image.Resampling.BICUBIC
    level = np.asarray(depth.transform((depth.width, HEIGHT), Image.Transform.AFFINE, shear, how))
    paper, darkest = quantiles(np.asarray(depth), 0.45, 0.998)
    ink = level - paper
    (full,) = quantiles(ink[ink >= min(0.4 * (darkest - paper), ink.max())], 0.85)
    pixels = np.clip(ink * (255 / max(full, 0.02)), 0, 255).astype(np.uint8)
    mass = pixels.sum(axis=0, dtype=int)
    is_inked = mass > quantiles(mass, 0.1)[0] + 150  # more than any ruling gives
    return pixels, start + (first + is_inked.argmax()) / zoom


def _paper_around(page: np.ndarray, first: int, last: int) -> tuple[int, int]:
    """These columns, widened as far as the page's edge or a line that is ruled down it."""
    lightest = np.sort(page.mean(axis=2), axis=0)[-1 - len(page) // 8]
    walls = np.flatnonzero(lightest < 0.7 * np.median(lightest[max(0, first - 1) : last + 1]))
    start = min(first, int(walls[walls < first - 1].max(initial=-3)) + 3)
    stop = max(last, int(walls[walls > last + 1].min(initial=len(lightest) + 2)) - 2)
    return max(0, min(start, stop - FRAME)), stop
