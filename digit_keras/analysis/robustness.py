"""Accuracy on pictures that are turned, moved, speckled, or drawn with another pen."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

Predict = Callable[[np.ndarray], ArrayLike]
"""From pixels of shape (n, 28, 28), 0 to 255, to probabilities of shape (n, classes)."""

_DIRECTIONS = ((0, 1), (1, 0), (0, -1), (-1, 0))


def rotate(pixels: np.ndarray, degrees: float) -> np.ndarray:
    """Turn the pictures about their centres, to the left and to the right by turns."""
    turned = np.empty_like(pixels)
    turned[0::2] = _rotate_by(pixels[0::2], np.radians(degrees))
    turned[1::2] = _rotate_by(pixels[1::2], np.radians(-degrees))
    return turned


def _rotate_by(pixels: np.ndarray, angle: float) -> np.ndarray:
    # One bilinear look-up serves the whole stack; SciPy's rotate loops over the pictures.
    side = pixels.shape[1]
    centre = (side - 1) / 2
    y, x = np.indices((side, side)) - centre
    cos, sin = np.cos(angle), np.sin(angle)
    source = np.clip([cos * y + sin * x + centre, cos * x - sin * y + centre], -1, side) + 1
    top, left = source.astype(int)
    down, right = (source % 1).astype(np.float32)
    padded = np.pad(pixels, ((0, 0), (1, 2), (1, 2)))
    upper = padded[:, top, left] * (1 - right) + padded[:, top, left + 1] * right
    lower = padded[:, top + 1, left] * (1 - right) + padded[:, top + 1, left + 1] * right
    return upper * (1 - down) + lower * down


def _translate(pixels: np.ndarray, down: int, right: int) -> np.ndarray:
    side, margin = pixels.shape[1], abs(down) + abs(right)
    padded = np.pad(pixels, ((0, 0), (margin, margin), (margin, margin)))
    return padded[:, margin - down :, margin - right :][:, :side, :side]


def shift(pixels: np.ndarray, distance: float) -> np.ndarray:
    """Move the pictures by whole pixels: right, down, left and up by turns."""
    moved = np.empty_like(pixels)
    for turn, direction in enumerate(_DIRECTIONS):
        moved[turn::4] = _translate(pixels[turn::4], *(int(distance) * way for way in direction))
    return moved


def add_noise(pixels: np.ndarray, percent: float) -> np.ndarray:
    """Add Gaussian noise whose deviation is `percent` of full ink."""
    noise = np.random.default_rng(0).standard_normal(pixels.shape, np.float32)
    return np.clip(pixels + 2.55 * percent * noise, 0, 255)


def change_stroke_width(pixels: np.ndarray, change: float) -> np.ndarray:
    """Make strokes `change` pixels wider, or narrower if it is negative."""
    extreme = np.maximum if change > 0 else np.minimum
    # A full pass moves both edges of a stroke by one pixel.
    passes = abs(change) / 2
    while passes > 0:
        spread = extreme.reduce([pixels, *(_translate(pixels, *way) for way in _DIRECTIONS)])
        pixels = pixels + min(passes, 1) * (spread - pixels)
        passes -= 1
    return pixels


DISTORTIONS = {
    "rotation": (rotate, "{:g}°", (10, 20, 30, 45)),
    "shift": (shift, "{:g} px", (1, 2, 3, 4)),
    "noise": (add_noise, "{:g}%", (10, 20, 30, 50)),
    "thicker": (change_stroke_width, "{:+g} px", (1, 2, 3, 4)),
    "thinner": (change_stroke_width, "{:+g} px", (-0.5, -1, -1.5, -2)),
}


def distorted(pixels: ArrayLike) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each distortion's name, amount and pictures. The first amount of each is "none"."""
    pixels = np.asarray(pixels, np.float32)
    pixels = pixels.reshape(pixels.shape[:3])
    for name, (distort, unit, amounts) in DISTORTIONS.items():
        yield name, "none", pixels
        for amount in amounts:
            yield name, unit.format(amount), distort(pixels, amount)


def robustness(predict: Predict, pixels: ArrayLike, labels: ArrayLike) -> pd.DataFrame:
    """The `accuracy` for each `distortion` and `amount`. `labels` are column numbers."""

    def accuracy(pictures: np.ndarray) -> float:
        return float(np.mean(np.argmax(predict(pictures), axis=1) == np.asarray(labels)))

    rows: list[tuple[str, str, float]] = []
    for name, amount, pictures in distorted(pixels):
        measured = bool(rows) and amount == "none"
        rows.append((name, amount, rows[0][2] if measured else accuracy(pictures)))
    return pd.DataFrame(rows, columns=["distortion", "amount", "accuracy"])
