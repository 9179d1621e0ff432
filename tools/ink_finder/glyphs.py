"""Shapes to write on synthetic pages. Each is a distance field, so any pen can draw it."""

import re
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

import digit_keras
from digit_keras.data.photos.masks import skeletons
from digit_keras.data.styles import STYLES, pen_paths

FIELD, SPAN = 112, 72
"""The side of a field, and about that of the shape in its middle."""
_FONTS = "DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif", "DejaVuSerif-Italic", "STIXGeneralBol"
_BAR = "50 59"


class Glyph(NamedTuple):
    distance: np.ndarray
    """From the middle of the nearest stroke; or, if `solid`, from its edge and negative inside."""
    points: np.ndarray
    """A sample of the strokes, as complex numbers about the field's centre."""
    solid: bool


def make_glyphs(count: int, random: np.random.Generator) -> list[Glyph]:
    """MNIST's training digits, spline-drawn digits, printed digits, and scribbles."""
    with np.load(Path(digit_keras.__file__).parent / "data" / "mnist.npz") as mnist:
        digits = random.choice(mnist["x_train"], count // 2, replace=False)
    large = np.array([_enlarged(digit) for digit in digits])
    solid = [*large[: count // 8], *(_printed(random) for _ in range(count // 30))]
    lines = list(skeletons(large[count // 8 :]))
    # Digits with level and upright strokes are the hardest to tell from ruling, so they are more.
    for digit in random.choice([*range(10), 1, 2, 4, 4, 7], count // 2):
        style = _BAR if digit == 1 and random.random() < 0.25 else random.choice(STYLES[digit])
        if random.random() < 0.1:  # in straight lines, as with a mouse
            style = re.sub(r"(?<=\d )(\d\d) ", r"\1, \1 ", style)
        path = pen_paths(style, 1, random, care=min(1, random.uniform(-0.3, 1.4)))[0]
        if random.random() < 0.1:  # so that letters and other scripts count as ink too
            path = path.conj() * 1j ** random.integers(4)
        lines.append(_traced(path))
    return [_glyph(mask, solid=True) for mask in solid] + [_glyph(mask) for mask in lines]


def _glyph(mask: np.ndarray, solid: bool = False) -> Glyph:
    distance = ndimage.distance_transform_edt(~mask)
    if solid:
        distance -= ndimage.distance_transform_edt(mask)
    rows, columns = np.nonzero(mask)
    points = (columns + 1j * rows - (FIELD - 1) / 2 * (1 + 1j))[:: 1 + len(rows) // 200]
    return Glyph(distance.astype(np.float32), points, solid)


def _enlarged(digit: np.ndarray) -> np.ndarray:
    large = np.asarray(Image.fromarray(digit).resize((FIELD, FIELD), Image.Resampling.BICUBIC))
    return ndimage.gaussian_filter(large, 1.5) > 100


def _printed(random: np.random.Generator) -> np.ndarray:
    path = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{random.choice(_FONTS)}.ttf")
    sheet = Image.new("1", (FIELD, FIELD))
    font = ImageFont.truetype(path, 96)
    ImageDraw.Draw(sheet).text((FIELD / 2, FIELD / 2), str(random.integers(10)), 1, font, "mm")
    return np.asarray(sheet)


def _traced(path: np.ndarray) -> np.ndarray:
    points = SPAN * path + FIELD / 2 * (1 + 1j)
    steps = np.abs(np.diff(points))
    sheet = Image.new("1", (FIELD, FIELD))
    for stroke in np.split(points, 1 + np.flatnonzero(steps > 2.2 * np.median(steps))):
        ImageDraw.Draw(sheet).line([(point.real, point.imag) for point in stroke], 1)
    return np.asarray(sheet)
