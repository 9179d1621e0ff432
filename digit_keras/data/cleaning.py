"""From numbers and text, as a source holds them, to checked pixels, labels and ids."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from digit_keras.data.limits import check_limit
from digit_keras.data.pictures import SIDE, Pictures
from digit_keras.data.scale import OVERSHOOT, refuse_faint
from digit_keras.errors import DataError

AREA = SIDE * SIDE
MISSING_LABEL = "(missing)"

_ROWS_AT_ONCE = 2048
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-][0-9]+)?", re.IGNORECASE)
_NO_VALUE = re.compile(r"|nan|<na>|n/a|#[a-z/0]+[!?]|#n/a", re.IGNORECASE)
# Among numbers these mean "no value". Among names they are names: "na" is a kana.
_NO_NUMBER = re.compile(r"na|null|[+-]?inf(inity)?|\?", re.IGNORECASE)
_BORDER = np.flatnonzero(np.pad(np.zeros((SIDE - 2, SIDE - 2)), 1, constant_values=1))


@dataclass(frozen=True, eq=False)
class Origin:
    """Where values came from, for messages."""

    source: str
    lines: np.ndarray | None = None
    """For a text file, the line that each row is on."""
    pixel_names: Sequence[str] = tuple(f"pixel {i}" for i in range(AREA))

    def place(self, row: int) -> str:
        where = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        return f"{self.source}, {where}"


def make_pictures(
    numbers: np.ndarray,
    labels: np.ndarray | None,
    ids: np.ndarray | None,
    origin: Origin,
    *,
    strict: bool,
) -> Pictures:
    """Check `numbers`, of shape (n, 784), and bring them and their labels to the one form."""
    if not len(numbers):
        raise DataError(f"{origin.source} holds no pictures. Check that it was saved whole.")
    check_limit(origin.source, len(numbers), "pictures")
    pixels, flaws = checked_pixels(numbers, origin, strict)
    if labels is not None:
        labels = _labels(labels, origin)
        missing = np.flatnonzero(labels == MISSING_LABEL)
        if len(missing) == len(labels):
            labels = None
        elif len(missing) and strict:
            raise DataError(
                f"{origin.place(missing[0])}: the label is missing. Fill it in, or remove the row."
            )
        elif len(missing):
            flaws.append(_flaws(missing, "label", np.full(len(missing), np.nan)))

    source = origin.source
    if is_dark_on_light(pixels):
        pixels, source = 255 - pixels, f"{source} (inverted to light on dark)"
    return Pictures(
        pixels.reshape(-1, SIDE, SIDE),
        labels,
        row_numbers(len(pixels)) if ids is None else _ids(ids, origin),
        source,
        pd.concat(flaws).sort_values("row", kind="stable", ignore_index=True) if flaws else None,
    )


def is_dark_on_light(pixels: np.ndarray) -> bool:
    """Whether a set of pictures, taken as a whole, has a light background."""
    sample = pixels[:: len(pixels) // 1000 + 1].reshape(-1, AREA)
    border = sample[:, _BORDER]
    return bool((border > 127).mean() > 0.9 and sample.mean() <= border.mean())


def row_numbers(count: int) -> np.ndarray:
    """The ids of pictures that have none of their own."""
    return np.arange(1, count + 1).astype(f"U{len(str(count))}")


def class_name(text: str) -> str:
    """One spelling for each class: "7.0", "07" and " 7" are all "7"."""
    text = unicodedata.normalize("NFC", text.strip())  # macOS stores accents apart.
    if _NUMBER.fullmatch(text) and (value := to_number(text)).is_integer() and abs(value) < 1e15:
        return str(int(value))
    return text


def to_number(text: str) -> float:
    """The number in `text`, with a decimal point or comma, or else NaN."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return np.nan


def to_numbers(values: np.ndarray) -> np.ndarray:
    """`values` as numbers, with NaN for anything else."""
    if values.dtype.kind in "biuf":
        return values
    codes, distinct = pd.factorize(values.ravel())
    known = np.array([*(to_number(str(value)) for value in distinct), np.nan])
    return known[codes].reshape(values.shape)


def compact(numbers: np.ndarray) -> np.ndarray:
    """`numbers` as uint8 if that changes none of them, else as float32."""
    with np.errstate(invalid="ignore", over="ignore"):
        small = numbers.astype(np.uint8, copy=False)
        return small if (small == numbers).all() else numbers.astype(np.float32, copy=False)


def checked_pixels(
    numbers: np.ndarray, origin: Origin, strict: bool
) -> tuple[np.ndarray, list[pd.DataFrame]]:
    """`numbers`, of shape (n, 784), as uint8; and, if not `strict`, the values that were mended."""
    top = _top_of_scale(numbers, origin, strict)
    if numbers.dtype == np.uint8 and top == 255:
        return np.ascontiguousarray(numbers), []
    pixels = np.empty(numbers.shape, np.uint8)
    flaws: list[pd.DataFrame] = []
    for start in range(0, len(numbers), _ROWS_AT_ONCE):
        block = numbers[start : start + _ROWS_AT_ONCE]
        with np.errstate(over="ignore"):
            levels = np.rint(block.astype(np.float32) * np.float32(255 / top))
        if not (levels.min() >= 0 and levels.max() <= 255) and _has_fractions(block):
            overshot = (levels >= -255 * OVERSHOOT) & (levels <= 255 * (1 + OVERSHOOT))
            np.clip(levels, 0, 255, out=levels, where=overshot)
        if not (levels.min() >= 0 and levels.max() <= 255):
            rows, columns = np.nonzero(~((levels >= 0) & (levels <= 255)))
            names, values = np.array(origin.pixel_names, object)[columns], block[rows, columns]
            if strict:
                raise _bad_pixel(origin.place(start + rows[0]), names[0], float(values[0]), top)
            flaws.append(_flaws(start + rows, names, values.astype(float)))
            check_limit(origin.source, sum(map(len, flaws)), "flawed values")
            levels = np.nan_to_num(levels).clip(0, 255)
        pixels[start : start + _ROWS_AT_ONCE] = levels
    return pixels, flaws


def _has_fractions(numbers: np.ndarray) -> bool:
    """Whether the pictures may have been resampled. Among whole numbers, 300 is a slip."""
    return numbers.dtype.kind == "f" and bool((np.floor(numbers) < numbers).any())


def _top_of_scale(numbers: np.ndarray, origin: Origin, strict: bool) -> int:
    """1 or 255. The pictures vote, so that one stray value cannot turn them all black."""
    brightest = np.fmax.reduce(numbers, axis=1).astype(float)
    faint = (brightest > 0) & (brightest < 2)
    top = 1 if faint.sum() > (brightest >= 2).sum() else 255
    if (inked := brightest[faint if top == 1 else brightest >= 2]).size:
        refuse_faint(origin.source, float(np.median(inked)), top)
    if top == 1:
        return 1
    if strict and (other_scale := np.flatnonzero(faint & (numbers.dtype.kind == "f"))).size:
        fractional = other_scale[(numbers[other_scale] % 1 > 0).any(axis=1)]
        if fractional.size:
            raise DataError(
                f"{origin.place(fractional[0])}: the pixels run from 0 to 1, but in other rows "
                "from 0 to 255. Use one scale throughout."
            )
    return 255


def _bad_pixel(place: str, column: str, value: float, top: int) -> DataError:
    if np.isnan(value):
        return DataError(
            f"{place}: {column} is missing or not a number. Fill it in, or remove the row."
        )
    return DataError(
        f"{place}: {column} is {value:g}, outside 0 to {top}. "
        "Pixels must all run from 0 to 255, or all from 0 to 1."
    )


def _flaws(rows: np.ndarray, columns: np.ndarray | str, values: np.ndarray) -> pd.DataFrame:
    kinds = np.where(np.isnan(values), "missing", "out of range")
    return pd.DataFrame({"row": rows, "column": columns, "kind": kinds, "value": values})


def _distinct_text(values: np.ndarray, origin: Origin) -> tuple[np.ndarray, list[str]]:
    """Each value's position in a list of the distinct ones, as text; "" stands for none."""
    try:
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
    except TypeError:
        raise DataError(f"{origin.source}: each label or id must be one number or name.") from None
    texts = [
        "" if absent else value.decode(errors="replace") if type(value) is bytes else str(value)
        for value, absent in zip(distinct.tolist(), pd.isna(distinct), strict=True)
    ]
    check_limit(origin.source, max(map(len, texts)), "characters in a label or id")
    return codes, [text.strip() for text in texts]


def _labels(values: np.ndarray, origin: Origin) -> np.ndarray:
    codes, texts = _distinct_text(values, origin)
    names = [MISSING_LABEL if _NO_VALUE.fullmatch(text) else class_name(text) for text in texts]
    numeric = np.array([_NUMBER.fullmatch(name) is not None for name in names])
    words = {name for name in names if name != MISSING_LABEL and not _NUMBER.fullmatch(name)}
    if all(_NO_NUMBER.fullmatch(word) for word in words):
        names = [MISSING_LABEL if name in words else name for name in names]

    # A slip of the hand must not become a class of its own.
    counts = np.bincount(codes)
    mostly_numbers = counts[numeric].sum() > len(values) / 2
    for code, name in enumerate(names):
        fraction = numeric[code] and not to_number(name).is_integer()
        slip = name in words and counts[code] == 1 and mostly_numbers and re.search(r"\d", name)
        if fraction or slip:
            raise DataError(
                f"{origin.place(int(np.argmax(codes == code)))}: the label {name!r} is neither a "
                "whole number nor a class's name. Correct it, or remove the row."
            )
    return np.array(names)[codes]


def _ids(values: np.ndarray, origin: Origin) -> np.ndarray:
    codes, texts = _distinct_text(values, origin)
    if all("." in text and to_number(text).is_integer() for text in texts):
        texts = [class_name(text) for text in texts]  # Saved as floats along with the pixels.
    return np.array(texts)[codes]
