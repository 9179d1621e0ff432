"""Finding the digit in a photo, a scan or a drawing."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
from PIL import Image
from scipy import ndimage

from digit_keras.data.photos import paper
from digit_keras.data.photos.marks import FAINTEST, Mark, main_mark
from digit_keras.data.photos.masks import outline, pen_width, quantiles, solidity
from digit_keras.data.photos.ruling import without_ruling

SEARCH_SIDE = 360
"""A page is searched at this size at most; a small digit is then looked at more closely."""
SMALL_SIDE = 64
"""A picture up to this size has no detail to spare, and is taken to be cropped to its digit."""
DEEPEST_SHADOW = 0.6
"""How much of the light a shadow takes away at most."""


def find_digit(photo: Image.Image) -> np.ndarray | None:
    """The digit's ink alone, cropped, with 1 for a full stroke. None if the page is blank."""
    return _search(paper.without_table(photo), zooms=0)


def _search(photo: Image.Image, zooms: int) -> np.ndarray | None:
    factor = math.ceil(max(photo.size) / SEARCH_SIDE)
    page = paper.dark_on_light(photo.reduce(factor))
    large = max(page.shape) > SMALL_SIDE
    if large:
        page = ndimage.gaussian_filter(page, 0.7 / factor)
    for mark in islice(_marks(page), 1 if zooms else None):
        if not _is_writing(page, mark):
            continue
        if large and zooms < 2 and mark.length < 0.25 * max(page.shape):
            around = factor * (mark.box + mark.length * np.array([-1, -1, 1, 1]))
            closer = photo.crop(tuple(np.clip(around, 0, 2 * photo.size)))
            if (found := _search(closer, zooms + 1)) is not None:
                return found
        elif not _is_blot(mark, on_large_page=large or zooms > 0):
            left, top, right, bottom = mark.box
            return np.pad(mark.ink, 2)[top : bottom + 4, left : right + 4] / mark.level
    return None


def _marks(page: np.ndarray) -> Iterator[Mark]:
    """The marks that may be the digit, the likeliest first."""
    if mark := _mark(page, paper.WIDEST_STROKE):
        if mark.is_near_edge(0.08) and mark.length > 0.6 * min(page.shape):
            mark = _with_edge_strokes(page, mark)
        yield _without_shadow(page, mark)
        thin = _mark(page, paper.WIDEST_STROKE / 6)
        if thin and thin.level > 3 * FAINTEST:
            yield thin
    whole = _whole(page)
    if whole and whole.level > DEEPEST_SHADOW and whole.mask.mean() > 0.25:
        yield whole  # a bold digit, cropped so closely that it is all margin


def _mark(page: np.ndarray, widest: float) -> Mark | None:
    """The main mark on a page that may have ruling, margins and a table around it."""
    ink, noise = paper.without_grain(paper.darkness(page, widest))
    return main_mark(without_ruling(ink, max(FAINTEST / 3, 1.5 * noise)), noise)


def _whole(page: np.ndarray) -> Mark | None:
    """The main mark on a page that has nothing but writing on it."""
    darkness = paper.darkness(page, paper.WIDEST_STROKE, surround=False)
    return main_mark(*paper.without_grain(darkness), margins=False)


def _with_edge_strokes(page: np.ndarray, mark: Mark) -> Mark:
    """In a tight crop, give `mark` back the strokes that were taken for ruling or a table top."""
    whole = _whole(page)
    if whole is None or whole.mask[mark.mask].mean() < 0.8:
        return mark
    added = whole.mask & ~mark.mask
    if not added.any() or quantiles(whole.ink[added], 0.75)[0] < 0.7 * mark.level:
        return mark
    # Ruling is finer than the pen, and there is more of it.
    finest = max(whole.length / 40, 0.85 * pen_width(mark.mask))
    return whole if pen_width(whole.mask) > finest and added.sum() < 5 * mark.mask.sum() else mark


def _without_shadow(page: np.ndarray, mark: Mark) -> Mark:
    """Drop the broad, pale parts of `mark` if they hold much of its area but few of its edges."""
    if mark.length < 32:
        return mark
    widest = 0.15 * mark.length / max(page.shape)
    thin = paper.without_grain(paper.darkness(page, widest))[0] > 0.4 * mark.level
    broad = mark.ink[mark.mask & ~thin]
    if broad.size < mark.mask.sum() / 4 or np.median(broad) > DEEPEST_SHADOW:
        return mark
    edges = ndimage.morphological_gradient(page, 3)[mark.mask] ** 3
    return (edges[thin[mark.mask]].sum() > 0.8 * edges.sum() and _mark(page, widest)) or mark


def _is_writing(page: np.ndarray, mark: Mark) -> bool:
    """Whether `mark` is more than a speck, a scrap of ruling or a shadow."""
    left, top, right, bottom = mark.box
    edge = outline(mark.mask)
    if mark.length < 5 or not edge.any():
        return False
    doubtful = mark.level < (DEEPEST_SHADOW if mark.is_near_edge(0) else 0.2)
    if (doubtful or mark.is_near_edge(0)) and right - left > 3 * (bottom - top):
        return False
    # A stroke has a crisp edge all round it. A shadow fades, at least on one side.
    steps = ndimage.morphological_gradient(page, 3)[edge] / max(64, page[edge].max())
    weak, usual, strong = quantiles(steps - 1.5 * mark.noise, 0.25, 0.5, 0.9)
    blur = max(5, (0.08 if doubtful else 0.2) * mark.length)
    return weak > 0.15 * strong and usual * blur > 2 * mark.level


def _is_blot(mark: Mark, *, on_large_page: bool) -> bool:
    if mark.length <= 20:  # in a tiny picture, a digit may blur into a patch
        return on_large_page and (mark.length < 8 or solidity(mark.mask) > 0.92)
    return solidity(mark.mask) > (0.92 if mark.level > DEEPEST_SHADOW else 0.75)
