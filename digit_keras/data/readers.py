"""Reading one file or one folder of pictures, with the reader that its content calls for."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, cast

import numpy as np

from digit_keras.data import arrays
from digit_keras.data.cleaning import class_name
from digit_keras.data.limits import check_limit
from digit_keras.data.locations import finding, naming
from digit_keras.data.locations.storage import Location, contents, naming_damage, open_bytes
from digit_keras.data.photos import decoding
from digit_keras.data.photos.framing import frame
from digit_keras.data.pictures import Pictures
from digit_keras.data.tables.dataframes import read_parquet
from digit_keras.data.tables.text import read_table
from digit_keras.errors import DataError
from digit_keras.files import printable

_PARQUET_MAGIC = b"PAR1"
_ZIP_MAGIC = b"PK\x03\x04"
_DEEPEST = 8


def read_location(location: Location, part: str, *, strict: bool) -> Pictures:
    """The pictures at `location`. Of an .npz with several parts, `part` if it is there."""
    if location.is_dir():
        return _read_picture_folder(location)
    if _is_npz(location):
        for wanted in dict.fromkeys([part, "any", "train", "test"]):
            if (pictures := read_npz_part(location, wanted, strict=strict)) is not None:
                return pictures
        raise DataError(f"{location} holds no pictures. Save them as x_train, with y_train.")

    source = str(location)
    with open_bytes(location) as stream:
        start = stream.peek(8)
        if start.startswith((arrays.NPY_MAGIC, *arrays.IDX_TYPES)):
            pictures = _with_labels_beside(arrays.read_array(stream, source), location, strict)
        elif start.startswith(_PARQUET_MAGIC):
            return read_parquet(stream, source, strict=strict)
        elif start.startswith(_ZIP_MAGIC):
            raise DataError(
                f"{source} is a workbook or an archive. Save a workbook as 'CSV UTF-8', "
                "and give an archive a name that ends in .zip or .npz."
            )
        else:
            pictures = read_table(stream, source, strict=strict)
    if naming.is_emnist(location.name) and not start.startswith(arrays.NPY_MAGIC):
        upright = np.ascontiguousarray(pictures.pixels.transpose(0, 2, 1))
        return replace(pictures, pixels=upright, source=f"{pictures.source} (transposed)")
    return pictures


def read_npz_part(file: Location, part: str, *, strict: bool) -> Pictures | None:
    """The pictures in one part of an .npz; None if it has no such part, or is no .npz."""
    if not _is_npz(file):
        return None
    with open_bytes(file) as stream:
        found = arrays.read_npz(stream, str(file), part)
    if not found:
        return None
    if "labels" not in found:
        return _with_labels_beside(found["pixels"], file, strict)
    source = str(file) if part == "any" else f"{file} ({part})"
    return arrays.array_pictures(found["pixels"], found["labels"], source, strict=strict)


def _is_npz(file: Location) -> bool:
    return naming.unpacked(file.name).endswith(".npz") and file.is_file()


def _with_labels_beside(pixels: np.ndarray, file: Location, strict: bool) -> Pictures:
    if naming.is_labels(file.name) and pixels.ndim == 1:
        raise DataError(f"{file} holds labels only. Give the file of pictures that lies beside it.")
    labels = None
    companion = finding.labels_beside(file)
    if companion is not None:
        with open_bytes(companion) as stream:
            if _is_npz(companion):
                labels = arrays.read_npz(stream, str(companion), "any").get("pixels")
            else:
                labels = arrays.read_array(stream, str(companion))
    return arrays.array_pictures(pixels, labels, str(file), strict=strict)


def _read_picture_folder(folder: Location) -> Pictures:
    """A folder with one subfolder for each class, or with unlabelled pictures."""
    items = contents(folder)
    loose = [item for item in items if finding.is_photo(item)]
    files: list[Location] = []
    labels: list[str] = []
    for subfolder in (item for item in items if item.is_dir()):
        for file in _photos_under(subfolder, _DEEPEST):
            files.append(file)
            labels.append(class_name(subfolder.name))
            check_limit(folder, len(files), "pictures")
    if loose and files:
        raise DataError(
            f"{loose[0]} lies outside the class folders, so it has no label. "
            "Move it into one, or out of the way."
        )
    if not loose and not files:
        raise DataError(
            f"{folder} holds no data. Expected train.csv, IDX files, an .npz, or one subfolder of "
            "pictures for each class."
        )
    files = files or loose
    check_limit(folder, len(files), "pictures")
    ids = np.array([printable(file) for file in files])
    return Pictures(_decode(files), np.array(labels) if labels else None, ids, str(folder))


def _photos_under(folder: Location, depth: int) -> Iterator[Location]:
    for item in contents(folder):
        if finding.is_photo(item):
            yield item
        elif depth and item.is_dir():
            yield from _photos_under(item, depth - 1)


def _decode(files: list[Location]) -> np.ndarray:
    if isinstance(files[0], Path):
        return decoding.read_photos(cast(list[Path], files))
    framed = []
    for file in files:
        with naming_damage(file), file.open("rb") as stream:
            framed.append(frame(decoding.open_photo(cast(IO[bytes], stream), str(file))).pixels)
    return np.array(framed)
