"""What an array's shape says of the pictures in it."""

import math
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from digit_keras.data.labels import to_numbers
from digit_keras.data.limits import LIMITS
from digit_keras.data.pictures import SIDE, compact
from digit_keras.data.readers.originals import Originals, Photo, Stack
from digit_keras.data.tables import columns
from digit_keras.errors import DataError

_MOST_CHANNELS = 4


def read_array(given: Any, source: str, *, many: bool) -> Originals:
    """The pictures in an array. `many` says that a two-dimensional one is not a single photo."""
    array = _numbers(given, source)
    if array.ndim == 3 and array.shape[-1] == 1:
        array = array[..., 0]
    if array.ndim == 2 and columns.is_row_of_pixels(array.shape[1]) and (many or _are_rows(array)):
        layout = columns.layout_without_header(array.shape[1], source)
        others = {column: array[:, column] for column in layout.others}
        numbers = to_numbers(array[:, layout.spare : layout.side**2])
        return columns.table_originals(layout, numbers, others, source)
    stack = _as_stack(to_numbers(array))
    if stack is None or (many and array.ndim == 2 and array.shape[0] != array.shape[1]):
        raise DataError(
            f"{source} has shape {array.shape}, which holds no pictures. Give many as (n, height, "
            "width), with or without channels, or as rows such as (n, 784); or one without the n."
        )
    return Originals(source, [Stack(stack, source)])


def picture_shape(shape: tuple[int, ...]) -> tuple[int, ...] | None:
    """(height, width[, channels]) if an array of this shape can only be one picture."""
    if len(shape) == 1 and columns.is_row_of_pixels(shape[0]):
        side = math.isqrt(shape[0])
        return (side, side) if side**2 == shape[0] else None
    if len(shape) == 2:
        return shape if shape[0] == shape[1] or not columns.is_row_of_pixels(shape[1]) else None
    return shape if len(shape) == 3 and shape[2] <= _MOST_CHANNELS else None


def blocks_of(pictures: Sequence[Any], source: str) -> list[Stack | Photo]:
    """One picture for each item: a path, a file's bytes, a Pillow image or an array."""
    if all(isinstance(picture, list | np.ndarray) for picture in pictures):
        # Parquet gives a list of lists as an array of arrays.
        pictures = [_numbers(list(p) if np.ndim(p[0]) else p, source) for p in pictures]
        if len({picture.shape for picture in pictures}) == 1:
            return list(read_array(np.stack(pictures), source, many=True).blocks)
    names = [f"{source}, row {row}" for row in range(1, len(pictures) + 1)]
    return list(map(_block, pictures, names if names[1:] else [source]))


def side_of_rows(rows: np.ndarray) -> int:
    """The side of flattened pictures that lack their last pixels. A pixel is like the one below."""
    sides = range(math.isqrt(rows.shape[1] - 1) + 1, math.isqrt(LIMITS["columns"]) + 1)
    return min(sides, key=partial(_change, rows[:200].astype(np.float32)), default=SIDE)


def _block(picture: Any, name: str) -> Stack | Photo:
    if isinstance(picture, Image.Image | bytes):
        return Photo(picture, name)
    if isinstance(picture, str | os.PathLike):
        return Photo(Path(picture).expanduser(), str(picture))
    return read_array(picture, name, many=False).blocks[0]


def _numbers(given: Any, source: str) -> np.ndarray:
    try:
        array = np.asarray(given.toarray() if hasattr(given, "toarray") else given)
    except ValueError:
        raise DataError(f"{source} has rows of unequal length. Make them all alike.") from None
    if array.dtype.kind not in "biufOSUT" or not array.ndim:
        raise DataError(
            f"Cannot read pictures from this {type(given).__name__}. Give paths, Pillow images, "
            "arrays of numbers or DataFrames."
        )
    return compact(array) if array.dtype.kind == "b" else array


def _as_stack(array: np.ndarray) -> np.ndarray | None:
    if array.ndim == 1:
        array = array.reshape(picture_shape(array.shape) or -1)
    if array.ndim == 2 or (array.ndim == 3 and array.shape[-1] <= _MOST_CHANNELS):
        array = array[None]
    elif array.ndim == 4 and array.shape[1] <= _MOST_CHANNELS < array.shape[-1]:
        array = np.moveaxis(array, 1, -1)
    if array.ndim == 4 and array.shape[-1] in (1, 3) and (array == array[..., :1]).all():
        array = array[..., 0]
    is_stack = array.ndim == 3 or (array.ndim == 4 and array.shape[-1] <= _MOST_CHANNELS)
    return array if is_stack and min(array.shape[1:3]) > 1 else None


def _are_rows(array: np.ndarray) -> bool:
    """Whether each row is a flattened picture, where the whole could also be one photo."""
    if array.dtype.kind not in "biuf" or len(array) < 8:
        return True
    side, rows = math.isqrt(array.shape[1]), array[:: 1 + len(array) // 500].astype(np.float32)
    # A flattened picture repeats itself after one side. A photo changes least from row to row.
    across = _change(rows, side // 2)
    if _change(rows, side) < 0.8 * across:
        return True
    middle = array[max(0, len(array) // 2 - 500) :][:1000].astype(np.float32)
    return side == SIDE and not _change(middle.T, 1) < 0.8 * _change(middle, side // 2)


def _change(rows: np.ndarray, step: int) -> float:
    return float(np.nanmean(np.square(rows[:, step:] - rows[:, :-step])))
