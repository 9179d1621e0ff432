"""Finding the lines of writing in a picture, and bringing each to the network's form."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from digit_keras.data.photos.digit_search import SURE, ink_in, least_confidence, stroke_depth
from digit_keras.data.photos.ink_finder import CLOSE, WIDE
from digit_keras.data.photos.masks import Box, quantiles
from digit_keras.numbers.blots import Blots, blots_of, rows_of
from digit_keras.numbers.lines import HEIGHT
from digit_keras.numbers.straightening import Band, straightened

_FILL = 0.76  # the share of a prepared line's height that its writing spans
_SMALLEST, _COMFORTABLE, _LARGEST = 13, 22, 48  # heights of digits, in the ink finder's view
_USUAL_VIEW, _LARGEST_VIEW = 500, 1400  # sides; the larger only for digits that need it
_CROPPED = 0.33  # a picture whose one line spans this share of its height is that line alone
_OBLONG = 1.5  # width over height
_PLAIN_SKEW = 0.7  # beyond this, one polarity is tried alone
_CLEAR_INK = 40  # grey levels from the paper

_Found = tuple[Blots, list[list[int]], bool]
"""The blots, those of each line, and whether the ink is dark."""


class Line(NamedTuple):
    pixels: np.ndarray
    box: Box
    """Around the writing, in the picture's pixels."""
    first_ink: int
    """The box's left side if the line begins with a mark, which that leaves out."""
    weight: float
    """Greatest for the line that the picture is most likely to be of."""


def find_lines(photo: Image.Image, dark_ink: bool | None) -> list[Line]:
    """The lines in a grey or RGB picture, from top to bottom."""
    if not (found := _in_plain_crop(photo, dark_ink) or _by_ink_finder(photo, dark_ink)):
        return []
    blots, rows, dark = found
    return [_line(photo, blots, row, dark, alone=len(rows) == 1) for row in rows]


def _in_plain_crop(photo: Image.Image, dark_ink: bool | None) -> _Found | None:
    """A close crop of one clear line needs only a threshold, which takes a third of the time."""
    if photo.width < _OBLONG * photo.height:
        return None
    size = max(1, round(HEIGHT * photo.width / photo.height)), HEIGHT
    page = np.asarray(photo.resize(size, Image.Resampling.BOX).convert("L"), np.float32)
    darkest, paper, lightest = quantiles(page, 0.005, 0.5, 0.995)
    dark = paper - darkest > lightest - paper
    strong, weak = sorted([paper - darkest, lightest - paper], reverse=True)
    if strong < max(1.25 * weak, _CLEAR_INK) or dark_ink == (not dark):
        return None
    depth = stroke_depth((page if dark else 255 - page)[..., None], HEIGHT // 4 | 1)
    depth -= np.sort(depth, axis=1)[:, 2 * size[0] // 5, None]  # ruling runs all along a row
    (full,) = quantiles(depth, 0.99)
    if full < _CLEAR_INK / 255:
        return None
    blots = blots_of(np.clip(depth / full - 0.2, 0, 1))
    tall = blots.height > _CROPPED * HEIGHT
    if blots.mass[tall].sum() < 0.7 * blots.mass.sum():
        return None
    top, bottom = blots.top[tall].max(), blots.bottom[tall].min()
    above = (blots.bottom <= blots.top[tall].min()) & (blots.top > 0)
    below = (blots.top >= blots.bottom[tall].max()) & (blots.bottom < HEIGHT)
    # Not two lines, nor a small one beside a large one, nor a frame that reaches both edges.
    is_one = top < bottom + 3 and not np.any((above | below) & (blots.height > 2))
    if not is_one or np.average(blots.height == HEIGHT, weights=blots.mass) > 0.5:
        return None
    level = (blots.bottom > blots.top[tall].min()) & (blots.top < blots.bottom[tall].max())
    return blots, [np.flatnonzero(level & (blots.mass > 0.05 * blots.mass.max())).tolist()], dark


def _by_ink_finder(photo: Image.Image, dark_ink: bool | None) -> _Found | None:
    best, surest, skew = None, 0.0, _skew(photo)
    for dark in (skew < _PLAIN_SKEW, skew >= _PLAIN_SKEW) if dark_ink is None else (dark_ink,):
        confidence, blots = _blots_in(photo, dark)
        if blots and confidence > max(surest, least_confidence(photo, dark, dark_ink)):
            best, surest = (blots, dark), confidence
        if best and (confidence > SURE or abs(skew) > _PLAIN_SKEW):
            break
    return best and (best[0], rows_of(best[0]), best[1])


def _skew(photo: Image.Image) -> float:
    """Ink is rarer than paper, so fine detail leans its way: below 0 if it is dark."""
    grey = np.asarray(photo.reduce(1 + max(photo.size) // 200).convert("L"), np.float32)
    detail = grey - ndimage.uniform_filter(grey, 15)
    return float(np.mean(detail * detail * detail) / (detail.std() + 1) ** 3)


def _blots_in(photo: Image.Image, dark: bool) -> tuple[float, Blots | None]:
    """Look ever more finely, until the digits, and any much smaller ones, can be told apart."""
    finest = min(_LARGEST_VIEW, 1.5 * np.sqrt(photo.width * photo.height))
    side = CLOSE if photo.width > _OBLONG * photo.height else WIDE
    best: tuple[float, Blots | None] = 0, None
    while True:
        view = ink_in(photo, np.array([0, 0, *photo.size], float), side, dark)
        wanted: float = 3 * side if side < 2 * WIDE else 0
        if view:
            confidence = float(np.average(view.chance, weights=view.chance**2 * (view.ink > 0.3)))
            if confidence < best[0] - 0.1:
                return best
            best = confidence, (blots := blots_of(view.ink))
            height = blots.usual_height()
            if height > 0.5 * len(view.ink):  # there is no room for another line
                return best
            wanted = max(
                min(side * _LARGEST / height, _USUAL_VIEW),
                side * min(3, _COMFORTABLE / height) * (height < _SMALLEST),
            )
        if (wanted := min(wanted, finest)) < 1.4 * side:
            return best
        side = round(wanted)


def _line(photo: Image.Image, blots: Blots, row: list[int], dark: bool, *, alone: bool) -> Line:
    view_height, view_width = blots.labels.shape
    left, top = blots.left[row].min(), blots.top[row].min()
    right, bottom = blots.right[row].max(), blots.bottom[row].max()
    usual = blots.usual_height(np.array(row))
    # A blot that is far taller joins two lines, so it says nothing of either's height.
    own = [blot for blot in row if alone or blots.height[blot] < 1.7 * usual]
    is_own = np.zeros(len(blots.mass) + 1, bool)  # the last is for the paper
    is_own[own] = True
    y, x = np.nonzero(is_own[blots.labels[top:bottom, left:right]])
    scale = np.divide(photo.size, (view_width, view_height))
    x, y = (x + left + 0.5) * scale[0], (y + top + 0.5) * scale[1]
    slope = _slope(x, y, usual * scale[1])
    high, low = quantiles(y - slope * x, 0.004, 0.996)
    high, low = high - scale[1] / 2, low + scale[1] / 2
    height = max((low - high) / _FILL, 8)

    # The ink finder passes over marks, so a minus is allowed for.
    start, stop = left * scale[0] - 2 * height, right * scale[0] + 0.25 * height
    if alone and low - high > _CROPPED * photo.height:
        start, stop = 0, photo.width
    start, stop = max(0, start), min(photo.width, stop)
    band = Band(start, stop, (high + low - height) / 2 + slope * start, height, slope)
    pixels, first_ink = straightened(photo, band, (x.min(), x.max()), dark)
    corners = left * scale[0], y.min() - scale[1] / 2, right * scale[0], y.max() + scale[1] / 2
    box = np.rint(corners).astype(int).tolist()
    off_centre = abs((top + bottom) / view_height - 1)
    return Line(
        pixels,
        tuple(box),
        min(box[0], round(first_ink)),
        float(blots.mass[row].sum() * (1 - off_centre**2) ** 3),
    )


def _slope(x: np.ndarray, y: np.ndarray, digit_height: float) -> float:
    """In a short line, the digits' own shapes would pass for a slope."""
    trust = min(1, np.ptp(x) / digit_height / 4 - 0.5)
    return float(trust * np.mean((x - x.mean()) * y) / x.var()) if trust > 0 else 0
