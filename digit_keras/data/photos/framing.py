"""Bringing a picture to MNIST's form: light ink on black, in 20×20, centred by mass in 28×28."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from digit_keras.data.photos.digit_search import find_digit
from digit_keras.data.photos.masks import border, bounds, pen_width, quantiles
from digit_keras.data.pictures import SIDE

BOX = 20
PEN = 2.1
"""Thin strokes are broadened to this many pixels, a little under MNIST's median."""
ASPECT = 0.75
"""The usual width of MNIST's digits, as a share of their height."""
ZOOM = 4
"""A digit is redrawn this much larger than it ends up, so that its edges come out smooth."""
BLANK, SEVERAL = "blank", "several digits"


class Framed(NamedTuple):
    pixels: np.ndarray
    """uint8, 28×28. All zeros if blank; of several digits, the whole writing."""
    note: str
    """Empty, BLANK or SEVERAL."""


def frame(photo: Image.Image, *, dark_ink: bool | None = None) -> Framed:
    """The digit in a grey or RGB picture, as the model takes it."""
    if photo.size == (SIDE, SIDE) and _is_framed(pixels := np.asarray(photo.convert("L"))):
        return Framed(pixels, "")
    ink = find_digit(photo)
    if ink is None:
        return Framed(np.zeros((SIDE, SIDE), np.uint8), BLANK)
    return Framed(redraw(ink), "")


def frame_whole(photo: Image.Image, *, dark_ink: bool | None = None) -> Framed:
    """All the ink of a tight crop, which may show any symbol, in its own proportions."""
    return frame(photo, dark_ink=dark_ink)


def is_on_black(pixels: np.ndarray) -> np.ndarray:
    """Whether a picture, or each of a stack, has the black background of a data set."""
    # Some of Fashion-MNIST's pictures cover most of their border.
    edge = border(pixels)
    return (edge < 24).mean(axis=-1) > np.maximum(0.25, (edge > 224).mean(axis=-1))


def redraw(ink: np.ndarray) -> np.ndarray:
    """`ink`, from 0 to 1, with the pen, proportions, size and place of MNIST's digits."""
    left, top, right, bottom = bounds(ink > 0.4)
    # A little under size, because a broader pen is about to make it larger.
    scale = 0.9 * BOX * ZOOM / max(right - left, bottom - top)
    large = _resized(ink, ink.shape[1] * scale, ink.shape[0] * scale)
    large = _with_mnist_pen(_crisp(large))

    left, top, right, bottom = bounds(large > 0.3 * large.max())
    aspect = (right - left) / (bottom - top)
    aspect = min(aspect, np.sqrt(aspect * ASPECT))  # a wide digit goes half way to the usual
    height = BOX * ZOOM / max(1, aspect)
    return _centred(_resized(large[top:bottom, left:right], aspect * height, height).clip(0, 1))


def _is_framed(pixels: np.ndarray) -> bool:
    """Whether a 28×28 picture is centred as MNIST's are, or fills its frame as other sets' do."""
    if pixels.max() < 192 or not is_on_black(pixels):
        return False
    left, top, right, bottom = bounds(pixels > pixels.min() + 8)
    length = max(right - left, bottom - top)
    return length > 22 or (length > 15 and np.abs(_centre(pixels) - SIDE / 2).max() <= 2)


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
