"""The characters of a number, and labels as text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from digit_keras.data.labels import distinct_texts, is_missing, shortest
from digit_keras.data.readers.originals import Originals
from digit_keras.errors import DataError

DIGITS, SEPARATORS = "0123456789", ".,"
MARKS = f"-{SEPARATORS} "
"""All that may stand beside digits. The network has no output for a space, which is measured."""
CLASSES = ["", *DIGITS, "-", *SEPARATORS]
"""The network's outputs. The first is CTC's blank."""

_NUMBER = re.compile(r"-?[.,]?[0-9]+(( ?-|[.,]| -?[.,]?)[0-9]+)*")
_LOOKALIKES = str.maketrans("\u2212\u2013", "--")


def number_labels(originals: Originals) -> np.ndarray | None:
    """Each picture's number as it was written, or None if no picture has one."""
    if originals.labels is None:
        return None
    spelt = np.array(
        [x if x is None or isinstance(x, bytes) else shortest(x) for x in originals.labels], object
    )
    codes, texts = distinct_texts(spelt, originals.source)
    if all(map(is_missing, texts)):
        return None
    # An apostrophe is how a spreadsheet is told to keep leading zeros.
    texts = [_plain(text).removeprefix("'") for text in texts]
    for code, text in enumerate(texts):
        if not _NUMBER.fullmatch(text):
            fault = "is missing" if is_missing(text) else f"{text!r} is not a number"
            raise DataError(
                f"{originals.place(int(np.argmax(codes == code)))}: the label {fault}. Give its "
                "digits, with any leading minus and any point, comma, dash or space between them."
            )
    if len(codes) > 3 and all(text.endswith(".0") for text in texts):
        raise DataError(
            f"Every label of {originals.source} ends in '.0', as whole numbers do once they are "
            "saved as floats. Save them as text, just as they are written."
        )
    return np.array(texts)[codes]


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_LOOKALIKES).split())


def marks_in(labels: Iterable[str]) -> str:
    """Those of MARKS that the labels use."""
    used = set("".join(labels))
    return "".join(mark for mark in MARKS if mark in used)


def encoded(texts: Sequence[str], length: int | None = None) -> np.ndarray:
    """A row of class numbers for each text, filled up with blanks."""
    rows = [[CLASSES.index(character) for character in text.replace(" ", "")] for text in texts]
    codes = np.zeros((len(rows), length or max(map(len, rows), default=0)), "int32")
    for row, own in zip(codes, rows, strict=True):
        row[: len(own)] = own
    return codes
