"""Applying a Preparation to a source's pictures, each on its own."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import TypeGuard

import numpy as np
import pandas as pd
from PIL import Image

from digit_keras.data.labels import id_texts, row_numbers
from digit_keras.data.photos import decoding
from digit_keras.data.photos.framing import BLANK
from digit_keras.data.pictures import SIDE, Pictures
from digit_keras.data.preparing import levels
from digit_keras.data.preparing.preparation import Preparation
from digit_keras.data.readers.given import Source, read
from digit_keras.data.readers.originals import Originals, Photo, Stack
from digit_keras.data.readers.request import Request
from digit_keras.errors import DataError

THUMBNAIL_SIDE = 3 * SIDE
MNIST_FORM = Preparation()
_FAINTEST = 16


@dataclass(frozen=True, eq=False)
class Inputs:
    """Everything that could be read, prepared, in the order given."""

    pictures: Pictures
    """Without labels."""
    reasons: np.ndarray
    """For each picture, why it can have no answer: "blank" or "several digits"; else ""."""
    preparation: Preparation
    _photos: dict[int, Image.Image | None] = field(repr=False)
    """By row, those that were framed."""
    failures: list[str] = field(default_factory=list)
    """One message for each file that could not be read."""
    notes: list[str] = field(default_factory=list)
    """What was passed over."""

    @property
    def blank(self) -> np.ndarray:
        return self.reasons == BLANK

    @property
    def framed(self) -> np.ndarray:
        """For each picture, whether it was taken for a photo."""
        return np.isin(np.arange(len(self.pictures)), list(self._photos))

    @property
    def strays(self) -> np.ndarray:
        """For each picture, whether it was taken for a photo though the training data's are not."""
        return self.framed & ~self.blank & (not self.preparation.framed)

    def thumbnail(self, row: int) -> Image.Image:
        """The original of the picture at `row`: grey or RGB, at most 84 pixels a side."""
        row %= len(self.pictures)
        plain = self.preparation.undo(self.pictures.pixels[row : row + 1])
        return self._photos.get(row) or Image.fromarray(plain[0])


def read_inputs(
    inputs: Source,
    preparation: Preparation = MNIST_FORM,
    *,
    invert: bool | None = None,
    transpose: bool | None = None,
) -> Inputs:
    """Read pictures to be answered, as a run with this `preparation` would; by default, MNIST's.

    A file that cannot be read is listed in `failures`. If none can be, that is a DataError.
    """
    with ExitStack() as stack:
        request = Request(stack, "test", labelled=False, failures=[])
        originals = read(inputs, request)["test"]
        preparation = preparation.overridden(invert, stored_way(originals, transpose))
        prepared = prepare(originals, preparation, failures=request.failures)
    return replace(prepared, failures=request.failures or [], notes=request.notes)


def stored_way(originals: Originals, transpose: bool | None) -> bool | None:
    """Whether the user, or else the format, says that these pictures are transposed."""
    return (originals.transposed or None) if transpose is None else transpose


def prepare(
    originals: Originals,
    preparation: Preparation,
    *,
    strict: bool = True,
    failures: list[str] | None = None,
) -> Inputs:
    """With a list for `failures`, unreadable files go there, and the others keep a thumbnail."""
    stacks, flaws, kept = [], [], []
    framed: dict[int, tuple[str, Image.Image | None]] = {}
    done = 0
    for block in originals.blocks:
        try:
            if _is_plain(block, preparation):
                found = levels.flaws_in(block, preparation.stretch, strict=strict)
                flaws += [] if found is None else [found.assign(row=found["row"] + done)]
            pixels, rows = _unframed(block, preparation)
            for row in rows:
                photo = photo_at(block, row, mend=not strict)
                if (plain := _as_plain(photo, preparation)) is not None:
                    pixels[row] = plain
                else:
                    pixels[row], reason, box = preparation.frame(photo)
                    thumbnail = None if failures is None else _thumbnail(photo, box)
                    framed[done + row] = reason, thumbnail
        except DataError as error:
            if failures is None or isinstance(block, Stack):
                raise
            failures.append(str(error))
            kept.append(False)
        else:
            stacks.append(pixels)
            kept += [True] * len(block)
            done += len(block)
    if not stacks:
        raise DataError("\n".join(failures or []))

    pixels, source = stacks[0] if len(stacks) == 1 else np.concatenate(stacks), originals.source
    ids = row_numbers(len(kept)) if originals.ids is None else id_texts(originals.ids, source)
    reasons = np.where(np.ptp(pixels, axis=(1, 2)) < _FAINTEST, BLANK, "").astype(object)
    reasons[list(framed)] = [reason for reason, _ in framed.values()]
    pictures = Pictures(pixels, None, ids[kept], source, pd.concat(flaws) if flaws else None)
    return Inputs(pictures, reasons, preparation, {row: each[1] for row, each in framed.items()})


def _thumbnail(photo: Image.Image, writing: np.ndarray | None) -> Image.Image:
    """Of a large photo, only the part around its writing, which would else shrink to a speck."""
    if writing is not None and max(photo.size) > THUMBNAIL_SIDE:
        centre, reach = (writing[:2] + writing[2:]) / 2, 1.25 * max(writing[2:] - writing[:2])
        around = np.concatenate([centre - reach, centre + reach]).clip(0, 2 * photo.size)
        photo = photo.crop(tuple(around.round()))
    photo.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    return photo


def photo_at(block: Stack | Photo, row: int, *, mend: bool = False) -> Image.Image:
    """One picture, upright and opaque. A small one is grey if it has no colour to speak of."""
    if isinstance(block, Photo):
        photo = block.open()
    else:
        place, values = (
            block.place(row),
            np.nan_to_num(block.values[row]) if mend else block.values[row],
        )
        photo = decoding.plain_photo(Image.fromarray(decoding.eight_bit(values, place)), place)
    if photo.mode != "L" and max(photo.size) <= 2 * SIDE and np.ptp(np.array(photo), 2).max() <= 8:
        return photo.convert("L")
    return photo


def _is_plain(block: Stack | Photo, preparation: Preparation) -> TypeGuard[Stack]:
    return isinstance(block, Stack) and block.values.shape[1:] == preparation.size


def _unframed(block: Stack | Photo, preparation: Preparation) -> tuple[np.ndarray, list[int]]:
    """The pictures that can be prepared all at once, and the rows that are left to do."""
    if _is_plain(block, preparation):
        pixels, is_photo = preparation.apply(block.values)
        # The pixels may still be the user's own array.
        return pixels.copy() if is_photo.any() else pixels, np.flatnonzero(is_photo).tolist()
    return np.zeros((len(block), SIDE, SIDE), np.uint8), list(range(len(block)))


def _as_plain(photo: Image.Image, preparation: Preparation) -> np.ndarray | None:
    """The prepared picture, if it is like the training data's."""
    if photo.mode != "L" or photo.size != preparation.size[::-1]:
        return None
    pixels, is_photo = preparation.apply(np.asarray(photo)[None])
    return None if is_photo[0] else pixels[0]
