"""Deciding a run's Preparation from its training pictures."""

from collections import Counter
from dataclasses import replace

import numpy as np

from digit_keras.data.inputs import Inputs, photo_at, prepare, stored_way
from digit_keras.data.photos.framing import BOX
from digit_keras.data.photos.masks import border
from digit_keras.data.pictures import OVERSHOOT
from digit_keras.data.preparing import levels
from digit_keras.data.preparing.preparation import LARGEST_UNFRAMED, Preparation, extents, zoomed
from digit_keras.data.readers.originals import Originals, Photo, Stack
from digit_keras.data.western import are_western_digits

_SAMPLE = 1000
_FIRST_LOOK = 20
"""Photos are slow to decode, and so few show that they are photos."""
_BLACK = 24
_COVERED_BORDER = 128
"""A picture that fills its frame, as a bag does in Fashion-MNIST, may hide its background."""


def prepare_training(
    originals: Originals,
    labels: np.ndarray,
    *,
    invert: bool | None,
    transpose: bool | None,
    parent: Preparation | None,
    strict: bool,
) -> Inputs:
    """The training pictures, with the Preparation that suits them. `parent` is being fine-tuned."""
    transpose = stored_way(originals, transpose)
    is_plain = _plain_sample(originals, _FIRST_LOOK) is not None
    if is_plain and (values := _plain_sample(originals, _SAMPLE)) is not None:
        prepared = prepare(originals, _for_plain(values, invert, bool(transpose)), strict=strict)
        if transpose is None and (transpose := _lie_on_their_side(prepared, labels)):
            prepared = prepare(originals, _for_plain(values, invert, True), strict=strict)
        # A parent has not learnt writing of another size, which only framing can mend.
        own = prepared.preparation
        if not parent or own.in_model == parent.in_model or abs(own.extent - parent.extent) <= 1:
            return prepared

    like = parent or Preparation()
    photos = Preparation(
        extent=like.extent,
        framing=like.framing,
        framed=True,
        dark_ink=invert,
        transpose_photos=bool(transpose),
    )
    prepared = prepare(originals, photos, strict=strict)
    # The search for a digit takes a "-" for ruling, and "10" for two digits.
    lost, sizes = Counter(labels[prepared.reasons != ""].tolist()), Counter(labels.tolist())
    if photos.framing == "digit" and any(n > max(1, sizes[name] / 3) for name, n in lost.items()):
        return prepare(originals, replace(photos, framing="whole"), strict=strict)
    return prepared


def _plain_sample(originals: Originals, count: int) -> np.ndarray | None:
    """Some of the pictures, if nearly all are small, grey and of one size."""
    sample = [_grey_values(block, row) for block, row in originals.sample(count)]
    [(shape, alike)] = Counter(values.shape for values in sample).most_common(1)
    if len(shape) != 2 or max(shape) > LARGEST_UNFRAMED or alike < 0.9 * len(sample):
        return None
    values = np.array([values for values in sample if values.shape == shape], np.float32)
    whole = np.isfinite(values).all(axis=(1, 2))
    return values[whole] if whole.any() else np.nan_to_num(values, posinf=0, neginf=0)


def _grey_values(block: Stack | Photo, row: int) -> np.ndarray:
    if isinstance(block, Stack) and block.values.ndim == 3:
        return block.values[row]
    photo = photo_at(block, row)
    return np.asarray(photo) if max(photo.size) <= LARGEST_UNFRAMED else np.empty(0)


def _for_plain(values: np.ndarray, invert: bool | None, transpose: bool) -> Preparation:
    inked = np.ptp(values, axis=(1, 2)) > 0
    values = values[inked] if inked.any() else values
    scaled = levels.scaled(values)
    paper, darkest, lightest = (
        np.median(border(scaled), axis=1),
        scaled.min((1, 2)),
        scaled.max((1, 2)),
    )
    if invert is None:
        invert = bool(np.mean(paper - darkest > lightest - paper) > 0.5)
    # On the usual scale, the paper is at one end and the ink comes well towards the other.
    margin, contrast = min(np.median(paper), 255 - np.median(paper)), np.median(lightest - darkest)
    is_usual = np.quantile(darkest, 0.1) >= -255 * OVERSHOOT
    is_usual &= abs(margin) <= _BLACK and 128 <= contrast <= 255 * (1 + OVERSHOOT)
    preparation = Preparation(
        size=(values.shape[1], values.shape[2]),
        stretch=None if is_usual or not inked.any() else _range(values),
        invert=invert,
        transpose=transpose,
    )

    pixels, _ = preparation.apply(values)
    papers = np.median(border(levels.grey_levels(values, not is_usual, invert)), axis=1)
    papers = papers[papers < np.median(papers) + _COVERED_BORDER]  # not the strays on other paper
    boxes = extents(pixels, np.median(papers) + 32)
    extent = max(8, round(np.median(boxes.max(axis=1))))
    return replace(
        preparation,
        paper=int(max(np.quantile(papers, 0.99), _COVERED_BORDER * (extent > 24))),
        extent=extent,
        framing="whole" if np.mean(boxes[:, 1] > 2 * boxes[:, 0]) > 0.02 else "digit",
    )


def _range(values: np.ndarray) -> levels.Range:
    """0 to 255, or as much more as pictures like these may need."""
    low = float(np.quantile(values.min(axis=(1, 2)), 0.1))
    high = float(np.quantile(values.max(axis=(1, 2)), 0.9))
    # Pictures that were each standardised differ widely in their ends.
    return round(low - (high - low), 4) if low < 0 else 0, round(4 * high) if high > 255 * (
        1 + OVERSHOOT
    ) else 255


def _lie_on_their_side(prepared: Inputs, labels: np.ndarray) -> bool:
    rows = np.random.default_rng(0).permutation(len(labels))[:_SAMPLE]
    factor = BOX / prepared.preparation.extent
    pixels = np.array([zoomed(each, factor) for each in prepared.pictures.pixels[rows]])
    classes, numbers = np.unique(labels[rows], return_inverse=True)
    upright, turned = (
        are_western_digits(each, numbers, classes.tolist())
        for each in (pixels, pixels.transpose(0, 2, 1))
    )
    return turned and not upright
