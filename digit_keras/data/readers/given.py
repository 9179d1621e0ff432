"""Telling apart the things that a user may give: paths, bytes, pairs, lists and data sets."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from numbers import Number
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from PIL import Image

from digit_keras.data.labels import one_each
from digit_keras.data.limits import LIMITS, check_limit
from digit_keras.data.locations.naming import PARTS, roles
from digit_keras.data.locations.path_labels import FIELD
from digit_keras.data.locations.storage import in_memory
from digit_keras.data.photos.decoding import is_photo
from digit_keras.data.pictures import Pictures
from digit_keras.data.readers.arrays import picture_shape, read_array
from digit_keras.data.readers.data_files import read_arrays
from digit_keras.data.readers.formats import Array, kind_of
from digit_keras.data.readers.label_files import with_labels
from digit_keras.data.readers.originals import Originals, Photo, Stack, joined
from digit_keras.data.readers.photo_folders import read_photo_files
from digit_keras.data.readers.request import Request
from digit_keras.data.readers.stored import read_location
from digit_keras.data.tables.columns import SPLIT_NAME, plain_name
from digit_keras.data.tables.dataframes import read_frame, with_named_index
from digit_keras.errors import DataError

type Source = (
    str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | np.ndarray | pd.DataFrame | Iterable
)
"""A file, folder or zip; pictures in memory; (pictures, labels); or several of these."""

_ARRAY, _FILE = "the given array", "the given file"
_PICTURE_KEYS = ("image", "images", "img", "pixels", "x", "data")
_TF_ENDLESS = -1


def read(source: Source, request: Request, labels: Any = None) -> dict[str, Originals]:
    """The parts of `source` that `request` asks for, by name. `labels` is the setting."""
    if isinstance(labels, str) and labels.count(FIELD) == 1:
        request.pattern = labels
    elif isinstance(labels, str | os.PathLike):
        request.table = _table_at(Path(labels).expanduser(), source)
    elif isinstance(labels, pd.DataFrame):
        request.table = with_named_index(labels)
    elif isinstance(labels, Mapping) or (isinstance(labels, pd.Series) and _has_ids(labels)):
        series = pd.Series(labels)
        request.table = pd.DataFrame(
            {series.index.name or "id": series.index, "label": series.to_numpy()}
        )
    parts = _read(source, request)
    main = parts[request.main]
    if main.names is None and labels is not None and request.pattern:
        raise DataError(f"labels is a pattern for picture files, but {main.source} has none.")
    if main.names is None and request.table is not None:  # Picture files have used it already.
        parts[request.main] = with_labels(main, request.table)
    elif labels is not None and not request.pattern and request.table is None:
        parts[request.main] = _in_order(main, labels, source)
    if splits := [name for name in main.columns if SPLIT_NAME.fullmatch(plain_name(name))]:
        request.notes.append(f"Passed over the column {splits[0]!r}: all of {main.source} is read.")
    return parts


def _has_ids(labels: pd.Series) -> bool:
    """A plain index of numbers is mostly left over from shuffling."""
    return labels.index.name is not None or not pd.api.types.is_numeric_dtype(labels.index)


def _table_at(path: Path, source: Source) -> Path:
    start = Path(source if isinstance(source, str | os.PathLike) else "").expanduser()
    for place in (path, start / path, start.parent / path):
        if place.is_file():
            return place
    raise DataError(
        f"labels must be a table that exists, or a pattern with one {FIELD} in it, such as "
        f"'*/{FIELD}_*', but got '{path}'."
    )


def _in_order(originals: Originals, labels: Any, source: Source) -> Originals:
    if originals.names is not None and isinstance(source, str | os.PathLike) and len(originals) > 1:
        raise DataError(f"The pictures in {source} have no plain order. Give (paths, labels).")
    return replace(originals, labels=one_each(labels, "the given labels"))


def _read(source: Source, request: Request) -> dict[str, Originals]:
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if not os.fspath(source) or not os.path.exists(path):  # noqa: PTH110 (it never raises)
            raise DataError(f"'{source}' does not exist. Check the path, from {Path.cwd()}.")
        return read_location(path, request)
    if hasattr(source, "read") and not isinstance(source, pd.DataFrame):
        content = source.read()
        source = content.encode() if isinstance(content, str) else content
    if isinstance(source, bytes | bytearray):
        if kind_of(file := in_memory(source, _FILE)) != "photo":
            return read_location(file, replace(request, listings={}))
        return {request.main: Originals(_FILE, [Photo(file, _FILE)])}
    if isinstance(source, Pictures):
        stack = Stack(source.pixels, source.source)
        return {request.main: Originals(source.source, [stack], source.labels, source.ids)}
    if isinstance(getattr(source, "train", None), Pictures):  # a Dataset
        have = [name for name in PARTS if getattr(source, name)]
        chosen = roles(have, request.main, request.also).items()
        return {role: _read(getattr(source, name), request)[request.main] for role, name in chosen}
    if isinstance(source, Mapping) and not any(key in source for key in _PICTURE_KEYS):
        loaded = {str(name): np.asarray(value) for name, value in source.items()}
        arrays = {name: Array(array.shape, array.view) for name, array in loaded.items()}
        return read_arrays(arrays, "the given dictionary", request.main, request.also)
    if _is_several(source):
        return _read_several(source, request)
    return {request.main: _read_in_memory(source, request)}


def _read_in_memory(source: Any, request: Request) -> Originals:
    if isinstance(source, Mapping):
        source = _as_pair(source)
    if _is_pair(source):
        return _read_pair(source[0], source[1], request)
    if isinstance(source, pd.DataFrame):
        return read_frame(source, "the given DataFrame")
    if isinstance(source, Image.Image):
        return Originals("the given picture", [Photo(source, "the given picture")])
    return read_array(source, _ARRAY, many=request.main == "train")


def _read_pair(pictures: Any, labels: Any, request: Request) -> Originals:
    if _is_tensor(pictures) and not _is_several(pictures):
        originals = read_array(pictures, _ARRAY, many=np.size(labels) > 1)
    else:
        plain = Request(request.stack, request.main, labelled=False, notes=request.notes)
        originals = _read(pictures, plain)[request.main]
    return _in_order(originals, labels, pictures)


def _read_several(sources: Any, request: Request) -> dict[str, Originals]:
    if hasattr(sources, "as_numpy_iterator"):
        return {request.main: _read_tf_dataset(sources, request)}
    items = list(islice(sources, LIMITS["pictures"] + 1))
    check_limit("The given list", len(items), "pictures")
    if not items:
        raise DataError("No pictures were given.")
    if isinstance(sources, tuple) and all(_is_pair(item) for item in items):
        raise DataError("A tuple must be (pixels, labels). Give a second such pair as test_data.")
    items = list(map(_plain_item, items))
    if all(map(_is_labelled_picture, items)):
        pictures, labels = zip(*items, strict=True)
        return {request.main: _read_pair(list(pictures), np.array(labels), request)}
    # One by one, many small arrays would take long.
    shape, *others = {np.shape(item) if _is_tensor(item) else () for item in items}
    if not others and (shape := picture_shape(shape)):
        return _read(np.stack(items).reshape(len(items), *shape), request)
    if all(map(is_photo, items)):
        return {request.main: read_photo_files([Path(i).expanduser() for i in items], request)}

    found: dict[str, list[Originals]] = {}
    for item in items:
        try:
            for name, part in _read(item, request).items():
                found.setdefault(name, []).append(part)
        except DataError as error:
            if request.failures is None or not isinstance(item, str | os.PathLike):
                raise
            request.failures.append(str(error))
    if not found:
        raise DataError("\n".join(request.failures or []))
    return {name: joined(parts) for name, parts in found.items()}


def _plain_item(item: Any) -> Any:
    """An element as other libraries give it: a dictionary, a path in bytes, or channels first."""
    item = _as_pair(item) if isinstance(item, Mapping) else item
    if isinstance(item, bytes) and len(item) < 4096 and is_photo(path := os.fsdecode(item)):
        return path
    if isinstance(item, tuple) and len(item) == 2:
        picture, label = _plain_item(item[0]), item[1]
        is_one = _is_tensor(picture) and np.ndim(picture) == 3 and not np.ndim(label)
        is_first = is_one and picture.shape[0] <= 4 < picture.shape[-1]
        return np.moveaxis(np.asarray(picture), 0, -1) if is_first else picture, label
    return item


def _read_tf_dataset(dataset: Any, request: Request) -> Originals:
    if dataset.cardinality() == _TF_ENDLESS:
        raise DataError("The given tf.data.Dataset never ends. Give it before `repeat`.")
    originals = _read_several(dataset.as_numpy_iterator(), replace(request, also=()))[request.main]
    labels = originals.labels
    names = getattr(dataset, "class_names", None)
    # Given a list of labels, Keras keeps their values, which are no places in `names`.
    if labels is not None and names and labels.astype(int).max() < len(names):
        labels = np.array(names)[labels.astype(int)]
    return replace(originals, source="the given tf.data.Dataset", labels=labels)


def _as_pair(record: Mapping[str, Any]) -> Any:
    """The pictures and labels in a dictionary, as scikit-learn and Hugging Face give them."""
    pictures = [key for key in _PICTURE_KEYS if key in record]
    labels = [key for key in ("label", "labels", "target", "y") if key in record]
    if not pictures:
        raise DataError(
            f"The given {type(record).__name__} has no key such as 'image' or 'data'. "
            "Give (pixels, labels)."
        )
    return (record[pictures[0]], record[labels[0]]) if labels else record[pictures[0]]


def _is_several(given: Any) -> bool:
    if isinstance(given, pd.DataFrame | Mapping | Image.Image) or _is_pair(given):
        return False
    if hasattr(given, "toarray"):  # a sparse matrix
        return False
    if hasattr(given, "__array__"):
        return np.ndim(given) == 1 and np.asarray(given).dtype.kind in "OUT"  # a column of paths
    return isinstance(given, Iterable) and not _is_nested_numbers(given)


def _is_nested_numbers(given: Any) -> bool:
    return isinstance(given, Number) or (
        isinstance(given, list) and bool(given) and _is_nested_numbers(given[0])
    )


def _is_pair(given: Any) -> bool:
    """Whether this is (pictures, labels), and not two sources."""
    if not (isinstance(given, tuple | list) and len(given) == 2):
        return False
    pictures, labels = given
    if isinstance(given, list) and not _is_tensor(labels):  # Two lists of numbers are two rows.
        is_row = isinstance(pictures, list) and isinstance(next(iter(pictures), 0), Number)
        if is_row or not isinstance(labels, list):
            return False
    if isinstance(labels, str | bytes | os.PathLike | Image.Image) or _is_pair(labels):
        return False
    try:
        labels = np.asarray(labels)
    except ValueError:
        return False
    is_numeric = labels.dtype.kind in "biuf"
    if labels.ndim == 2:
        is_one_hot = is_numeric and bool((labels.sum(axis=1) == 1).all())
        return is_one_hot or labels.shape[1] == 1 or _fit_stack(labels, pictures)
    if is_numeric:  # Two flattened pictures are alike.
        return labels.ndim < 2 and not (np.ndim(labels) and _is_flat(pictures, labels.size))
    first = next(labels.flat, "")
    return labels.ndim == 1 and isinstance(first, str | bytes | Number) and not is_photo(first)


def _fit_stack(labels: np.ndarray, pictures: Any) -> bool:
    """Whether there is a row for each picture of a stack, and the rows are no further picture."""
    shape: tuple[int, ...] = getattr(pictures, "shape", ())
    return (
        len(shape) > 2
        and not picture_shape(shape)
        and shape[0] == len(labels)
        and labels.shape != shape[1:3]
    )


def _is_flat(picture: Any, size: int) -> bool:
    is_row = isinstance(picture, np.ndarray) and picture.dtype.kind in "biuf"
    return is_row and picture.shape == (size,)


def _is_labelled_picture(item: Any) -> bool:
    if not (isinstance(item, tuple) and len(item) == 2):
        return False
    picture, label = item
    if isinstance(picture, Image.Image) or is_photo(picture):
        return not (isinstance(label, Image.Image) or is_photo(label))
    return _is_tensor(picture) and picture_shape(np.shape(picture)) is not None


def _is_tensor(item: Any) -> bool:
    return hasattr(item, "__array__") and not isinstance(item, pd.DataFrame)
