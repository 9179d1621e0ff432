"""The pictures in one data file, with the labels that lie in it."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from digit_keras.data.labels import one_each
from digit_keras.data.locations import naming
from digit_keras.data.locations.naming import WHOLE
from digit_keras.data.locations.storage import Location
from digit_keras.data.readers import formats
from digit_keras.data.readers.arrays import read_array
from digit_keras.data.readers.formats import Array
from digit_keras.data.readers.originals import Originals
from digit_keras.data.tables import columns
from digit_keras.errors import DataError


def read_file(file: Location, main: str, also: Collection[str] = ()) -> dict[str, Originals]:
    """The part of the file that suits `main` best, and those of `also` that it has beside it."""
    kind = formats.kind_of(file)
    if kind not in formats.ARRAY_KINDS:
        table = formats.read_table(file, kind)
        return {main: replace(table, transposed=naming.is_emnist(file.name))}
    transposed = naming.is_emnist(file.name) and kind not in ("npy", "npz")
    with formats.open_arrays(file, kind) as arrays:
        parts = read_arrays(arrays, str(file), main, also)
    return {role: replace(part, transposed=transposed) for role, part in parts.items()}


def read_arrays(
    arrays: dict[str, Array], source: str, main: str, also: Collection[str]
) -> dict[str, Originals]:
    """The same of named arrays, such as x_train, y_train and x_test."""
    groups: dict[str, dict[str, Array]] = {}
    for name, array in arrays.items():
        groups.setdefault(naming.part_of(name) or WHOLE, {})[name] = array
    groups = {part: group for part, group in groups.items() if _pixel_names(group)}
    if not groups:
        raise _no_pictures(source, arrays)
    roles = naming.roles(groups, main, also)
    return {role: _read_group(groups[part], source, part) for role, part in roles.items()}


def _pixel_names(arrays: dict[str, Array]) -> list[str]:
    return [
        name
        for name, (shape, _) in arrays.items()
        if not naming.is_labels(name)
        and (len(shape) in (3, 4) or (len(shape) == 2 and _may_be_pictures(*shape)))
    ]


def _may_be_pictures(rows: int, width: int) -> bool:
    return rows == width > 7 or columns.is_row_of_pixels(width) or rows == 784


def _read_group(arrays: dict[str, Array], file: str, part: str) -> Originals:
    name, *others = _pixel_names(arrays)
    if others:
        raise DataError(
            f"{file} holds several arrays of pictures: {', '.join([name, *others][:6])}. "
            "Name them x_train and x_test, with y_train and y_test."
        )
    source = file if part == WHOLE else f"{file} ({part})"
    named = [other for other in arrays if naming.is_labels(other)]
    if len(named) > 1:
        named = [other for other in named if naming.subject(other) == naming.subject(name)]
    if set(arrays) == {"arr_0", "arr_1"}:
        named = list(set(arrays) - {name})
    labels = one_each(arrays[named[0]].load(), source) if len(named) == 1 else None
    ids = [arrays[other].load().ravel() for other in arrays if naming.is_ids(other)]

    pixels = arrays[name].load()
    pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    if pixels.ndim == 2 and len(pixels) != (count := None if labels is None else len(labels)):
        by_column = pixels.shape[1] == count or not columns.is_row_of_pixels(pixels.shape[1])
        pixels = pixels.T if by_column and len(pixels) != pixels.shape[1] else pixels
    read = read_array(pixels, source, many=True)
    unique = (each for each in ids if len(np.unique(each)) == len(each) == len(read))
    return replace(
        read, labels=read.labels if labels is None else labels, ids=next(unique, read.ids)
    )


def _no_pictures(file: str, arrays: dict[str, Array]) -> DataError:
    if naming.is_labels(PurePath(file).name):
        return DataError(
            f"{file} holds labels only. Give the file of pictures that lies beside it."
        )
    shapes = ", ".join(f"{name} {array.shape}".strip() for name, array in list(arrays.items())[:6])
    return DataError(
        f"{file} holds no pictures, only shape {shapes or '()'}. Save them as x_train, of shape "
        "(n, height, width), with y_train."
    )
