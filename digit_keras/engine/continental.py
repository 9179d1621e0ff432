"""Digits to train on, with the strokes that much of the world adds and MNIST's writers don't.

MNIST was written in the United States. Elsewhere a 1 has an upstroke and perhaps a foot, a 7 is
crossed, and a 9 curls to the left; a model that has never seen these reads them as 7, 4 and 3.
Points are complex numbers here: column + row × 1j.
"""

import numpy as np

from digit_keras.data.pictures import SIDE
from digit_keras.data.styles import styled_digits

SHARE = 0.15
"""How many of the 1s, 7s and 9s get a copy."""
DRAWN_SHARE = 0.008
"""How many of each digit are drawn anew, as a share of all the pictures."""

_AXIS = np.arange(SIDE, dtype=np.float32)
# Compared with one number for each picture, these give a mask of shape (28, 28, n).
_ROWS, _COLUMNS = _AXIS[:, None, None], _AXIS[None, :, None]


def continental_digits(
    pixels: np.ndarray, digits: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """More pictures to train on, and their digits: restyled copies, and newly drawn ones."""
    copies, originals = continental_copies(pixels, digits, seed)
    random = np.random.default_rng([seed, 1])
    drawn = [styled_digits(digit, round(DRAWN_SHARE * len(digits)), random) for digit in range(10)]
    labels = np.repeat(np.arange(10, dtype=digits.dtype), [len(each) for each in drawn])
    return np.concatenate([copies, *drawn]), np.concatenate([digits[originals], labels])


def continental_copies(
    pixels: np.ndarray, digits: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Restyled copies of some 1s, 7s and 9s, and the row of `pixels` that each was made from."""
    random = np.random.default_rng(seed)
    copies, originals = [], []
    for digit, restyle in ((1, _flag_ones), (7, _cross_sevens), (9, _curl_nines)):
        rows = np.flatnonzero(digits == digit)
        rows = random.choice(rows, round(SHARE * len(rows)), replace=False)
        sheet = _Sheet(pixels[rows], random)
        restyle(sheet)
        copies.append(sheet.centred())
        originals.append(rows)
    return np.concatenate(copies), np.concatenate(originals)


def _flag_ones(sheet: "_Sheet") -> None:
    top, bottom = sheet.stem_at(0.05), sheet.stem_at(0.95)
    # The upstroke stays steep even on a leaning 1, which would otherwise turn into a 7.
    angle = np.minimum(np.angle(bottom - top) + sheet.between(0.4, 0.9), 2.55)
    flag = sheet.between(6, 15) * np.exp(1j * angle)
    sheet.draw(top, top + flag * (0.5 + 1j * sheet.between(-0.12, 0.05)), top + flag)
    foot = np.exp(1j * sheet.between(-0.2, 0.15))
    left, right = bottom - foot * sheet.between(3, 10), bottom + foot * sheet.between(3, 9)
    sheet.draw(left, bottom, right, only=sheet.chance(0.4))


def _cross_sevens(sheet: "_Sheet") -> None:
    corner, shoulder, waist = (
        sheet.top_left(),
        sheet.stem_at(0.1),
        sheet.stem_at(sheet.between(0.5, 0.7)),
    )
    # Half of them trade their straight top for a wave that starts with an upstroke.
    wavy = sheet.chance(0.5)
    sheet.erase(wavy & (waist.imag > _ROWS) & (sheet.stem_at(0.3).real - 2 > _COLUMNS))
    crest = corner.real + sheet.between(0, 5) + 1j * (shoulder.imag + sheet.between(-1, 2))
    sag = (crest + shoulder) / 2 + 1j * sheet.between(3, 13)
    sheet.draw(crest, sag, shoulder, only=wavy)
    serif = sheet.between(2, 9) * np.exp(1j * sheet.between(1.7, 2.4))
    sheet.draw(crest, crest + serif / 2, crest + serif, only=wavy)
    bar = np.exp(1j * sheet.between(-0.25, 0.1))
    sheet.draw(waist - bar * sheet.between(3, 8), waist, waist + bar * sheet.between(3, 7))


def _curl_nines(sheet: "_Sheet") -> None:
    neck, floor = sheet.stem_at(sheet.between(0.62, 0.72)), 1j * sheet.bottom
    sheet.erase(neck.imag < _ROWS)
    neck = sheet.flatten(neck, sheet.between(0.6, 1))
    heel = neck.real + sheet.between(-5, 1) + floor
    sheet.draw(neck, heel.real + sheet.between(2, 7) + floor - 1j * sheet.between(0, 3), heel)
    toe = heel - sheet.between(4, 11) - 1j * sheet.between(0, 5)
    sheet.draw(heel, toe.real + 1 + floor, toe)


class _Sheet:
    """Many pictures of one digit, drawn on all at once."""

    def __init__(self, pixels: np.ndarray, random: np.random.Generator) -> None:
        self.ink = pixels.astype(np.float32)
        self.random = random
        self.each = np.arange(len(pixels))
        inked = pixels.max(axis=2) > 127
        self.top, self.bottom = inked.argmax(axis=1), SIDE - 1 - inked[:, ::-1].argmax(axis=1)
        # Low down, each of these digits is a single stroke, so a row's ink is the pen's width.
        self.pen = np.clip(self.ink[self.each, self.bottom - 3].sum(axis=1) / 255, 1.5, 3.5)

    def between(self, low: float, high: float) -> np.ndarray:
        return self.random.uniform(low, high, len(self.ink))

    def chance(self, probability: float) -> np.ndarray:
        return self.between(0, 1) < probability

    def stem_at(self, depth: float | np.ndarray) -> np.ndarray:
        """The middle of the rightmost stroke, `depth` of the way down the digit."""
        rows = np.rint(self.top + depth * (self.bottom - self.top)).astype(int)
        lines = self.ink[self.each, rows]
        right = SIDE - 1 - (lines >= lines.max(axis=1, keepdims=True) / 2)[:, ::-1].argmax(axis=1)
        return right + 0.5 - self.pen / 2 + 1j * rows

    def top_left(self) -> np.ndarray:
        """The left end of the digit's upper part."""
        upper = (self.ink > 127) & (_AXIS[:, None] < self.top[:, None, None] + 7)
        columns = upper.any(axis=1).argmax(axis=1)
        return columns + 0.5 + 1j * (upper[self.each, :, columns].argmax(axis=1) + 0.5)

    def erase(self, mask: np.ndarray) -> None:
        self.ink *= ~np.moveaxis(mask, -1, 0)

    def flatten(self, point: np.ndarray, factor: np.ndarray) -> np.ndarray:
        """Squeeze each picture towards its top, and say where `point` went."""
        moved = self.top[:, None] + factor[:, None] * (_AXIS - self.top[:, None])
        weights = np.maximum(0, 1 - np.abs(_AXIS[:, None] - moved[:, None, :]))
        self.ink = np.minimum(weights.astype(np.float32) @ self.ink, 255)
        return point.real + 1j * (self.top + factor * (point.imag - self.top))

    def draw(
        self,
        start: np.ndarray,
        control: np.ndarray,
        end: np.ndarray,
        only: np.ndarray | bool = True,
    ) -> None:
        """Add a Bézier curve to each picture, as a row of round dabs of its own pen."""
        t = np.linspace(0, 1, 12)[:, None]
        dabs = ((1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end).T
        dabs = dabs.astype(np.complex64)[:, :, None]
        radius = 0.45 * self.pen[:, None, None]
        across, down = (
            np.exp(-(((_AXIS - at) / radius) ** 2).clip(max=20)) for at in (dabs.real, dabs.imag)
        )
        spacing = np.abs(np.gradient(dabs, axis=1)) / radius * np.reshape(only, (-1, 1, 1))
        stroke = (down * spacing).transpose(0, 2, 1) @ across
        self.ink = np.maximum(self.ink, np.clip(255 * stroke - 40, 0, 255))

    def centred(self) -> np.ndarray:
        """The pictures as uint8, moved back to have their mass in the middle."""
        mass = self.ink.sum(axis=(1, 2)) + 1
        rows, columns = (
            np.rint(_AXIS + (self.ink.sum(axis) @ _AXIS / mass)[:, None] - 14).astype(int) + SIDE
            for axis in (2, 1)
        )
        padded = np.pad(self.ink.astype(np.uint8), ((0, 0), (SIDE, SIDE), (SIDE, SIDE)))
        return padded[self.each[:, None, None], rows[:, :, None], columns[:, None, :]]
