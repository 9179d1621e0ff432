"""From labels and ids as people write them to one spelling for each."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from digit_keras.data.limits import check_limit
from digit_keras.data.readers.originals import Originals
from digit_keras.errors import DataError

MISSING_LABEL = "(missing)"

# A comma before exactly three digits may group thousands, so "1,000" is a name and not 1.
_NUMBER = re.compile(r"(?!.*,\d{3}$)[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]\d+)?", re.I | re.ASCII)
_NO_VALUE = re.compile(r"|nan|<na>|n/a|#[a-z/0]+[!?]|#n/a", re.I)
# Among numbers these mean "no value". Among names they are names: "na" is a kana.
_NO_NUMBER = re.compile(r"na|null|[+-]?inf(inity)?|\?", re.I)


def class_name(text: str) -> str:
    """One spelling for each class: "7.0", "07" and " 7" are all "7"."""
    text = unicodedata.normalize("NFC", text.strip())  # macOS stores accents apart.
    if _NUMBER.fullmatch(text) and (value := to_number(text)).is_integer() and abs(value) < 1e15:
        return str(int(value))
    return text


def shortest(value: object) -> str:
    """A float in its shortest spelling: 3, and not 3.0."""
    if isinstance(value, float | np.floating):
        return np.format_float_positional(value, trim="-")
    return str(value)


def is_missing(text: str) -> bool:
    return bool(_NO_VALUE.fullmatch(text))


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


def one_each(labels: Any, source: str) -> np.ndarray:
    """One label for each picture, from a list, a column, or one-hot rows, named or not."""
    try:
        values = np.atleast_1d(np.asarray(labels))
    except ValueError:
        raise DataError(f"{source}: each label must be one number or name.") from None
    if values.size == len(values):
        return values.ravel().astype(values.dtype.newbyteorder("="), copy=False)
    truths = {"True": 1, "False": 0, "TRUE": 1, "FALSE": 0}
    numbers = to_numbers(pd.DataFrame(values).replace(truths).to_numpy()) if values.ndim == 2 else 0
    if not (np.isin(numbers, (0, 1)).all() and np.all(np.sum(numbers, axis=-1) == 1)):
        raise DataError(
            f"{source} has labels of shape {values.shape}. Give one label for each picture, or one "
            "row of zeros with a single one."
        )
    names = [str(name) for name in getattr(labels, "columns", range(values.shape[1]))]
    prefixes = {name.rpartition("_")[0] for name in names}  # as pandas.get_dummies adds
    names = [name.rpartition("_")[2] for name in names] if len(prefixes) == 1 else names
    return np.array(names)[np.argmax(numbers, 1)]


def class_names(originals: Originals, strict: bool = True) -> np.ndarray | None:
    """Each picture's class, or MISSING_LABEL. None if no picture has one."""
    if originals.labels is None:
        return None
    codes, texts = distinct_texts(originals.labels, originals.source)
    names = [MISSING_LABEL if is_missing(text) else class_name(text) for text in texts]
    numeric = np.array([_NUMBER.fullmatch(name) is not None for name in names])
    words = {name for name in names if name != MISSING_LABEL and not _NUMBER.fullmatch(name)}
    if all(_NO_NUMBER.fullmatch(word) for word in words):
        names = [MISSING_LABEL if name in words else name for name in names]

    # A slip of the hand must not become a class of its own.
    counts = np.bincount(codes)
    mostly_numbers = counts[numeric].sum() > len(codes) / 2
    for code, name in enumerate(names):
        fraction = numeric[code] and not to_number(name).is_integer()
        slip = name in words and counts[code] == 1 and mostly_numbers and re.search(r"\d", name)
        if strict and (fraction or slip):
            raise DataError(
                f"{originals.place(int(np.argmax(codes == code)))}: the label {name!r} is neither "
                "a whole number nor a class's name. Correct it, or remove the row."
            )
    return None if set(names) == {MISSING_LABEL} else np.array(names)[codes]


def id_texts(values: np.ndarray, source: str) -> np.ndarray:
    codes, texts = distinct_texts(values, source)
    if all("." in text and to_number(text).is_integer() for text in texts):
        texts = [class_name(text) for text in texts]  # Saved as floats along with the pixels.
    return np.array(texts)[codes]


def row_numbers(count: int) -> np.ndarray:
    """The ids of pictures that have none of their own."""
    return np.arange(1, count + 1).astype(f"U{len(str(count))}")


def distinct_texts(values: np.ndarray, source: str) -> tuple[np.ndarray, list[str]]:
    """Each value's position in a list of the distinct ones, as text; "" stands for none."""
    try:
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
    except TypeError:
        raise DataError(f"{source}: each label or id must be one number or name.") from None
    texts = [
        "" if absent else value.decode(errors="replace") if type(value) is bytes else str(value)
        for value, absent in zip(distinct.tolist(), pd.isna(distinct), strict=True)
    ]
    longest = max(len(text.rpartition("/")[2].rpartition("\\")[2]) for text in texts)
    check_limit(source, longest, "characters in a label or id")
    return codes, [text.strip() for text in texts]
