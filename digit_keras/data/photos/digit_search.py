"""Finding the writing in a photo, a scan or a drawing: a wide look, and then a close one."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from digit_keras.data.photos.ink_finder import CLOSE, WIDE, features, find_ink, view_size
from digit_keras.data.photos.masks import TOUCHING, bounds

SURE, DOUBTFUL = 0.85, 0.65
"""Confidences at which the search ends, and below which nothing has been found."""
DOUBTFUL_IF_LIGHT = 0.77  # a lit patch of an empty page is more common than chalk
_SATURATION = 2.5  # stronger colours part a pen from the ruling that it runs along
_ODDS = 6  # in favour of ink, since a lost stroke does more harm than a scrap of ruling
_FAINTEST = 0.035  # of the paper's brightness; anything fainter is a JPEG's banding
_LARGE = 0.25  # of the photo's side; writing that long may be part of a digit that fills it
_CLOSER = 96  # the side of the second look, which has room for the paper around a digit


class Writing(NamedTuple):
    ink: np.ndarray
    """From 0 to 1, cropped to `box`."""
    box: np.ndarray
    """Left, top, right and bottom, in the photo's pixels."""
    confidence: float
    several: float
    """The chance that this is more than one digit."""
    dark: bool


class View(NamedTuple):
    """A part of a photo, shrunk. Each array runs from 0 to 1."""

    ink: np.ndarray
    chance: np.ndarray
    several: np.ndarray


def find_writing(photo: Image.Image, dark_ink: bool | None) -> Writing | None:
    """The main writing on the page, or None if it is blank."""
    whole = np.array([0, 0, *photo.size], float)
    small = max(photo.size) <= CLOSE
    # A digit too small for the wide view is sought in a finer one, which takes longer.
    sides = [CLOSE] if small else [WIDE, 3 * WIDE] if max(photo.size) > 3 * WIDE else [WIDE]
    for side in sides:
        best = None
        for dark in (True, False) if dark_ink is None else (dark_ink,):
            found = _look(photo, whole, side, dark)
            if found and not small and _length(found.box) > _LARGE * max(photo.size):
                found = _whole_of(found, _look(photo, whole, CLOSE, dark))
            if found and (not small or _length(found.box) < 0.35 * max(photo.size)):
                found = _look_closer(photo, found)
            least = least_confidence(photo, dark, dark_ink)
            if found and found.confidence > max(least, best.confidence if best else 0):
                best = found
                if best.confidence > SURE:
                    break
        if best:
            return best
    return None


def least_confidence(photo: Image.Image, dark: bool, dark_ink: bool | None) -> float:
    """For ink that is `dark` or light to count, where the user has said `dark_ink`."""
    return DOUBTFUL if dark or dark_ink is False or _is_black(photo) else DOUBTFUL_IF_LIGHT


def _whole_of(found: Writing, coarse: Writing | None) -> Writing:
    """A digit that fills the photo is too large for the wide view, which may find only its loop."""
    if coarse is None or coarse.confidence < found.confidence - 0.1:
        return found
    return coarse if _length(coarse.box) > 1.15 * _length(found.box) else found


def _look_closer(photo: Image.Image, first: Writing) -> Writing | None:
    if first.several > 0.95:
        return first
    found = first
    for _ in range(3):
        length = _length(found.box)
        half = np.maximum(0.5 * (found.box[2:] - found.box[:2]) + 0.45 * length, 0.9 * length)
        centre = (found.box[:2] + found.box[2:]) / 2
        around = np.concatenate([centre - half, centre + half]).clip(0, 2 * photo.size)
        # Where the photo ends close to the digit, the view shrinks so that the digit does not grow.
        share = np.sqrt(np.prod(around[2:] - around[:2]) / np.prod(2 * half))
        closer = _look(photo, around, max(CLOSE, round(_CLOSER * share)), first.dark)
        if closer is None:
            return None
        if (around == [0, 0, *photo.size]).all():  # the same view, so no new cause for doubt
            closer = closer._replace(confidence=max(closer.confidence, found.confidence))
        found = closer
        # Look again only if the view was far too wide, or cut the writing off.
        if 0.4 < _length(found.box) / length < 1.15:
            break
    return found


def _look(photo: Image.Image, box: np.ndarray, side: int, dark: bool) -> Writing | None:
    """The main writing in a part of the photo."""
    if not (view := ink_in(photo, box, side, dark)):
        return None
    ink, chance, several = view
    mask = ndimage.maximum_filter(_main_strokes(ink, several), 3)
    left, top, right, bottom = inner = bounds(mask)
    return Writing(
        (ink * mask)[top:bottom, left:right],
        np.tile(box[:2], 2) + np.tile((box[2:] - box[:2]) / ink.shape[::-1], 2) * inner,
        float(np.average(chance, weights=mask * chance**2)),
        float(np.average(several, weights=mask * chance)),
        dark,
    )


def ink_in(photo: Image.Image, box: np.ndarray, side: int, dark: bool) -> View | None:
    """The ink in a part of the photo, seen with the area of a square of this side."""
    width, height = box[2:] - box[:2]
    size = view_size(width / height, side)
    view = photo.resize(size, Image.Resampling.BICUBIC, tuple(box), reducing_gap=2)
    page = np.atleast_3d(np.asarray(view, np.float32))
    grey = np.asarray(view.convert("L"))[..., None]
    chance, several = find_ink(features(grey + _SATURATION * (page - grey)) * (1 if dark else -1))
    if chance.max() < 0.4:
        return None
    # A stroke has lighter paper on both sides, which a shadow's edge has not.
    depth = stroke_depth(page if dark else 255 - page, max(size) // 2 | 1)
    usual = np.average(depth, weights=chance**3)
    if usual < _FAINTEST:
        return None
    ink = _ODDS * chance / (1 + (_ODDS - 1) * chance) * np.minimum(1, depth / (0.9 * usual))
    return View(ink, chance, several) if ink.max() >= 0.4 else None


def stroke_depth(page: np.ndarray, broadest: int) -> np.ndarray:
    """How much darker each pixel is than the paper around it, in the colour that shows it best."""
    bands = np.ascontiguousarray(page.transpose(2, 0, 1))
    paper = ndimage.grey_closing(bands, size=(1, broadest, broadest))
    return (paper - bands).max(axis=0) / (paper.max(axis=0) + 16)


def _main_strokes(ink: np.ndarray, several: np.ndarray) -> np.ndarray:
    """The mask of the heaviest stroke, and of those that are near it for their mass."""
    labels, count = ndimage.label(ink > 0.25, TOUCHING)
    if count == 1 or np.average(several, weights=ink**2) > 0.9:
        return labels > 0
    masses = np.bincount(labels.ravel(), (ink**2).ravel())[1:]
    shares = masses / masses.max()
    spans = ndimage.find_objects(labels)
    starts = np.array([[rows.start, columns.start] for rows, columns in spans])
    stops = np.array([[rows.stop, columns.stop] for rows, columns in spans])
    # What reaches the edge is likely to be a neighbour.
    cut_off = np.minimum(starts, ink.shape - stops).min(axis=1) < 0.06 * max(ink.shape)
    reaches = np.minimum(np.where(cut_off, 0.15, 0.5), np.sqrt(shares))
    chosen = shares == 1
    for _ in range(5):
        start, stop = starts[chosen].min(axis=0), stops[chosen].max(axis=0)
        gaps = np.maximum(starts - stop, start - stops).max(axis=1)
        chosen |= (shares > 0.015) & (gaps <= reaches * (stop - start).max())
    return np.append(False, chosen)[labels]


def _is_black(photo: Image.Image) -> bool:
    return bool(np.median(np.asarray(photo.resize((8, 8), Image.Resampling.NEAREST))) < 24)


def _length(box: np.ndarray) -> float:
    return float(max(box[2:] - box[:2]))
