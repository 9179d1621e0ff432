"""The pictures in one data file, with the labels that lie in it or beside it."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from digit_keras.data.labels import id_texts, one_each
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
        groups: dict[str, dict[str, Array]] = {}
        for name, array in arrays.items():
            groups.setdefault(naming.part_of(name) or WHOLE, {})[name] = array
        groups = {part: group for part, group in groups.items() if _pixel_names(group)}
        if not groups:
            raise _no_pictures(file, arrays)
        return {
            role: replace(_read_group(groups[part], str(file), part), transposed=transposed)
            for role, part in naming.roles(groups, main, also).items()
        }


def with_labels(originals: Originals, labels: Location | pd.DataFrame) -> Originals:
    """Label pictures from a second file or table: by id if both have ids, else in order."""
    source = "the given labels" if isinstance(labels, pd.DataFrame) else str(labels)
    if not isinstance(labels, pd.DataFrame):
        if (kind := formats.kind_of(labels)) in formats.ARRAY_KINDS:
            with formats.open_arrays(labels, kind) as arrays:
                values = arrays[max(arrays, key=naming.is_labels)].load()
            return replace(originals, labels=one_each(values, source), labels_source=source)
        labels = formats.read_list(labels)
    if len(labels) == len(originals) + 1 and labels.iloc[0].tolist() == ["0"]:
        labels = labels[1:]  # pandas's name for a column that has none

    names = dict(enumerate(map(columns.plain_name, map(str, labels.columns))))
    shared = [i for i in names if labels.columns[i] in originals.columns]
    ids = columns.id_columns(names)
    ids = [i for i in shared if i in ids or labels.iloc[:, i].is_unique] + ids
    if not ids and labels.shape[1] == 2 and originals.ids is not None:
        ids = [0] * labels.iloc[:, 0].is_unique
    chosen = columns.label_columns(names) or [i for i in names if i not in ids]
    if not (chosen and len(labels)):
        raise DataError(f"{source} holds no labels. Give it a column named 'label'.")
    values = columns.labels_in(labels.iloc[:, chosen], source)
    if ids:
        own = originals.columns.get(labels.columns[ids[0]], originals.ids)
        values = values[_rows_by_id(own, labels.iloc[:, ids[0]].to_numpy(), originals, source)]
    return replace(originals, labels=values, labels_source=source)


def _rows_by_id(
    own: np.ndarray | None, listed: np.ndarray, originals: Originals, source: str
) -> np.ndarray:
    index = pd.Index(id_texts(listed, source))
    if own is None:  # Ids that count the rows give their order; any others say nothing.
        for start in (0, 1):
            if set(index) == set(counted := (np.arange(len(index)) + start).astype(str)):
                return index.get_indexer(counted)
        return np.arange(len(index))
    if not index.is_unique:
        raise DataError(f"{source} has the id {index[index.duplicated()][0]!r} twice. Remove one.")
    rows = index.get_indexer(texts := id_texts(own, originals.source))
    if rows.min() < 0:
        raise DataError(
            f"{source} has no label for the id {str(texts[rows.argmin()])!r} of "
            f"{originals.source}. Check that they belong together."
        )
    return rows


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


def _no_pictures(file: Location, arrays: dict[str, Array]) -> DataError:
    if naming.is_labels(file.name):
        return DataError(
            f"{file} holds labels only. Give the file of pictures that lies beside it."
        )
    shapes = ", ".join(f"{name} {array.shape}".strip() for name, array in list(arrays.items())[:6])
    return DataError(
        f"{file} holds no pictures, only shape {shapes or '()'}. Save them as x_train, of shape "
        "(n, height, width), with y_train."
    )
