"""Telling labels, ids and pixels apart by their values, where no header names them."""

import re

import numpy as np
import pandas as pd

from digit_keras.data.labels import to_numbers
from digit_keras.data.pictures import compact
from digit_keras.errors import DataError

_FIX = "Add a header that names the columns: label (and id, if any), pixel0, pixel1 and so on."
_DIGITS = 10
_MOST_CLASSES = 100
"""In the sets that come without a header. EMNIST has 62."""


def first_pixel(ends: list[np.ndarray], middle: np.ndarray, source: str) -> int:
    """How many columns come before the pixels.

    `ends` are the k columns before `middle` and the k after it; k of these are no pixels.
    """
    spare = len(ends) // 2
    head = [_apartness(column, middle) for column in ends[:spare]]
    tail = [_apartness(column, middle[:, ::-1]) for column in ends[spare:]]
    for start in range(spare + 1):
        outside, inside = head[:start] + tail[start:], head[start:] + tail[:start]
        if min(outside) >= max(0.1, 2 * max(inside)):
            return start
    raise DataError(
        f"{source}: the values do not show whether the label comes first or last, because the "
        f"columns at both ends look alike. {_FIX}"
    )


def check_all_are_pixels(numbers: np.ndarray, source: str) -> None:
    """Refuse 784 columns that are a label and 783 pixels: every pixel would be off by one."""
    for end, inwards in (("first", numbers), ("last", numbers[:, ::-1])):
        if len(numbers) >= 5 and _apartness(inwards[:, 0], inwards[:, 1:]) > 0.5:
            raise DataError(
                f"{source}: the {end} column looks like a label, which leaves a pixel too few. "
                f"Check for a lost column. {_FIX}"
            )


def labels_and_ids(
    extras: dict[str, np.ndarray], labels: np.ndarray | None, ids: np.ndarray | None, source: str
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Fill in `labels` and `ids` from the columns beside the pixels."""
    filled = {name: values for name, values in extras.items() if not is_empty(values)}
    kinds = {name: _kind(values) for name, values in filled.items()}
    for name in sorted(filled, key=lambda name: kinds[name] == "either"):
        kind = kinds[name]
        if kind == "either" and labels is None and ids is None:
            raise DataError(
                f"{source}: the values in {name} count up by one, so they could be labels or row "
                f"numbers. {_FIX}"
            )
        if kind == "label" and labels is not None:
            raise DataError(f"{source}: two columns could be the label. {_FIX}")
        if kind != "id" and labels is None:
            labels = filled[name]
        elif ids is None:
            ids = filled[name]
    return labels, ids


def is_empty(values: np.ndarray) -> bool:
    return all(pd.isna(value) or value == "" for value in values)


def _apartness(column: np.ndarray, inwards: np.ndarray) -> float:
    """A pixel in a corner mostly equals the ones beside it. A label or an id does not."""
    differs = compact(to_numbers(column)) != inwards[:, 0]
    return float(differs.mean() - np.mean(inwards[:, 0] != inwards[:, 1]))


def _kind(values: np.ndarray) -> str:
    """One of "label", "id" and "either". Labels repeat, given enough rows; ids do not."""
    distinct = len(pd.unique(values))
    if distinct > max(_MOST_CLASSES, len(values) / 2):
        return "id"
    if distinct < len(values):
        return "label"
    numbers = to_numbers(values).astype(float)
    if np.isnan(numbers).any():
        return "id" if all(re.search(r"[\d.]", str(value)) for value in values) else "label"
    if numbers.max() > _MOST_CLASSES:
        return "id"
    if len(values) > 1 and (np.diff(numbers) == 1).all():
        return "id" if len(values) > _DIGITS else "either"
    # Sorted or shuffled row numbers have gaps. Labels would have repeated by now.
    return "id" if len(values) > 3 * _DIGITS else "label"
