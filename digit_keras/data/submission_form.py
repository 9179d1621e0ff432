"""The form that a competition wants its submission in."""

import io
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
import pandas as pd

from digit_keras.data.cleaning import row_numbers
from digit_keras.data.limits import LIMITS, check_limit
from digit_keras.data.locations.storage import Location, open_bytes
from digit_keras.data.pictures import Pictures
from digit_keras.data.tables.columns import ID_NAME, LABEL_NAME, plain_name
from digit_keras.errors import DataError

_FIX = "Use the sample that came with this test data, or remove it to get ImageId,Label from 1."


@dataclass(frozen=True, eq=False)
class SubmissionForm:
    """A submission's header, and the id of each test picture in the test data's order."""

    id_column: str
    label_column: str
    ids: np.ndarray


def read_form(sample: Location, test: Pictures) -> SubmissionForm:
    """The form that a sample submission gives, checked against the test data."""
    table = _read_sample(sample, len(test))
    if table.shape[1] != 2:
        raise DataError(
            f"{sample} has {table.shape[1]} columns, but we write two: an id and a label. {_FIX}"
        )
    id_column, label_column = table.columns
    if LABEL_NAME.fullmatch(plain_name(id_column)) and ID_NAME.fullmatch(plain_name(label_column)):
        id_column, label_column = label_column, id_column
    if len(table) != len(test):
        rows = f"{len(table):,}" if len(table) < len(test) else "more"
        raise DataError(
            f"{sample} has {rows} rows, but {test.source} has {len(test):,} pictures. "
            f"One of them may have been cut short. {_FIX}"
        )
    ids = table[id_column].str.strip()
    check_limit(sample, ids.str.len().max(), "characters in a label or id")
    if ids.duplicated().any():
        raise DataError(f"{sample} has the id {ids[ids.duplicated()].iloc[0]!r} twice. {_FIX}")
    matched = _in_test_order(ids.to_numpy(str), test, sample)
    return SubmissionForm(id_column.strip(), label_column.strip(), matched)


def _read_sample(sample: Location, pictures: int) -> pd.DataFrame:
    """The sample's rows, as text. One more than `pictures` is enough to show a misfit."""
    with open_bytes(sample) as stream:
        most = LIMITS["characters in a line"] + pictures * LIMITS["characters in a label or id"]
        text = stream.read(most).decode("utf-8-sig")
        lines = [line for line in text.splitlines() if line.strip(" \t,;")]
        if not lines:
            raise DataError(f"{sample} is empty. {_FIX}")
        separator = max(",;\t", key=lines[0].count)
        rows = "\n".join(line.rstrip(separator) for line in lines[: pictures + 2])
        return pd.read_csv(io.StringIO(rows), sep=separator, dtype=str, keep_default_na=False)


def _in_test_order(wanted: np.ndarray, test: Pictures, sample: Location) -> np.ndarray:
    """The sample's ids, each at the row of its test picture."""
    counted = row_numbers(len(test))
    if np.array_equal(test.ids, counted) and set(wanted) != set(counted):
        return wanted  # The test data has no ids of its own.
    if np.array_equal(wanted, counted) and np.array_equal(test.ids[1:], counted[:-1]):
        return wanted  # The test data's ids are an index from 0, as pandas adds.
    known = set(wanted.tolist())
    for spell in (str, lambda id_: PurePath(id_).name, lambda id_: PurePath(id_).stem):
        ids = [spell(id_) for id_ in test.ids.tolist()]
        if set(ids) == known:
            return np.array(ids)
    absent = min(known - set(test.ids.tolist()))
    raise DataError(f"{sample} asks for the id {absent!r}, which {test.source} lacks. {_FIX}")
