"""From a source's pictures to the prepared lines in them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import batched
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from digit_keras.data.inputs import photo_at, stored_way
from digit_keras.data.labels import id_texts, row_numbers
from digit_keras.data.photos.decoding import original_scale
from digit_keras.data.photos.framing import BLANK
from digit_keras.data.pictures import Pictures
from digit_keras.data.preparing.preparation import Preparation
from digit_keras.data.readers.given import Source, read
from digit_keras.data.readers.originals import Originals, Stack
from digit_keras.data.readers.request import Request
from digit_keras.data.sources import no_labels
from digit_keras.errors import DataError
from digit_keras.messages import some_of
from digit_keras.numbers.alphabet import number_labels
from digit_keras.numbers.finding import Line, find_lines
from digit_keras.numbers.lines import FRAME, HEIGHT, LONGEST, ragged

TOO_LONG = "too long"
_LINES_AT_ONCE = 128
_NO_LINE = Line(np.zeros((HEIGHT, FRAME), np.uint8), (0, 0, 0, 0), 0, 0)


@dataclass(frozen=True, eq=False)
class LineInputs:
    """A row for each line, from top to bottom, and one for each picture that has none."""

    pictures: Pictures
    """Without labels. A line has its picture's id."""
    reasons: np.ndarray
    """For each line, why it can have no answer: "blank" or "too long"; else ""."""
    boxes: np.ndarray
    """Left, top, right, bottom and `Line.first_ink`, in the upright original's pixels."""
    places: np.ndarray
    """The number of each line's picture."""
    thumbnails: list[Image.Image] = field(repr=False)
    failures: list[str]
    notes: list[str]

    def thumbnail(self, row: int) -> Image.Image:
        return self.thumbnails[row]

    def take(self, rows: np.ndarray) -> "LineInputs":
        arrays = {name: getattr(self, name)[rows] for name in ("reasons", "boxes", "places")}
        thumbnails = [self.thumbnails[row] for row in rows]
        return replace(self, pictures=self.pictures.take(rows), thumbnails=thumbnails, **arrays)


def read_lines(
    inputs: Source,
    preparation: Preparation,
    *,
    invert: bool | None,
    transpose: bool | None,
    on_lines: Callable[[np.ndarray], None] = lambda pixels: None,
) -> LineInputs:
    """Every line of every picture. A file that cannot be read is listed in `failures`.

    `on_lines` is given the prepared lines in order, some at a time, as they are found.
    """
    failures: list[str] = []
    with ExitStack() as stack:
        request = Request(stack, "test", labelled=False, failures=failures)
        originals = read(inputs, request)["test"]
        preparation = preparation.overridden(invert, stored_way(originals, transpose))
        found = (
            (place, line, original_scale(photo), _thumbnail(photo, line))
            for place, photo, lines in _found(originals, preparation, failures)
            for line in lines
        )
        rows: list[tuple[int, Line, float, Image.Image]] = []
        for some in batched(found, _LINES_AT_ONCE):
            on_lines(_readable([line for _, line, *_ in some]))
            rows += some
    if not rows:
        raise DataError("\n".join(failures))
    numbers, lines, scales, thumbnails = zip(*rows, strict=True)
    reasons, places = np.array([*map(_reason, lines)], object), np.array(numbers)
    pictures = Pictures(_readable(lines), None, _ids(originals)[places], originals.source)
    boxes = np.rint([(*line.box, line.first_ink) for line in lines] * np.array(scales)[:, None])
    return LineInputs(pictures, reasons, boxes, places, [*thumbnails], failures, request.notes)


def read_labelled_lines(
    source: Source | Pictures,
    preparation: Preparation,
    *,
    labels: Any,
    invert: bool | None,
    transpose: bool | None,
) -> tuple[Pictures, list[str]]:
    """Lines to score a run on, and notes on them. Of a source with parts, the test part."""
    with ExitStack() as stack:
        originals = read(source, request := Request(stack, "test", of_numbers=True), labels)["test"]
        if originals.labels is None:
            raise no_labels(originals, "scored", of_numbers=True)
        preparation = preparation.overridden(invert, stored_way(originals, transpose))
        lines, notes = main_lines(originals, preparation)
    return lines, request.notes + notes


def main_lines(originals: Originals, preparation: Preparation) -> tuple[Pictures, list[str]]:
    """One line for each picture, with its label if it has one, and notes on them."""
    labels, ids, source = number_labels(originals), _ids(originals), originals.source
    found = [lines for _, _, lines in _found(originals, preparation, None)]
    main = [max(lines, key=lambda line: line.weight) for lines in found]
    reasons = np.array([*map(_reason, main)])
    if len(long := np.flatnonzero(reasons == TOO_LONG)):
        raise DataError(
            f"{originals.place(long[0])}: the line is past the limit of {LONGEST} times its "
            "height. Crop it into shorter ones."
        )
    kinds = {
        "No writing was found in": reasons == BLANK,
        "Of several lines, only the main one is taken from": np.array([*map(len, found)]) > 1,
    }
    notes = [
        f"{text}: {some_of(ids[rows].tolist())}." for text, rows in kinds.items() if rows.any()
    ]
    return Pictures(ragged([line.pixels for line in main]), labels, ids, source), notes


def _found(
    originals: Originals, preparation: Preparation, failures: list[str] | None
) -> Iterator[tuple[int, Image.Image, list[Line]]]:
    places = ((block, row) for block in originals.blocks for row in range(len(block)))
    for place, (block, row) in enumerate(places):
        try:
            photo = photo_at(block, row)
        except DataError as error:
            if failures is None or isinstance(block, Stack):
                raise
            failures.append(str(error))
            continue
        if photo.mode == "L" and photo.getextrema() == (0, 1):  # a mask
            photo = ImageOps.autocontrast(photo)
        if preparation.transpose_photos:
            photo = photo.transpose(Image.Transpose.TRANSPOSE)
        yield place, photo, find_lines(photo, preparation.dark_ink) or [_NO_LINE]


def _readable(lines: Iterable[Line]) -> np.ndarray:
    return ragged([(_NO_LINE if _reason(line) else line).pixels for line in lines])


def _reason(line: Line) -> str:
    if not line.pixels.any():
        return BLANK
    return TOO_LONG if line.pixels.shape[1] > LONGEST * HEIGHT else ""


def _ids(originals: Originals) -> np.ndarray:
    own = originals.ids
    return row_numbers(len(originals)) if own is None else id_texts(own, originals.source)


def _thumbnail(photo: Image.Image, line: Line) -> Image.Image:
    left, top, right, bottom = (0, 0, *photo.size) if line is _NO_LINE else line.box
    left, around = min(left, line.first_ink), (bottom - top) // 5
    box = np.clip([left - around, top - around, right + around, bottom + around], 0, photo.size * 2)
    crop = photo.crop(tuple(box.tolist()))
    crop.thumbnail((LONGEST * HEIGHT, HEIGHT))
    return crop
