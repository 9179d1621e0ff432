"""Reading whatever a user asks to have predicted: files, folders, zips, arrays and tables."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, TypeAlias, cast

import numpy as np
import pandas as pd
from PIL import Image

from digit_keras.data.cleaning import AREA, Origin, checked_pixels, is_dark_on_light, row_numbers
from digit_keras.data.limits import check_limit
from digit_keras.data.locations import naming, storage
from digit_keras.data.photos import decoding
from digit_keras.data.photos.framing import frame
from digit_keras.data.photos.masks import border
from digit_keras.data.pictures import SIDE, Pictures
from digit_keras.data.sources import read_pictures
from digit_keras.errors import DataError

Input: TypeAlias = str | os.PathLike[str] | Image.Image | np.ndarray | pd.DataFrame

THUMBNAIL_SIDE = 3 * SIDE
_FAINTEST = 16
_ARRAY = "the given array"


@dataclass(frozen=True, eq=False)
class Inputs:
    """Everything that could be read, in the order given."""

    pictures: Pictures
    """Without labels."""
    blank: np.ndarray
    """For each picture, whether it has no ink."""
    failures: list[str]
    """One message for each file that could not be read."""
    _thumbnails: dict[int, Image.Image] = field(repr=False)

    def thumbnail(self, row: int) -> Image.Image:
        """The original of the picture at `row`: grey or RGB, at most 84 pixels a side."""
        row %= len(self.pictures)
        return self._thumbnails.get(row) or Image.fromarray(self.pictures.pixels[row])


def read_inputs(inputs: Input | Iterable[Input]) -> Inputs:
    """Read one input or several. Raises DataError if no picture at all can be read."""
    reader = _Reader()
    for item in each_input(inputs):
        reader.add(item)
    return reader.finish()


def each_input(given: Any) -> Iterable[Input]:
    """The inputs that `given` stands for. Of (pixels, labels), the pixels."""
    if _is_labelled(given):
        return [given[0]]
    return given if _is_several(given) else [given]


def _is_labelled(given: object) -> bool:
    """Whether this is many pictures with a label for each, and not two inputs."""
    if isinstance(given, tuple) and len(given) == 2:
        with suppress(ValueError, TypeError):  # they are no arrays
            shape, labels = np.shape(given[0]), np.asarray(given[1])
            many = len(shape) > 2 or (len(shape) == 2 and shape[1] >= AREA)
            if many and labels.shape[:1] == shape[:1]:
                column = labels.size == len(labels)
                return column or (labels.ndim == 2 and bool((labels.sum(axis=1) == 1).all()))
    return False


def _is_several(inputs: object) -> bool:
    if isinstance(inputs, str | bytes | pd.DataFrame):
        return False
    if hasattr(inputs, "__array__"):
        return np.asarray(inputs).dtype.kind in "OU"  # a column of paths, not pixels
    return isinstance(inputs, Iterable)


class _Reader:
    """Gathers pictures, and the failures among them."""

    def __init__(self) -> None:
        self.pixels: list[np.ndarray] = []
        self.ids: list[np.ndarray] = []
        self.sources: list[str] = []
        self.thumbnails: dict[int, Image.Image] = {}
        self.failures: list[str] = []
        self.count = 0

    def add(self, item: Input) -> None:
        if isinstance(item, str | os.PathLike):
            self.sources.append(os.fspath(item))
            with self.noting_failure():
                self.add_path(item)
        elif isinstance(item, Image.Image):
            self.sources.append("the given picture")
            with self.noting_failure():
                self.add_photo(decoding.plain_photo(item, f"Picture {self.count + 1}"))
        elif isinstance(item, pd.DataFrame):
            self.sources.append("the given DataFrame")
            self.add_table(read_pictures(item))
        else:
            self.sources.append(_ARRAY)
            self.add_array(item)

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            self.failures.append(str(error))

    def add_path(self, name: str | os.PathLike[str]) -> None:
        path = Path(name).expanduser()
        with ExitStack() as stack, storage.naming_damage(path):
            if os.fspath(name) and path.is_dir():
                files = list(self.photos_under(path, set()))
            elif naming.is_zip(path.name):
                files = list(self.photos_under(storage.zip_as_folder(path, stack), set()))
            else:
                files = [path] if _is_photo(path) else []
            check_limit(path, len(files), "pictures")
            for file in files:
                with self.noting_failure(), storage.naming_damage(file), file.open("rb") as stream:
                    self.add_photo(
                        decoding.open_photo(cast(IO[bytes], stream), str(file)), str(file)
                    )
        if not files:
            self.add_table(read_pictures(name))

    def photos_under(self, folder: storage.Location, seen: set[str]) -> Iterator[storage.Location]:
        """`seen` holds the folders above, so that a link back to one of them is not followed."""
        place = os.path.realpath(str(folder))
        if place in seen:
            return
        with self.noting_failure():
            for item in storage.contents(folder):
                if item.is_dir():
                    yield from self.photos_under(item, seen | {place})
                elif _is_photo(item):
                    yield item

    def add_array(self, array: Any) -> None:
        if np.shape(array)[1:] == (SIDE * SIDE + 1,) and np.median(array) == 0:
            return self.add_table(read_pictures(array))  # rows with a label, not one wide photo
        stack = _as_stack(array)
        if stack.shape[1:] != (SIDE, SIDE) or len(stack) == 1:
            for pixels in stack:
                self.add_photo(decoding.plain_photo(Image.fromarray(pixels), _ARRAY))
            return
        self.add_batch(stack)

    def add_batch(self, stack: np.ndarray) -> None:
        """Many 28×28 pictures are a data set, and must reach the model as they do in training."""
        first, inverted = self.count, is_dark_on_light(stack)
        pixels = 255 - stack if inverted else stack.copy()
        for row in np.flatnonzero(inverted | ((border(stack) < 24).mean(axis=-1) <= 0.25)).tolist():
            self.thumbnails[first + row] = original = Image.fromarray(stack[row])
            if not inverted:  # a stray on paper, among pictures on black
                pixels[row] = frame(original).pixels
        self.append(pixels, row_numbers(first + len(stack))[first:])

    def add_photo(self, photo: Image.Image, name: str | None = None) -> None:
        pixels = frame(photo).pixels
        photo.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
        self.thumbnails[self.count] = photo
        self.append(pixels[None], np.array([name or str(self.count + 1)]))

    def add_table(self, table: Pictures) -> None:
        self.append(table.pixels, table.ids)

    def append(self, pixels: np.ndarray, ids: np.ndarray) -> None:
        self.pixels.append(pixels)
        self.ids.append(ids)
        self.count += len(pixels)

    def finish(self) -> Inputs:
        if not self.count:
            raise DataError("\n".join(self.failures) or "No pictures were given.")
        pixels, ids = np.concatenate(self.pixels), np.concatenate(self.ids)
        first, *others = dict.fromkeys(self.sources)
        source = f"{first} and {len(others):,} more" if others else first
        blank = np.ptp(pixels, axis=(1, 2)) < _FAINTEST
        return Inputs(Pictures(pixels, None, ids, source), blank, self.failures, self.thumbnails)


def _is_photo(file: storage.Location) -> bool:
    return file.suffix.lower() in decoding.SUFFIXES


def _as_stack(given: Any) -> np.ndarray:
    """One picture or many, as uint8 of shape (n, height, width) or (n, height, width, channels)."""
    array = np.asarray(given)
    if array.dtype.kind not in "biuf" or not array.ndim:
        raise DataError(
            f"Cannot read pictures from this {type(given).__name__}. "
            "Give paths, Pillow images, arrays of numbers or DataFrames."
        )
    stack = array
    if array.ndim <= 2 and array.shape[-1] == SIDE * SIDE:
        stack = array.reshape(-1, SIDE, SIDE)
    elif array.ndim == 2 or (array.ndim == 3 and array.shape[-1] <= 4):
        stack = array[None]
    elif array.ndim == 4 and array.shape[1] <= 4 < array.shape[-1]:
        stack = np.moveaxis(array, 1, -1)
    if stack.ndim == 4 and stack.shape[-1] == 1:
        stack = stack[..., 0]
    if not (stack.size and (stack.ndim == 3 or (stack.ndim == 4 and stack.shape[-1] <= 4))):
        raise DataError(
            f"An array of shape {array.shape} holds no pictures. Give one as (height, width) or "
            "(height, width, channels), or many as (n, height, width) or (n, 784)."
        )
    if stack.shape[1:] == (SIDE, SIDE):  # as in training
        pixels, _ = checked_pixels(stack.reshape(-1, AREA), Origin(_ARRAY), strict=True)
        return pixels.reshape(stack.shape)
    return decoding.eight_bit(stack, _ARRAY)
