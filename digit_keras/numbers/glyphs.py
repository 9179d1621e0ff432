"""The shapes that lines are composed of. Each is a pen's track, so that any pen can redraw it.

Points are complex numbers here: column + row × 1j.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from digit_keras.data.photos.masks import skeletons
from digit_keras.data.pictures import SIDE
from digit_keras.data.styles import STYLES, pen_paths

POINTS = 80
SIGN = 10
"""In place of a digit: a currency's sign, which is drawn but not read."""
GIVEN, DRAWN, PRINTED = range(3)

_DRAWN_PER_STYLE = 150
_FONTS = (
    *("DejaVuSans", "DejaVuSansMono", "DejaVuSerif", "DejaVuSerif-Italic"),
    *("STIXGeneral", "STIXGeneralItalic", "cmr10", "cmss10", "cmtt10"),
)
# What digits turn into when a whole number is written quickly, in the notation of `STYLES`.
_HURRIED = {
    0: ["30 14 28 59 87 83 60", "70 31 15 28 59 86 72 41 31", "71 41 14 28 68 84 61 32 44 82"],
    1: [
        "50 59",
        "50 59",
        "70 29",
        "09 50, 50 89",
        "06 33 50, 50 58 79",
        "22 50, 50 49",
        "23 60, 60 39",
        "13 42 60, 60 59",
        "30 69",
    ],
    2: [
        "10 80, 80 19, 19 99",
        "21 50 62 36 18 39 88",
        "40 22 33 61 50, 61 45 18, 18 47 89",
        "12 31 60 63 38 19 17 47 89",
        "30 61 44 17 39 98",
    ],
    3: [
        "20 70, 70 44 76 58 19",
        "11 50 61 43 65 67 39 08",
        "20 61 34 76 49 18",
        "13 40 71 44 87 59",
    ],
    4: [
        "20 13 25 54 70, 70 66 69",
        "50 25 07, 07 46 75, 75 69",
        "30 14 25 64, 63 69",
        "60 17 37 96, 65 59",
        "10 14 44, 51 79",
        "40 06 36 74, 74 78 99",
        "70 15 35 85, 71 59",
    ],
    5: [
        "80 40 22 44 76 68 39 08",
        "90 51 43 56 48 29 07",
        "90 40, 40 44 57 39 17",
        "91 50, 50 33 66 58 19",
        "31 23 55 67 49 18, 31 90",
        "30 34 56 48 29, 42 91",
        "90 50 45 39, 39 16",
        "81 40 12 44 86 69 18",
        "91 50 33 47 39 16",
    ],
    6: ["70 33 17 39 77 75 45 37", "40 15 18 49 87 75 36", "60 24 17 39 68 66 47 28 97"],
    7: [
        "10 80, 80 39",
        "12 20, 20 80, 80 49",
        "11 41 70, 70 54 49, 15 94",
        "20 70, 70 49, 49 25, 25 95",
        "01 31 60, 60 59, 25 95",
        "21 60, 60 49, 06 96",
        "12 40 61 55 49, 16 86",
        "11 50 72 56 49, 07 46 97",
        "10 60, 60 44 49, 14 94",
        "21 50 62 45 39, 39 27 16, 16 96",
    ],
    8: [
        "70 31 23 56 58 29 17 44 90",
        "20 18, 20 60 72 44 76 68 29",
        "61 30 12 45 67 49 27 53 81",
        "50 22 44 72 50, 44 16 39 77 44",
        "80 41 33 66 59 28 36 72",
        "19 21, 21 60 72 44 87 59 18",
        "11 27 59 87 54 34 72 50 11",
    ],
    9: [
        "71 40 12 24 53 71, 71 69",
        "70 31 13 34 72, 72 49",
        "60 21 23 53 71 60, 42 39",
        "80 41 23 44 71, 71 55 39",
        "61 30 12 33 61, 61 66 79",
        "70 30 12 34 62, 62 77 59 28",
        "44 73 71 40 12 24 37 29",
        "44 73 71 40 12 24 56 58 29",
        "34 74 82 60 31 24 36 39",
        "53 72 60 21 23 45 49",
        "54 83 71 30 12 35 57 49 19",
    ],
    SIGN: ["81 41 22 45 77 58 18, 50 49", "91 60 23 26 59 98, 04 64, 06 66"],
}


@dataclass(frozen=True, eq=False)
class Glyphs:
    """Upright tracks with a height of 1, each about 0."""

    points: np.ndarray
    """Shape (n, POINTS)."""
    lengths: np.ndarray
    """How far the pen travels in each."""
    widths: list[float]
    rows: dict[tuple[int, int], list[int]]
    """The glyphs of each kind and digit."""

    @cached_property
    def digits(self) -> list[str]:
        """Those that there is a glyph for, which a few held-out pictures may not all have."""
        return sorted({str(digit) for _, digit in self.rows if digit != SIGN})

    @classmethod
    def of(cls, pixels: np.ndarray, digits: np.ndarray, seed: int, *, more_styles: bool) -> Self:
        """The tracks of 28×28 digits and, with `more_styles`, of drawn and printed ones."""
        random = np.random.default_rng(seed)
        chosen = np.flatnonzero(pixels.any(axis=(1, 2)))
        parts = [(GIVEN, digits[chosen], *_traced(pixels[chosen]))]
        if more_styles:
            parts.append((PRINTED, np.tile(np.arange(SIGN + 1), len(_FONTS)), *_traced(_printed())))
            parts += [
                (DRAWN, np.full(_DRAWN_PER_STYLE, digit), *_drawn(style, random))
                for digit, styles in _HURRIED.items()
                for style in (*STYLES.get(digit, ()), *styles)
            ]
        rows: dict[tuple[int, int], list[int]] = {}
        for row, key in enumerate((kind, d) for kind, own, *_ in parts for d in own.tolist()):
            rows.setdefault(key, []).append(row)
        points, lengths = (np.concatenate([part[place] for part in parts]) for place in (2, 3))
        x, y = points.real, points.imag
        y = y - (y.max(axis=1, keepdims=True) + y.min(axis=1, keepdims=True)) / 2
        # A line has one slant, so most of each glyph's own is taken out.
        x = (
            x
            - 0.7 * y * (np.mean(_centred(x) * y, 1) / (y.var(axis=1) + 1e-6)).clip(-1, 1)[:, None]
        )
        x = x - (x.max(axis=1, keepdims=True) + x.min(axis=1, keepdims=True)) / 2
        heights = np.maximum(np.ptp(y, axis=1), 0.6 * np.ptp(x, axis=1)) + 1e-6
        points = ((x + 1j * y) / heights[:, None]).astype(np.complex64)
        return cls(points, lengths / heights, np.ptp(points.real, axis=1).tolist(), rows)


def _centred(values: np.ndarray) -> np.ndarray:
    return values - values.mean(axis=1, keepdims=True)


def _traced(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points along the middle of each picture's strokes, and the strokes' length."""
    fine = 2 * SIDE
    eye = Image.fromarray(np.eye(SIDE, dtype=np.float32))
    enlarge = np.asarray(eye.resize((SIDE, fine), Image.Resampling.BICUBIC))
    masks = []
    for block in np.array_split(pixels, 1 + len(pixels) // 200):
        # Against the darkest ink nearby, so that faint strokes stay whole and small loops open.
        nearby = np.maximum(
            ndimage.maximum_filter(block, (1, 3, 3)), 0.3 * block.max((1, 2), keepdims=True)
        )
        masks.append(
            skeletons(enlarge @ (block - 0.62 * nearby).astype(np.float32) @ enlarge.T > 0)
        )
    pictures, rows, columns = np.nonzero(np.concatenate(masks))
    counts = np.bincount(pictures, minlength=len(pixels))
    evenly = (counts.cumsum() - counts)[:, None] + np.arange(POINTS) * counts[:, None] // POINTS
    return (columns + 1j * rows)[np.minimum(evenly, len(rows) - 1)], 1.15 * counts


def _drawn(style: str, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    paths = pen_paths(style, _DRAWN_PER_STYLE, random, care=-0.2, dabs=POINTS)
    return paths, POINTS * np.median(np.abs(np.diff(paths)), axis=1)


def _printed() -> np.ndarray:
    pictures = []
    for name in _FONTS:
        font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf", f"{name}.ttf"), 108)
        for character in "0123456789$":
            sheet = Image.new("L", (4 * SIDE, 4 * SIDE))
            ImageDraw.Draw(sheet).text((2 * SIDE,) * 2, character, 255, font, "mm", stroke_width=2)
            pictures.append(np.asarray(sheet.reduce(4)))
    return np.array(pictures)
