"""Connected patches of ink, and the lines that they stand in."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from digit_keras.data.photos.masks import TOUCHING

_SMALLEST_SHARE, _FEWEST_ROWS = 0.2, 4  # of the usual height, and in pixels, to start a line
_TILTS = np.tan(np.radians([0, *(sign * d / 2 for d in range(3, 25) for sign in (1, -1))]))


class Blots(NamedTuple):
    """The patches in a view of a picture, numbered from 0."""

    labels: np.ndarray
    left: np.ndarray
    top: np.ndarray
    right: np.ndarray
    bottom: np.ndarray
    mass: np.ndarray

    @property
    def height(self) -> np.ndarray:
        return self.bottom - self.top

    def usual_height(self, among: np.ndarray | slice = slice(None)) -> float:
        """That of the blot which holds the median of the ink."""
        order = np.argsort(heights := self.height[among])
        running = self.mass[among][order].cumsum()
        return float(heights[order][np.searchsorted(running, running[-1] / 2)])


def blots_of(ink: np.ndarray) -> Blots:
    labels, _ = ndimage.label(ink > 0.3, TOUCHING)
    boxes = [(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(labels)]
    mass = np.bincount(labels.ravel(), (ink**2).ravel())[1:]
    left, top, right, bottom = np.transpose(boxes)
    return Blots(labels - 1, left, top, right, bottom, mass)


def rows_of(blots: Blots) -> list[list[int]]:
    """Each line's blots, from the top. Digits of like size make lines, and the rest join them."""
    rows: list[list[int]] = []
    left_over, usual = np.ones(len(blots.mass), bool), blots.usual_height()
    level, digit_mass = _levelled(blots, usual), np.median(blots.mass[blots.height == usual])
    while left_over.any():
        height = blots.usual_height(left_over)
        alike = left_over & (blots.height > 0.55 * height) & (blots.height < 1.7 * height)
        left_over &= ~alike
        if rows and height < max(_SMALLEST_SHARE * usual, _FEWEST_ROWS):
            continue
        # Underlines and specks are no lines, however many there are.
        least_mass = 0.25 * digit_mass * min(1, height / usual) ** 1.5
        digits = alike & ((blots.right - blots.left < 2.5 * blots.height) | (height > 0.5 * usual))
        chains = _chained(level, np.flatnonzero(digits).tolist())
        for chain in sorted(chains, key=lambda chain: -blots.mass[chain].sum()):
            if beside := [row for row in rows if all(_is_in(level, x, row) for x in chain)]:
                beside[0] += chain
            elif blots.mass[chain].sum() > least_mass or not rows:
                rows.append(chain)
        for blot in np.flatnonzero(left_over).tolist():
            homes = [row for row in rows if _is_in(level, blot, row)]
            left_over[blot] = not homes
            for row in homes if blots.mass[blot] > 0.04 * digit_mass else []:
                row.append(blot)
    rows.sort(key=lambda row: np.average((level.top + level.bottom)[row], weights=blots.mass[row]))
    return [row for row in rows if not _is_scrap(blots, row, usual)] or rows


def _levelled(blots: Blots, usual: float) -> Blots:
    """As if the page had no tilt. At the right one, most digits are level with one another."""
    digits = np.flatnonzero((blots.height > 0.55 * usual) & (blots.height < 1.7 * usual))
    x, y = (blots.left + blots.right) / 2, (blots.top + blots.bottom) / 2
    if np.ptp(y[digits]) < usual:
        return blots
    levels = np.sort(y[digits] - _TILTS[:, None] * x[digits], axis=1)
    steps = range(1, min(len(digits), 30))
    gaps = np.concatenate([levels[:, step:] - levels[:, :-step] for step in steps], axis=1)
    scores = np.maximum(0, 1 - gaps / (0.4 * usual)).sum(axis=1)
    drop = x * _TILTS[scores.argmax()] * (scores.max() > 1.2 * scores[0] + 2)
    return blots._replace(top=blots.top - drop, bottom=blots.bottom - drop)


def _chained(blots: Blots, digits: list[int]) -> list[list[int]]:
    """From left to right, each digit joins the line that it is most level with."""
    chains: list[list[int]] = []
    bands = np.zeros((len(digits), 2))
    for digit in sorted(digits, key=lambda digit: blots.left[digit]):
        own, known = np.array([blots.top[digit], blots.bottom[digit]]), bands[: len(chains)]
        shared = np.minimum(known[:, 1], own[1]) - np.maximum(known[:, 0], own[0])
        shared /= np.minimum(known[:, 1] - known[:, 0], own[1] - own[0])
        if chains and shared.max() > 0.35:
            chains[best := int(shared.argmax())].append(digit)
            bands[best] = (bands[best] + own) / 2
        else:
            bands[len(chains)] = own
            chains.append([digit])
    return chains


def _is_in(blots: Blots, blot: int, row: list[int]) -> bool:
    """Whether the blot is level with its nearest digit in the row, and not a far-off speck."""
    heights = blots.bottom[row] - blots.top[row]
    tall = np.array(row)[heights >= 0.5 * heights.max()]
    gaps = np.maximum(blots.left[tall] - blots.right[blot], blots.left[blot] - blots.right[tall])
    near = tall[gaps.argmin()]
    (top, bottom), (its_top, its_bottom) = ((blots.top[x], blots.bottom[x]) for x in (blot, near))
    height, its_height, width = (
        bottom - top,
        its_bottom - its_top,
        blots.right[blot] - blots.left[blot],
    )
    is_dash = width > max(2 * height, 0.25 * its_height) and width < its_height
    if gaps.min() > its_height * (6 if is_dash else 1) and height < 0.3 * its_height:
        return False
    # A 5's bar may fly above the line, and a point may sink below it.
    is_point = max(width, height) < 0.3 * its_height
    slack = its_height * (0.15 if top < its_top else 0.4 * is_point)
    return min(bottom, its_bottom) - max(top, its_top) + slack > 0.4 * min(height, its_height)


def _is_scrap(blots: Blots, row: list[int], usual: float) -> bool:
    """Whether this is what the picture's edge has left of another line."""
    at_edge = (blots.top[row] <= 1) | (blots.bottom[row] >= len(blots.labels) - 1)
    return bool(at_edge.mean() >= 0.5 and blots.height[row].max() < 0.7 * usual)
