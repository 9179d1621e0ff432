"""What lies under composed writing: security patterns, grain and ruling, as shares of full ink."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from digit_keras.numbers.lines import HEIGHT

_SHEETS, _SHEET_HEIGHT = 300, 2 * HEIGHT


class Papers:
    """Sheets of patterned paper, from which lines' backgrounds are cut."""

    def __init__(self, width: int, seed: int) -> None:
        random = np.random.default_rng(seed)
        sheets = np.array([_sheet(width + HEIGHT, random) for _ in range(_SHEETS)], np.float32)
        self._cuts = sliding_window_view(sheets, (HEIGHT, width), axis=(1, 2))

    def cut(self, count: int, random: np.random.Generator, most: float = 1) -> np.ndarray:
        """Backgrounds of shape (count, HEIGHT, width), about 0. Some are blank."""
        cuts = self._cuts[tuple(random.integers(size, size=count) for size in self._cuts.shape[:3])]
        strengths = 0.14 * most * random.random(count) ** 1.3 * (random.random(count) < 0.85)
        return cuts * strengths.astype(np.float32)[:, None, None]


def _sheet(width: int, random: np.random.Generator) -> np.ndarray:
    """A pattern with a median of 0 and a spread of 1."""
    y, x = np.mgrid[:_SHEET_HEIGHT, :width].astype(np.float32)

    def noise(grain: float) -> np.ndarray:
        rough = ndimage.gaussian_filter(random.standard_normal(x.shape, np.float32), grain)
        return rough / rough.std()

    def waves(period: float, angle: float, curl: float) -> np.ndarray:
        phase = x * np.sin(angle) + y * np.cos(angle)
        for _ in range(2):
            across, down = random.normal(0, 0.06, 2)
            phase += curl * random.random() * np.sin(across * x + down * y + random.uniform(0, 7))
        distance = np.abs(phase % period - period / 2)
        return np.exp(-((distance / random.uniform(0.5, 1.1)) ** 2))

    kind, period = random.random(), random.uniform(2.2, 9)
    if kind < 0.5:  # the wavy lines of a cheque
        angles = random.normal(0, 0.6, random.integers(1, 3))
        pattern = sum(waves(period, angle, random.uniform(0, 14)) for angle in angles)
    elif kind < 0.6:  # a screen of dots
        pattern = random.choice([-1, 1]) * waves(period, 0, 0) * waves(period, np.pi / 2, 0)
    elif kind < 0.75:  # squared paper
        period, turn = random.uniform(9, 45), random.normal(0, 0.04)
        pattern = np.maximum(waves(period, turn, 0), waves(period, turn + np.pi / 2, 0))
    else:
        pattern = noise(random.uniform(0.3, 2))
    pattern = pattern / np.std(pattern) * (1 + 0.25 * noise(8))
    pattern += random.uniform(0, 0.6) * noise(0.5) + random.uniform(0, 0.6) * noise(7)
    return (pattern - np.median(pattern)) / pattern.std()


def ruling(rows: np.ndarray, width: int, random: np.random.Generator) -> np.ndarray:
    """For each of `rows`, a picture with a nearly level line through about that row."""
    slope, pen, ink = (
        random.uniform(low, high, (len(rows), 1, 1)).astype(np.float32)
        for low, high in ((-0.02, 0.02), (0.8, 1.8), (0.15, 1))
    )
    y, x = np.ogrid[:HEIGHT, -width // 2 : width // 2]
    middle = rows.astype(np.float32)[:, None, None] + slope * x.astype(np.float32)
    return ink * np.maximum(0, 1 - np.abs(y.astype(np.float32) - middle) / pen)
