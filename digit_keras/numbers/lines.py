"""The form of a prepared line: uint8, light ink on black, of one height and of any width."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

HEIGHT = 32
FRAME = 4
"""The network answers once for each so many columns."""
NARROWEST_CHARACTER = 2 * FRAME
"""In training, since CTC needs a blank between two that are alike."""
MARGIN = 6
"""Black columns before and after a line, when the network is given it."""
LONGEST = 60
"""How many times its height a line may be wide."""


def ragged(lines: Sequence[np.ndarray]) -> np.ndarray:
    """Lines of unequal width as an array of arrays, as `Pictures.pixels` holds them."""
    array = np.empty(len(lines), object)
    for row, line in enumerate(lines):
        array[row] = line
    return array


def stacked(lines: Sequence[np.ndarray] | np.ndarray, width: int = 0, start: int = 0) -> np.ndarray:
    """Lines on black, from column `start`: shape (n, HEIGHT, width). By default they just fit."""
    width = width or start + max((line.shape[1] for line in lines), default=0)
    stack = np.zeros((len(lines), HEIGHT, width), np.uint8)
    for canvas, line in zip(stack, lines, strict=True):
        canvas[:, start : start + line.shape[1]] = line
    return stack


def trimmed(line: np.ndarray) -> np.ndarray:
    """A line without the black after it."""
    return line[:, : max(FRAME, 1 + np.flatnonzero(line.any(axis=0)).max(initial=0))]


def stretched(line: np.ndarray, factor: float, rows: tuple[float, float] = (0, 0)) -> np.ndarray:
    """`factor` times as wide, with more `rows` above and below it or, if negative, fewer."""
    size, (above, below) = (max(FRAME, round(factor * line.shape[1])), HEIGHT), rows
    padded = Image.fromarray(line).crop((0, -HEIGHT, line.shape[1], 2 * HEIGHT))
    box = (0, HEIGHT - above, line.shape[1], 2 * HEIGHT + below)
    return np.asarray(padded.resize(size, Image.Resampling.BICUBIC, box))
