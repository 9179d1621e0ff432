"""Reading pictures that come as arrays: in memory, or in IDX, .npy and .npz files."""

import math
import struct
import tokenize
from typing import IO, Any

import numpy as np
import pandas as pd

from digit_keras.data.cleaning import AREA, Origin, make_pictures, to_numbers
from digit_keras.data.limits import LIMITS, check_limit
from digit_keras.data.locations import naming
from digit_keras.data.locations.storage import open_zip, read_claimed
from digit_keras.data.pictures import SIDE, Pictures
from digit_keras.data.tables.dataframes import read_frame
from digit_keras.errors import DataError

NPY_MAGIC = np.lib.format.MAGIC_PREFIX
IDX_TYPES = {
    b"\0\0\x08": "u1",
    b"\0\0\x09": "i1",
    b"\0\0\x0b": ">i2",
    b"\0\0\x0c": ">i4",
    b"\0\0\x0d": ">f4",
    b"\0\0\x0e": ">f8",
}
_ONE_PICTURE = {(AREA,), (SIDE, SIDE), (SIDE, SIDE, 1), (1, SIDE, SIDE)}


def array_pictures(pixels: Any, labels: Any, source: str, *, strict: bool) -> Pictures:
    """Make pictures from an array or DataFrame of pixels and, if there are any, their labels."""
    if not isinstance(pixels, pd.DataFrame):
        pixels = _as_array(pixels, source)
        if pixels.shape in _ONE_PICTURE:
            pixels = pixels[None]
        if pixels.shape[1:] in _ONE_PICTURE:
            check_limit(source, len(pixels), "pictures")
            numbers = to_numbers(pixels.reshape(-1, AREA))
            labels = _one_label_each(labels, len(pixels), source)
            return make_pictures(numbers, labels, None, Origin(source), strict=strict)
        if not _holds_pictures(pixels.shape):
            raise _wrong_shape(source, pixels.shape)
        pixels = pd.DataFrame(pixels, copy=False)
    if labels is not None:
        given = pd.DataFrame({"label": _one_label_each(labels, len(pixels), source)}, pixels.index)
        pixels = pd.concat([given, pixels.drop(columns="label", errors="ignore")], axis=1)
    return read_frame(pixels, source, strict=strict)


def read_array(stream: IO[bytes], source: str) -> np.ndarray:
    """The array in an IDX or .npy file."""
    shape, dtype, order = _read_header(stream, source)
    if dtype.hasobject:
        raise DataError(
            f"{source} holds Python objects, and loading them could run code. "
            "Save plain arrays of numbers or text."
        )
    check_limit(source, shape[0] if shape else 0, "pictures")
    if math.prod(shape[1:]) > LIMITS["columns"]:
        raise _wrong_shape(source, shape)
    content = read_claimed(stream, math.prod(shape) * dtype.itemsize, source)
    array = np.frombuffer(content, dtype).reshape(shape, order=order)
    return array.astype(dtype.newbyteorder("="), copy=False)


def read_npz(stream: IO[bytes], source: str, part: str) -> dict[str, np.ndarray]:
    """The `pixels` and any `labels` of an .npz's "train" or "test" part; {} if it has none.

    Arrays whose names show no part count as "any".
    """
    with open_zip(stream, source) as archive:
        members = {name[:-4]: name for name in archive.namelist() if name.endswith(".npy")}
        check_limit(source, len(members), "columns")
        shapes = {}
        for name, member in members.items():
            if (naming.part_of(name) or "any") == part:
                with archive.open(member) as file:
                    shapes[name] = _read_header(file, source)[0]
        arrays = {}
        for role, name in _choose_arrays(shapes, source).items():
            with archive.open(members[name]) as file:
                arrays[role] = read_array(file, f"{source} ({name})")
        return arrays


def _choose_arrays(shapes: dict[str, tuple[int, ...]], source: str) -> dict[str, str]:
    labels = [name for name in shapes if naming.is_labels(name)]
    pixels = [name for name in shapes if name not in labels and _holds_pictures(shapes[name])]
    pixels = [name for name in pixels if not naming.is_validation(name)] or pixels
    if len(pixels) > 1:
        raise DataError(
            f"{source} holds several arrays of pictures: {', '.join(pixels)}. "
            "Name them x_train and x_test, with y_train and y_test."
        )
    if not pixels:  # Perhaps a file of labels, or pictures of another size.
        rest = [name for name in shapes if shapes[name] and name not in labels] or labels
        return {"pixels": rest[0]} if rest else {}
    if len(labels) > 1:
        labels = [name for name in labels if naming.belong_together(name, pixels[0])]
    if not labels and set(shapes) == {"arr_0", "arr_1"}:
        labels = list(set(shapes) - set(pixels))
    return {"pixels": pixels[0]} | ({"labels": labels[0]} if len(labels) == 1 else {})


def _read_header(stream: IO[bytes], source: str) -> tuple[tuple[int, ...], np.dtype, Any]:
    """An array file's shape, type and order in memory."""
    start = stream.read(4)
    try:
        if start[:3] in IDX_TYPES:
            shape = struct.unpack(f">{start[3]}I", stream.read(4 * start[3]))
            return shape, np.dtype(IDX_TYPES[start[:3]]), "C"
        if start + stream.read(4) == NPY_MAGIC + b"\x01\0":  # Later versions are for records.
            shape, by_column, dtype = np.lib.format.read_array_header_1_0(stream)
            if min(shape, default=0) >= 0:
                return shape, dtype, "F" if by_column else "C"
    except (IndexError, TypeError, SyntaxError, struct.error, tokenize.TokenError):
        pass
    raise DataError(
        f"{source} has no valid IDX or .npy header. It may have been cut short: "
        "download or save it again."
    )


def _holds_pictures(shape: tuple[int, ...]) -> bool:
    """Whether this is the shape of pictures, or of a table of them with a label or id."""
    return shape[1:] in _ONE_PICTURE or (len(shape) == 2 and AREA < shape[1] < AREA + SIDE)


def _wrong_shape(source: str, shape: tuple[int, ...]) -> DataError:
    return DataError(
        f"{source} has shape {shape}, but pictures have shape (n, {SIDE}, {SIDE}) or (n, {AREA}). "
        "Reshape or resize them."
    )


def _as_array(values: Any, source: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise DataError(f"{source} has rows of unequal length. Make them all alike.") from None
    if array.dtype.kind not in "biufOSUT":
        raise DataError(f"{source} holds values of type {array.dtype}. Give numbers or text.")
    return array


def _one_label_each(labels: Any, count: int, source: str) -> np.ndarray | None:
    if labels is None:
        return None
    labels = np.atleast_1d(_as_array(labels, source))
    if len(labels) != count:
        raise DataError(
            f"{source} has {count:,} pictures but {len(labels):,} labels. "
            "Check that they belong together."
        )
    if labels.size == count:
        return labels.ravel()
    if labels.ndim == 2 and labels.dtype.kind in "biuf":
        hot = labels == 1
        if (hot.sum(axis=1) == 1).all() and (hot | (labels == 0)).all():
            return hot.argmax(axis=1)
    raise DataError(
        f"{source} has labels of shape {labels.shape}. Give one label for each picture, or one "
        "row of zeros with a single one."
    )
