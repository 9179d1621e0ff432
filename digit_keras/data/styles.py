"""Digits drawn as splines, in the ways that schools outside the United States teach them.

Points are complex numbers here: column + row × 1j.
"""

from functools import cache

import numpy as np

from digit_keras.data.pictures import SIDE

# A point is its column and its row, each from 0 to 9. A smooth stroke runs through the points up
# to the next comma, and two strokes that share a point make a corner there.
STYLES = {
    0: [
        "50 21 15 28 49 77 84 71 40",
        "60 22 15 28 49 77 84 71 50 12",
        "41 14 17 49 77 83 60 31 33",
    ],
    1: [
        "14 60, 60 69",
        "16 60, 60 69",
        "05 33 60, 60 69",
        "23 60, 60 59",
        "08 50, 50 69",
        "17 45 61, 60 65 79",
        "15 60, 60 59, 39 79",
        "34 60, 60 69",
        "33 60, 60 48, 29 87",
        "34 24, 24 50, 50 59",
        "24 43 60, 60 49, 19 48 88",
        "23 50, 50 59, 19 99",
        "32 50, 50 59, 29 89",
        "05 50, 50 59, 19 99",
        "23 50, 50 49, 29 98",
    ],
    2: [
        "12 40 71 73 46 09, 09 48 99",
        "11 50 72 19, 19 99",
        "12 40 71 74 47 19 08 27 58 89 98",
        "34 12 40 71 74 47 19, 19 48 99",
        "11 40 72 55 28, 28 59 88",
        "23 21 40 61 54 28 09 07 38 99",
    ],
    3: [
        "11 40 71 62 34, 34 75 87 59 18",
        "10 80, 80 34, 34 75 87 59 18",
        "21 50 71 53 24, 24 65 77 58 29",
        "23 21 50 72 44, 44 76 68 39 17 26",
    ],
    4: [
        "60 06, 06 96, 60 69",
        "40 06, 06 96, 73 69",
        "20 14 25 74, 70 69",
        "40 06, 06 45 75, 71 79",
        "50 17, 17 97, 65 69",
        "10 05, 05 85, 80 89",
        "50 14 16 46 85, 73 59",
        "30 16, 16 75, 74 69",
        "40 15 26 65 82 71 63 59",
    ],
    5: [
        "20 14, 14 53 86 68 39 08, 20 90",
        "30 24, 24 54 76 58 19, 31 90",
        "80 20, 20 23 65 87 59 19",
        "21 14, 14 64 87 59 28, 40 90",
        "20 15, 15 44 76 68 49, 20 80",
        "20 16, 16 44 85 88 59 28, 20 80",
        "30 14, 14 54 86 68 29 07, 10 90",
        "20 15, 15 44 75 87 59 38 47, 20 80",
        "20 07, 07 35 65 87 79 49, 20 80",
    ],
    6: [
        "70 32 16 28 59 87 65 36 17",
        "60 23 17 49 77 65 26",
        "50 24 28 59 87 65 47 59",
        "81 50 22 16 39 78 85 54 26 08",
    ],
    7: [
        "10 80, 80 49, 25 85",
        "12 10, 10 80, 80 49, 25 85",
        "03 20, 20 41 80, 80 49, 25 85",
        "11 70, 70 69, 35 95",
        "13 20, 20 70, 70 69, 45 85",
        "20 31 70, 70 49, 36 75",
        "30 12 33 71, 71 65 49, 37 76",
        "00 70, 70 64 59, 14 94",
        "05 20, 20 34 70, 70 59, 26 96",
    ],
    8: [
        "71 40 11 23 66 78 49 18 26 63 81",
        "60 30 22 55 68 49 28 45 80",
        "20 43 67 49 17 44 71 50 21",
        "44 22 40 72 44 17 49 77 44",
        "50 31 44 77 59 28 45 61 40",
    ],
    9: [
        "71 40 12 24 53 71, 71 75 68 39 08",
        "70 31 13 35 63 71, 71 76 59 18",
        "81 50 22 34 63 81, 81 75 58 19",
        "60 21 13 35 73, 71 76 59 28",
        "71 40 12 34 72, 72 77 59 29 17",
        "60 30 12 33 61, 61 64 87 59 08",
        "71 40 21 33 62, 62 85 78 49 17",
    ],
}
_CARE = -0.1


def pen_paths(
    style: str, count: int, random: np.random.Generator, care: float, dabs: int = 64
) -> np.ndarray:
    """`count` ways to write `style`, as `dabs` points each, about 0 and with a longer side of 1.

    With a `care` of 1 they keep exactly to the style, with 0 they vary as one hand does, and below
    that they are sloppy.
    """

    def slips(spread: float, columns: int = 1) -> np.ndarray:
        return random.normal(0, spread * (1 - care), (count, columns))

    points, spline = _spline(style, dabs)
    paths = (points + slips(0.04, len(points)) + 1j * slips(0.04, len(points))) @ spline.T
    x, y = paths.real, paths.imag
    width, slant = np.maximum(0.75 + slips(0.16), 0.4), 0.12 * (1 - care) + slips(0.16)
    x = x * width * (1 + slips(0.25) * y) - slant * y + slips(0.15) * y**2
    y = y + slips(0.12) * x + slips(0.22) * y**2
    x, y = (z - (z.max(axis=1, keepdims=True) + z.min(axis=1, keepdims=True)) / 2 for z in (x, y))
    return (x + 1j * y) / (2 * np.maximum(x, y).max(axis=1, keepdims=True))


def styled_digits(digit: int, count: int, random: np.random.Generator) -> np.ndarray:
    """About `count` pictures of `digit` in MNIST's form, in each of its styles alike."""
    each = round(count / len(STYLES[digit]))
    paths = np.concatenate([pen_paths(style, each, random, _CARE) for style in STYLES[digit]])
    paths *= np.exp(1j * random.normal(0, 0.12, (len(paths), 1)))  # a camera is held askew
    pen = random.uniform(0.8, 1.4, (len(paths), 1, 1)).astype(np.float32)
    dabs = (paths - paths.mean(axis=1, keepdims=True)).astype(np.complex64)[:, :, None]
    dabs = dabs * (20 - 2 * pen) + SIDE / 2 * (1 + 1j)
    axis = np.arange(SIDE, dtype=np.float32)
    across, down = (
        np.exp(-(((axis - at) / pen) ** 2).clip(max=20)) for at in (dabs.real, dabs.imag)
    )
    spacing = np.median(np.abs(np.diff(dabs, axis=1)), axis=1, keepdims=True) / pen
    return np.clip(255 * spacing * (down.transpose(0, 2, 1) @ across) - 40, 0, 255).astype(np.uint8)


@cache
def _spline(style: str, dabs: int) -> tuple[np.ndarray, np.ndarray]:
    """A style's distinct points, and the matrix that takes them to evenly spaced dabs."""
    names = sorted(set(style.replace(",", "").split()))
    points = np.array([complex(int(x), int(y)) for x, y in map(tuple, names)]) / 9 - (0.5 + 0.5j)
    t = np.linspace(0, 1, 200)[:, None] ** np.arange(4)
    catmull_rom = t @ [[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]] / 2
    pieces = []
    for stroke in style.split(","):
        knots = np.eye(len(names))[[names.index(name) for name in stroke.split()]]
        knots = np.concatenate([knots[:1], knots, knots[-1:]])
        pieces += [catmull_rom @ knots[start : start + 4] for start in range(len(knots) - 3)]
    fine = np.array(pieces)
    travelled = np.abs(np.gradient(fine @ points, axis=1)).cumsum()
    rows = np.searchsorted(travelled, np.linspace(0, travelled[-1], dabs))
    return points, fine.reshape(-1, len(names))[rows]
