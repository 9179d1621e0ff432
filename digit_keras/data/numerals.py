"""Turning lines of separated numbers into an array, quickly."""

import numpy as np

from digit_keras.data.values import compact, to_numbers


def parse_numbers(lines: list[str], separator: str, width: int) -> np.ndarray | None:
    """One row for each line, with NaN for what is no number; None unless each has `width` cells."""
    numbers = _parse_bytes(lines, separator, width)
    if numbers is not None:
        return numbers
    if any(line.count(separator) != width - 1 for line in lines):
        return None
    if separator != ",":
        lines = [line.replace(",", ".") for line in lines]
    try:
        numbers = np.loadtxt(lines, np.float32, delimiter=separator, comments=None, ndmin=2)
    except ValueError:
        numbers = to_numbers(np.array([line.split(separator) for line in lines], object))
    return compact(numbers)


def _parse_bytes(lines: list[str], separator: str, width: int) -> np.ndarray | None:
    """The common case, whole numbers from 0 to 255 and nothing else; otherwise None.

    Arithmetic on all the characters at once is several times as fast as any general parser.
    """
    if "." in lines[0]:
        return None
    # Two characters of padding, so that every digit has two characters before it.
    text = np.frombuffer("\n".join(["\n", *lines, ""]).encode(), np.uint8)
    digits = text - np.uint8(ord("0"))
    is_digit = digits < 10
    digits *= is_digit
    last_digits = np.flatnonzero(is_digit[2:-1] & ~is_digit[3:])

    cells = len(lines) * width
    pairs = is_digit[1:] & is_digit[:-1]
    is_plain = (
        len(last_digits) == cells == len(text) - 2 - np.count_nonzero(is_digit)
        and np.count_nonzero(text == ord(separator)) == cells - len(lines)
        and (text[last_digits[width - 1 :: width] + 3] == ord("\n")).all()
        and not (pairs[2:] & pairs[:-2]).any()  # No number has four digits.
    )
    if not is_plain:
        return None
    hundreds = digits[:-2] * is_digit[1:-1]
    ending_here = hundreds * np.uint16(100) + (digits[1:-1] * np.uint8(10) + digits[2:])
    numbers = ending_here.take(last_digits)
    return numbers.astype(np.uint8).reshape(-1, width) if numbers.max() <= 255 else None
