"""Finding the lines of writing in a picture, and bringing each to the network's form."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from digit_keras.data.photos.digit_search import SURE, ink_in, least_confidence, stroke_depth
from digit_keras.data.photos.ink_finder import CLOSE, WIDE
from digit_keras.data.photos.masks import TOUCHING, Box, quantiles
from digit_keras.numbers.lines import FRAME, HEIGHT

_FILL = 0.76  # the share of a prepared line's height that its writing spans
_SMALLEST, _COMFORTABLE = 13, 22  # heights of digits, in the ink finder's view
_LARGEST_VIEW = 1400
_CROPPED = 0.33  # a picture whose one line spans this share of its height is that line alone
_OBLONG = 1.5
_PLAIN_SKEW, _CLEAR_INK = 0.7, 40
_BROADEST_PEN = 15  # in a prepared line


class Line(NamedTuple):
    pixels: np.ndarray
    box: Box
    """Around the writing, in the picture's pixels."""
    weight: float
    """Greatest for the line that the picture is most likely to be of."""


class _Band(NamedTuple):
    """A strip of a picture, from one column to another."""

    start: float
    stop: float
    top: float
    """At `start`."""
    height: float
    slope: float


class _Blots(NamedTuple):
    """The connected patches of ink in a view, numbered from 0."""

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
        order = np.argsort(heights := self.height[among])
        running = self.mass[among][order].cumsum()
        return float(heights[order][np.searchsorted(running, running[-1] / 2)])


def find_lines(photo: Image.Image, dark_ink: bool | None) -> list[Line]:
    """The lines in a grey or RGB picture, from top to bottom."""
    if not (found := _in_plain_crop(photo, dark_ink) or _by_ink_finder(photo, dark_ink)):
        return []
    blots, dark = found
    rows = _rows_of(blots)
    lines = [_line(photo, blots, row, dark, alone=len(rows) == 1) for row in rows]
    return sorted(lines, key=lambda line: line.box[1] + line.box[3])


def _in_plain_crop(photo: Image.Image, dark_ink: bool | None) -> tuple[_Blots, bool] | None:
    """A close crop of one clear line needs only a threshold, which takes a third of the time."""
    if photo.width < _OBLONG * photo.height:
        return None
    size = max(1, round(HEIGHT * photo.width / photo.height)), HEIGHT
    page = np.asarray(photo.resize(size, Image.Resampling.BOX).convert("L"), np.float32)
    darkest, paper, lightest = quantiles(page, 0.005, 0.5, 0.995)
    dark = paper - darkest > lightest - paper
    strong, weak = sorted([paper - darkest, lightest - paper], reverse=True)
    if strong < max(1.5 * weak, _CLEAR_INK) or dark_ink == (not dark):
        return None
    depth = stroke_depth((page if dark else 255 - page)[..., None], HEIGHT // 4 | 1)
    depth -= np.sort(depth, axis=1)[:, 2 * size[0] // 5, None]  # ruling runs all along a row
    (full,) = quantiles(depth, 0.99)
    if full < _CLEAR_INK / 255:
        return None
    blots = _blots(np.clip(depth / full - 0.2, 0, 1))
    tall = blots.height > _CROPPED * HEIGHT
    # A frame, or lines that have run together, would reach from edge to edge.
    is_one = blots.mass[tall].sum() > 0.75 * blots.mass.sum() and blots.height.max() < HEIGHT - 1
    return (blots, dark) if is_one else None


def _by_ink_finder(photo: Image.Image, dark_ink: bool | None) -> tuple[_Blots, bool] | None:
    best, surest, skew = None, 0.0, _skew(photo)
    for dark in (skew < _PLAIN_SKEW, skew >= _PLAIN_SKEW) if dark_ink is None else (dark_ink,):
        confidence, blots = _blots_in(photo, dark)
        if blots and confidence > max(surest, least_confidence(photo, dark, dark_ink)):
            best, surest = (blots, dark), confidence
        if best and (confidence > SURE or abs(skew) > _PLAIN_SKEW):
            break
    return best


def _skew(photo: Image.Image) -> float:
    """Ink is rarer than paper, so fine detail leans its way: below 0 if it is dark."""
    grey = np.asarray(photo.reduce(1 + max(photo.size) // 200).convert("L"), np.float32)
    detail = grey - ndimage.uniform_filter(grey, 15)
    return float(np.mean(detail * detail * detail) / (detail.std() + 1) ** 3)


def _blots_in(photo: Image.Image, dark: bool) -> tuple[float, _Blots | None]:
    """Look ever more finely, until the digits are large enough to tell apart."""
    finest = min(_LARGEST_VIEW, 1.5 * np.sqrt(photo.width * photo.height))
    side = CLOSE if photo.width > _OBLONG * photo.height else WIDE
    best: tuple[float, _Blots | None] = 0, None
    while True:
        view = ink_in(photo, np.array([0, 0, *photo.size], float), side, dark)
        blots = view and _blots(view.ink)
        wanted = 3 * side if side < 2 * WIDE else 0
        if view and blots:
            confidence = float(np.average(view.chance, weights=view.chance**2 * (view.ink > 0.3)))
            if confidence < best[0] - 0.1:
                return best
            best, height = (confidence, blots), blots.usual_height()
            if height < _SMALLEST or confidence > SURE or height > _CROPPED * len(view.ink):
                wanted = round(side * min(3, _COMFORTABLE / height)) * (height < _SMALLEST)
        if (wanted := min(wanted, round(finest))) < 1.2 * side:
            return best
        side = wanted


def _blots(ink: np.ndarray) -> _Blots:
    labels, _ = ndimage.label(ink > 0.3, TOUCHING)
    boxes = [(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(labels)]
    mass = np.bincount(labels.ravel(), (ink**2).ravel())[1:]
    left, top, right, bottom = np.transpose(boxes)
    return _Blots(labels - 1, left, top, right, bottom, mass)


def _rows_of(blots: _Blots) -> list[list[int]]:
    """Each line's blots. Digits of the usual size make the lines, and the rest join them."""
    rows: list[list[int]] = []
    left_over, usual = np.ones(len(blots.mass), bool), blots.usual_height()
    least_mass = 0.2 * np.median(blots.mass[blots.height == usual])
    while left_over.any() and (height := blots.usual_height(left_over)) > 0.4 * usual:
        alike = left_over & (blots.height > 0.55 * height) & (blots.height < 1.7 * height)
        left_over &= ~alike
        chains = _chained(blots, np.flatnonzero(alike).tolist())
        for chain in sorted(chains, key=lambda chain: -blots.mass[chain].sum()):
            beside = [row for row in rows if all(_is_in(blots, each, row) for each in chain)]
            if beside:
                beside[0] += chain
            elif blots.mass[chain].sum() > least_mass or not rows:
                rows.append(chain)
        for blot in np.flatnonzero(left_over).tolist():
            homes = [row for row in rows if _is_in(blots, blot, row)]
            left_over[blot] = not homes
            for row in homes if blots.mass[blot] > 0.25 * least_mass else []:
                row.append(blot)
    tallest = max(blots.height[row].max() for row in rows)
    if tallest > _CROPPED * len(blots.labels):  # so close a crop has only scraps of other lines
        rows = [row for row in rows if blots.height[row].max() > 0.55 * tallest]
    return [row for row in rows if not _is_cut_off(blots, row, usual)] or rows


def _chained(blots: _Blots, digits: list[int]) -> list[list[int]]:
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


def _is_in(blots: _Blots, blot: int, row: list[int]) -> bool:
    """Whether the blot is level with its nearest digit in the row, and not a far-off speck."""
    tall = np.array(row)[blots.height[row] >= 0.5 * blots.height[row].max()]
    gaps = np.maximum(blots.left[tall] - blots.right[blot], blots.left[blot] - blots.right[tall])
    near = tall[gaps.argmin()]
    shared = min(blots.bottom[[blot, near]]) - max(blots.top[[blot, near]])
    is_close = gaps.min() < blots.height[near] or blots.height[blot] > 0.4 * blots.height[near]
    slack = 0.15 * blots.height[near] * (blots.top[blot] < blots.top[near])  # for a 5's bar
    return is_close and shared + slack > 0.4 * min(blots.height[[blot, near]])


def _is_cut_off(blots: _Blots, row: list[int], usual: float) -> bool:
    at_edge = (blots.top[row] == 0) | (blots.bottom[row] == len(blots.labels))
    return at_edge.mean() > 0.5 and blots.height[row].max() < 0.7 * usual


def _line(photo: Image.Image, blots: _Blots, row: list[int], dark: bool, *, alone: bool) -> Line:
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
    start, stop = left * scale[0] - 0.8 * height, right * scale[0] + 0.25 * height
    if alone and low - high > _CROPPED * photo.height:
        start, stop = 0, photo.width
    start, stop = max(0, start), min(photo.width, stop)
    band = _Band(start, stop, (high + low - height) / 2 + slope * start, height, slope)
    pixels = _straightened(photo, band, (x.min(), x.max()), dark)
    corners = np.array([left, max(top, (y.min() / scale[1]) // 1), right, y.max() / scale[1] + 0.5])
    box = np.rint(corners * np.tile(scale, 2)).astype(int).tolist()
    off_centre = abs((top + bottom) / view_height - 1)
    return Line(pixels, tuple(box), float(blots.mass[row].sum() * (1 - off_centre**2) ** 3))


def _slope(x: np.ndarray, y: np.ndarray, digit_height: float) -> float:
    """In a short line, the digits' own shapes would pass for a slope."""
    length = np.ptp(x) / digit_height
    return (
        float(np.mean((x - x.mean()) * y) / x.var() * np.clip(length / 4 - 0.5, 0, 1))
        if length > 2
        else 0
    )


def _straightened(
    photo: Image.Image, band: _Band, writing: tuple[float, float], dark: bool
) -> np.ndarray:
    """The band, as ink against the paper around it. `writing` is its first and last column."""
    start, stop, top, height, slope = band
    zoom, drop = HEIGHT / height, slope * (stop - start)
    upper, lower = max(0, top + min(drop, 0)), min(photo.height, top + height + max(drop, 0))
    size = max(FRAME, round(zoom * (stop - start))), max(1, round(zoom * (lower - upper)))
    crop = photo.resize(size, Image.Resampling.BICUBIC, (start, upper, stop, lower), reducing_gap=3)
    page = np.atleast_3d(np.asarray(crop, np.float32))
    page = page if dark else 255 - page
    first, last = _paper_around(page, *(round(zoom * (column - start)) for column in writing))
    depth = Image.fromarray(stroke_depth(page[:, first:last], _BROADEST_PEN))
    shear = (1, 0, 0, slope, 1, zoom * (top - upper) + slope * first)
    how = Image.Resampling.BICUBIC
    level = np.asarray(depth.transform((depth.width, HEIGHT), Image.Transform.AFFINE, shear, how))
    paper, darkest = quantiles(np.asarray(depth), 0.45, 0.998)
    ink = level - paper
    (full,) = quantiles(ink[ink >= min(0.4 * (darkest - paper), ink.max())], 0.85)
    return np.clip(ink * (255 / max(full, 0.02)), 0, 255).astype(np.uint8)


def _paper_around(page: np.ndarray, first: int, last: int) -> tuple[int, int]:
    """These columns, widened as far as the page's edge or a line that is ruled down it."""
    lightest = np.sort(page.mean(axis=2), axis=0)[-1 - len(page) // 8]
    walls = np.flatnonzero(lightest < 0.7 * np.median(lightest[max(0, first - 1) : last + 1]))
    start = min(first, walls[walls < first - 1].max(initial=-3) + 3)
    stop = max(last, walls[walls > last + 1].min(initial=len(lightest) + 2) - 2)
    return max(0, min(start, stop - FRAME)), stop
