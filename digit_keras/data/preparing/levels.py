"""From a picture's values, on whatever scale, to grey levels from 0 to 255."""

import numpy as np
import pandas as pd

from digit_keras.data.limits import check_limit
from digit_keras.data.pictures import FAINTEST_INK, OVERSHOOT, UNIT_BELOW
from digit_keras.data.readers.originals import Stack
from digit_keras.errors import DataError

_ROWS_AT_ONCE = 2048

Range = tuple[float, float]


def scaled(values: np.ndarray) -> np.ndarray:
    """Each picture of a stack from 0 to 255, if it ran from 0 to 1."""
    is_unit = np.fmax.reduce(values, axis=(1, 2), keepdims=True) < UNIT_BELOW
    with np.errstate(over="ignore"):
        return values.astype(np.float32) * np.where(is_unit, np.float32(255), np.float32(1))


def grey_levels(values: np.ndarray, stretch: bool, invert: bool) -> np.ndarray:
    """uint8 pictures. With `stretch`, each spans the scale from its darkest to its lightest.

    `network.assembly.with_preparation` does the same inside a saved model.
    """
    if values.dtype == np.uint8 and not stretch and values.max(axis=(1, 2)).min() >= UNIT_BELOW:
        return 255 - values if invert else np.ascontiguousarray(values)
    pixels = np.empty(values.shape, np.uint8)
    for start in range(0, len(values), _ROWS_AT_ONCE):
        block = values[start : start + _ROWS_AT_ONCE]
        if stretch:
            block = np.where(np.isfinite(block), block, np.nan).astype(np.float32)
            low, high = (
                end.reduce(block, axis=(1, 2), keepdims=True) for end in (np.fmin, np.fmax)
            )
            ink = high - block if invert else block - low
            levels = ink / np.maximum(high - low, 1e-12) * 255
        else:
            levels = 255 - scaled(block) if invert else scaled(block)
        pixels[start : start + _ROWS_AT_ONCE] = np.rint(np.nan_to_num(levels).clip(0, 255))
    return pixels


def flaws_in(stack: Stack, stretch: Range | None, *, strict: bool) -> pd.DataFrame | None:
    """The values that are missing or out of range. If `strict`, the first is an error.

    `stretch` is the range of pictures that are stretched. Others run from 0 to 255, or from 0 to 1.
    """
    rows = stack.values.reshape(len(stack), -1)
    brightest = np.fmax.reduce(rows, axis=1).astype(float)
    low, high = (np.full(len(rows), end, float) for end in stretch or (0, 255))
    if not stretch:
        high[brightest < UNIT_BELOW] = 1
        if np.mean(high == 1) > 0.5:  # One stray 7 must not turn its picture black.
            others = np.flatnonzero(high > 1)
            high[others[(rows[others] >= UNIT_BELOW).sum(axis=1) < 5]] = 1
        _refuse_faint(stack.name, brightest[brightest > 0], high[brightest > 0])

    found = []
    suspects = np.flatnonzero(~((rows.min(axis=1) >= low) & (brightest <= high)))
    for start in range(0, len(suspects), _ROWS_AT_ONCE):
        own = suspects[start : start + _ROWS_AT_ONCE]
        block = rows[own].astype(float)
        # Resampling overshoots. Among whole numbers, 300 is a slip.
        slack = OVERSHOOT * high[own] * (np.floor(block) < block).any(axis=1)
        fits = (block >= (low[own] - slack)[:, None]) & (block <= (high[own] + slack)[:, None])
        inner, pixels = np.nonzero(~fits)
        names = [
            stack.pixel_names[i] if stack.pixel_names else f"pixel {i}"
            for i in pixels[: 1 if strict else None]
        ]
        if len(inner) and strict:
            row = own[inner[0]]
            raise _bad_pixel(
                stack.place(row), names[0], block[inner[0], pixels[0]], low[row], high[row]
            )
        if len(inner):
            found.append(flaw_table(own[inner], names, block[inner, pixels]))
            check_limit(stack.name, sum(map(len, found)), "flawed values")
    return pd.concat(found) if found else None


def flaw_table(rows: np.ndarray, columns: list[str] | str, values: np.ndarray) -> pd.DataFrame:
    kinds = np.where(np.isnan(values), "missing", "out of range")
    return pd.DataFrame({"row": rows, "column": columns, "kind": kinds, "value": values})


def _refuse_faint(source: str, brightest: np.ndarray, tops: np.ndarray) -> None:
    """Values of some other scale would be read as all but black."""
    if len(tops) and np.median(brightest / tops) < FAINTEST_INK:
        raise DataError(
            f"{source}: the brightest pixels are about {np.median(brightest):.3g}, so the pictures "
            "are on another scale than the training data. Give them from 0 to 255, or from 0 to 1."
        )


def _bad_pixel(place: str, column: str, value: float, low: float, high: float) -> DataError:
    if np.isnan(value):
        return DataError(
            f"{place}: {column} is missing or not a number. Fill it in, or remove the row."
        )
    return DataError(
        f"{place}: {column} is {value:g}, outside {low:g} to {high:g}. "
        "Give pixels on the training data's scale, or from 0 to 255, or from 0 to 1."
    )
