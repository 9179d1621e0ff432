"""Reading whatever a user asks to have predicted: files, folders, zips, arrays and tables."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePath

import numpy as np
import pandas as pd
from PIL import Image

from digit_keras.data import photos
from digit_keras.data.framing import frame
from digit_keras.data.pictures import SIDE, Pictures
from digit_keras.errors import DataError

Input = str | os.PathLike[str] | Image.Image | np.ndarray | pd.DataFrame

THUMBNAIL_SIDE = 3 * SIDE


@dataclass(frozen=True, eq=False)
class Inputs:
    """Everything that could be read, in the order given."""

    pictures: Pictures
    blank: np.ndarray
    """For each picture, whether it has no ink."""
    failures: list[str]
    """One message for each file that could not be read."""
    _thumbnails: dict[int, Image.Image]

    def thumbnail(self, row: int) -> Image.Image:
        """The original of the picture at `row`: grey or RGB, at most 84 pixels a side."""
        return self._thumbnails.get(row) or Image.fromarray(self.pictures.pixels[row])


def read_inputs(inputs: Input | Iterable[Input]) -> Inputs:
    """Read one input or several. Raises DataError if no picture at all can be read."""
    single = isinstance(inputs, str | os.PathLike | pd.DataFrame) or hasattr(
        inputs, "__array_interface__"
    )
    reader = _Reader()
    for item in [inputs] if single else inputs:
        reader.add(item)
    return reader.finish()


@dataclass
class _Reader:
    parts: list[Pictures] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    thumbnails: dict[int, Image.Image] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    count: int = 0

    def add(self, item: Input) -> None:
        from digit_keras.data.sources import read_pictures

        is_path = isinstance(item, str | os.PathLike)
        self.sources.append(str(item) if is_path else "memory")
        if isinstance(item, str | os.PathLike):
            self.add_path(Path(item).expanduser())
        elif isinstance(item, Image.Image):
            self.add_photo(photos.plain_photo(item), str(self.count + 1))
        elif isinstance(item, pd.DataFrame):
            self.add_pictures(read_pictures(item))
        else:
            self.add_array(np.asarray(item))

    def add_path(self, path: Path) -> None:
        try:
            if path.is_dir():
                files = _pictures_among(p.relative_to(path) for p in path.rglob("*"))
                if not files:
                    raise DataError(f"{path}: no pictures in this folder.")
                for file in files:
                    self.add_path(path / file)
            elif path.suffix.lower() in photos.SUFFIXES:
                self.add_photo(photos.open_photo(path, str(path)), str(path))
            else:
                from digit_keras.data.sources import read_pictures

                self.add_pictures(read_pictures(path))
        except DataError as error:
            self.failures.append(str(error))

    def add_array(self, array: np.ndarray) -> None:
        array = photos.eight_bit(array)
        if array.shape[1:] in ((SIDE, SIDE), (SIDE, SIDE, 1), (SIDE * SIDE,)):
            for pixels in array.reshape(-1, SIDE, SIDE):
                self.add_photo(Image.fromarray(pixels), str(self.count + 1))
        else:
            self.add_photo(photos.plain_photo(Image.fromarray(array)), str(self.count + 1))

    def add_photo(self, photo: Image.Image, name: str) -> None:
        pixels = frame(photo)
        photo.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
        self.thumbnails[self.count] = photo
        self.add_pictures(Pictures(pixels[None], None, np.array([name]), name))

    def add_pictures(self, pictures: Pictures) -> None:
        self.parts.append(pictures)
        self.count += len(pictures)

    def finish(self) -> Inputs:
        if not self.count:
            raise DataError("\n".join(self.failures) or "No pictures were given.")
        pixels = np.concatenate([part.pixels for part in self.parts])
        ids = np.concatenate([part.ids for part in self.parts])
        pictures = Pictures(pixels, None, ids, ", ".join(dict.fromkeys(self.sources)))
        return Inputs(pictures, ~pixels.any(axis=(1, 2)), self.failures, self.thumbnails)


def _pictures_among(paths: Iterable[PurePath]) -> list[PurePath]:
    return sorted(p for p in paths if p.suffix.lower() in photos.SUFFIXES)
