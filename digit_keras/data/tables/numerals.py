"""Turning lines of separated numbers into an array, several times as fast as a CSV library."""

import numpy as np
import pyarrow as pa
from pyarrow import compute

from digit_keras.data.cleaning import compact, to_number


def parse_numbers(lines: list[str], separator: str, width: int) -> np.ndarray | None:
    """One row for each line, with NaN for what is no number; None unless each has `width` cells."""
    # With a separator at both ends, each cell lies between two bounds.
    text = np.frombuffer(separator.join(["", *lines, ""]).encode(), np.uint8)
    bounds = np.flatnonzero(text == ord(separator))
    line_ends = np.cumsum([len(line if line.isascii() else line.encode()) + 1 for line in lines])
    if len(bounds) != len(lines) * width + 1 or (bounds[width::width] != line_ends).any():
        return None
    numbers = None if "." in lines[0] else _parse_bytes(text, bounds)
    if numbers is None:
        numbers = _parse_each_spelling_once(text, bounds, separator)
    return numbers.reshape(len(lines), width)


def _parse_bytes(text: np.ndarray, bounds: np.ndarray) -> np.ndarray | None:
    """Whole numbers from 0 to 255, by arithmetic on all characters at once; otherwise None."""
    digits = text - np.uint8(ord("0"))
    is_digit = digits < 10
    pairs = is_digit[1:] & is_digit[:-1]
    if (
        np.count_nonzero(is_digit) + len(bounds) < len(text)
        or not (is_digit[1:] | is_digit[:-1]).all()  # An empty cell.
        or (pairs[2:] & pairs[:-2]).any()  # Four digits.
    ):
        return None
    digits *= is_digit
    ending_before = np.zeros(len(text), np.uint16)
    ending_before[2:] = digits[:-2] * np.uint8(10) + digits[1:-1]
    ending_before[3:] += digits[:-3] * is_digit[1:-2] * np.uint16(100)
    numbers = ending_before.take(bounds[1:])
    return numbers.astype(np.uint8) if numbers.max() <= 255 else None


def _parse_each_spelling_once(text: np.ndarray, bounds: np.ndarray, separator: str) -> np.ndarray:
    """Any numbers. However they are written, pixels seldom have more than 256 values."""
    buffers = pa.py_buffer(bounds.astype(np.int32)), pa.py_buffer(text)
    cells = pa.StringArray.from_buffers(len(bounds) - 1, *buffers).dictionary_encode()
    spellings = compute.ascii_trim(cells.dictionary, f"{separator} ")
    try:
        values = compute.replace_substring(spellings, ",", ".").cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        values = np.array([to_number(spelling) for spelling in spellings.to_pylist()])
    return compact(values).take(cells.indices.to_numpy())
