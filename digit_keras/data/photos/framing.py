"""Bringing a picture to MNIST's form: light ink on black, in 20×20, centred by mass in 28×28."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from digit_keras.data.photos.digit_search import find_writing
from digit_keras.data.photos.masks import border, bounds, pen_width, quantiles
from digit_keras.data.pictures import SIDE

BOX = 20
PEN = 2.1
"""Thin strokes are broadened to this many pixels, a little under MNIST's median."""
ASPECT = 0.75
"""The usual width of MNIST's digits, as a share of their height."""
ZOOM = 4
"""A digit is redrawn this much larger than it ends up, so that its edges come out smooth."""
TINY = 16
"""A picture up to this size has room for nothing but its digit."""
FAINTEST = 24
"""In a tight crop, ink differs from paper by at least this many levels."""
BLANK, SEVERAL = "blank", "several digits"


class Framed(NamedTuple):
    pixels: np.ndarray
    """uint8, 28×28. All zeros if blank; of several digits, the whole writing."""
    note: str
    """Empty, BLANK or SEVERAL."""
    box: np.ndarray | None = None
    """Left, top, right and bottom of the writing in the photo, if it was searched for."""


def frame(photo: Image.Image, *, dark_ink: bool | None = None) -> Framed:
    """The digit in a grey or RGB picture, as the model takes it."""
    if max(photo.size) <= TINY:
        return _framed(_all_ink(photo, dark_ink), one_digit=True)
    writing = find_writing(photo, dark_ink)
    if writing is None:
        return _framed(None)
    width, height = writing.box[2:] - writing.box[:2]
    scale = BOX * ZOOM / max(width, height)
    ink = _resized(writing.ink, width * scale, height * scale)
    if writing.several > 0.8:
        return _framed(ink, SEVERAL)._replace(box=writing.box)
    if (
        max(width, height) > 0.85 * max(photo.size)
        and np.ptp(photo.convert("L").getextrema()) > 230
    ):
        # In a tight, clean crop, a stroke along the edge looks like ruling, but there is none.
        whole = _all_ink(photo, writing.dark)
        found = ink.mean() * width * height / (photo.width * photo.height)
        if whole is not None and 0.6 < found / whole.mean() < 1:
            ink = whole
    return _framed(ink, one_digit=True)._replace(box=writing.box)


def frame_whole(photo: Image.Image, *, dark_ink: bool | None = None) -> Framed:
    """All the ink of a tight crop, which may show any symbol, in its own proportions."""
    return _framed(_all_ink(photo, dark_ink))


def _all_ink(photo: Image.Image, dark_ink: bool | None) -> np.ndarray | None:
    """From 0 for paper to 1 for a full stroke, on a page that has nothing but writing."""
    bands = map(np.asarray, photo.reduce(1 + max(photo.size) // 256).split())
    page = max(bands, key=np.ptp).astype(np.float32)
    if np.ptp(page) < FAINTEST:
        # A dash may be cropped so closely that no paper is left.
        inked = page.min() > 160 if dark_ink is False else page.max() < 96
        return np.ones_like(page) if inked and max(photo.size) > 3 * min(photo.size) else None
    dark = page < (page.min() + page.max()) / 2
    if dark_ink is None:
        dark_ink = border(dark).mean() + dark.mean() < 1.1
    ink, paper = (-page, ~dark) if dark_ink else (page, dark)
    ink = np.maximum(0, ink - np.median(ink[paper]))
    return ink / ink.max()


def _framed(ink: np.ndarray | None, note: str = "", *, one_digit: bool = False) -> Framed:
    """`ink` with the pen, size and place of MNIST's digits."""
    if ink is None:
        return Framed(np.zeros((SIDE, SIDE), np.uint8), BLANK)
    left, top, right, bottom = bounds(ink > 0.4 * ink.max())
    ink = np.pad(ink, 2)[top : bottom + 4, left : right + 4]
    # A little under size, because a broader pen is about to make it larger.
    scale = 0.9 * BOX * ZOOM / max(right - left, bottom - top)
    large = _with_mnist_pen(_crisp(_resized(ink, ink.shape[1] * scale, ink.shape[0] * scale)))

    left, top, right, bottom = bounds(large > 0.3 * large.max())
    aspect = (right - left) / (bottom - top)
    if one_digit:  # a wide one goes half way to the usual
        aspect = min(aspect, np.sqrt(aspect * ASPECT))
    height = BOX * ZOOM / max(1, aspect)
    large = _resized(large[top:bottom, left:right], aspect * height, height).clip(0, 1)
    return Framed(_centred(large), note)


def _crisp(ink: np.ndarray) -> np.ndarray:
    """Sharpen, which reopens blurred loops, and bring lightly pressed strokes to full ink."""
    ink = ink + 0.7 * (ink - ndimage.uniform_filter(ink, 4 * ZOOM + 1, mode="constant"))
    (full,) = quantiles(ink[ink > 0.4 * ink.max()], 0.75)
    return np.clip((ink / full - 0.15) / 0.4, 0, 1)


def _with_mnist_pen(ink: np.ndarray) -> np.ndarray:
    """Broaden thin strokes. Bold ones stay, since thinning them breaks their finer parts."""
    growth = (PEN * ZOOM - pen_width(ink)) / 2
    radius = round(growth)
    if radius < 1:
        return ink
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return ndimage.maximum_filter(np.pad(ink, radius), footprint=np.hypot(x, y) <= growth + 0.3)


def _centred(large: np.ndarray) -> np.ndarray:
    """Shrink to 28×28, with the centre of mass on pixel (14, 14)."""
    top, left = np.rint((SIDE / 2 + 0.5) * ZOOM - 0.5 - _centre(large)).astype(int)
    page = Image.new("F", (SIDE * ZOOM, SIDE * ZOOM))
    page.paste(Image.fromarray(large), (left, top))
    pixels = np.asarray(page.reduce(ZOOM))
    return np.rint(pixels * (255 / pixels.max())).astype(np.uint8)


def _centre(ink: np.ndarray) -> np.ndarray:
    rows, columns = ink.sum(axis=1), ink.sum(axis=0)
    return np.array([mass @ np.arange(len(mass)) / mass.sum() for mass in (rows, columns)])


def _resized(ink: np.ndarray, width: float, height: float) -> np.ndarray:
    size = max(1, round(width)), max(1, round(height))
    return np.asarray(Image.fromarray(ink).resize(size, Image.Resampling.BICUBIC))
