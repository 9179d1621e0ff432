"""The geometry and the chance that every part of a synthetic page is made from.

Points are complex numbers here: column + row × 1j, with 0 in the middle of the page.
"""

import numpy as np
from PIL import Image
from scipy import ndimage

from tools.ink_finder.glyphs import FIELD, SPAN, Glyph


class Canvas:
    def __init__(self, size: tuple[int, int], random: np.random.Generator) -> None:
        self.width, self.height = self.size = size
        self.side = float(np.sqrt(self.width * self.height))
        self.random = random
        x, y = (np.arange(n, dtype=np.float32) - (n - 1) / 2 for n in size)
        self.points = x + 1j * y[:, None]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.random.random()

    def scale(self, low: float, high: float) -> float:
        """A number whose logarithm is uniform."""
        return low * (high / low) ** self.random.random()

    def normal(self, spread: float) -> float:
        return spread * self.random.standard_normal()

    def tint(self, spread: float) -> np.ndarray:
        return 1 + spread * self.random.standard_normal(3, np.float32)

    def anywhere(self) -> complex:
        return complex(self.width * self.between(-0.5, 0.5), self.height * self.between(-0.5, 0.5))

    def direction(self) -> complex:
        """Mostly near one of the four directions of the page."""
        quarters = int(self.between(0, 4)) + self.normal(0.08 if self.chance(0.7) else 1)
        return 1j**quarters

    def empty(self) -> np.ndarray:
        return np.zeros(self.points.shape, np.float32)

    def noise(self, grain: float, stretch: float = 1) -> np.ndarray:
        """Smooth noise with a spread of about 1, in patches of `grain` pixels."""
        shape = 2 + int(self.height / grain), 2 + int(self.width / grain / stretch)
        coarse = Image.fromarray(self.random.standard_normal(shape, np.float32))
        return np.asarray(coarse.resize(self.size, Image.Resampling.BICUBIC))

    def distance_to(
        self, glyph: Glyph, centre: complex, across: complex, down: complex
    ) -> np.ndarray:
        """Each pixel's distance from `glyph`, whose axes are laid along `across` and `down`."""
        inverse = SPAN * np.linalg.inv([[across.imag, down.imag], [across.real, down.real]])[::-1]
        corner = self.points[0, 0] - centre
        offset = (FIELD - 1) / 2 + inverse @ [corner.imag, corner.real]
        field = ndimage.affine_transform(
            glyph.distance, inverse, offset, self.points.shape, order=1, cval=10 * FIELD
        )
        return field * ((abs(across) + abs(down)) / 2 / SPAN)


def stroke(distance: np.ndarray, width: float | np.ndarray) -> np.ndarray:
    """How much of each pixel a line covers, given the pixel's distance from its middle."""
    return np.clip(np.minimum(width / 2 + 0.5 - np.abs(distance), width), 0, 1)


def outside(points: np.ndarray, half: complex) -> np.ndarray:
    """How far each point lies outside a rectangle about 0; negative within."""
    return np.maximum(np.abs(points.real) - half.real, np.abs(points.imag) - half.imag)
