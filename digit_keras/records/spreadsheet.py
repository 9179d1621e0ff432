"""Writing CSV files whose text stays text when a spreadsheet opens them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from digit_keras.files import write_text

# Text that starts with an apostrophe gets one too, so that reading back is exact.
_FORMULA = r"^(\s*[=+\-@]|[\t\r'])"
_NEGATIVE_NUMBER = r"^-[0-9]+(\.[0-9]+)?$"
# In many countries a spreadsheet also starts a new cell at a semicolon.
_NEEDS_QUOTES = r'[",;\t\r\n]'


def csv_text(table: pd.DataFrame) -> str:
    """`table` as CSV, with an apostrophe before any text that a spreadsheet would run.

    Fractions keep float32's precision. Arrow formats them several times as fast as pandas.
    """
    header = ",".join(_cells(pd.Series(table.columns)).to_pylist())
    rows = pc.binary_join_element_wise(*(_cells(column) for _, column in table.items()), ",")
    return "\n".join([header, *rows.to_pylist(), ""])


def write_csv(path: Path, table: pd.DataFrame) -> None:
    write_text(path, csv_text(table))


def as_written(table: pd.DataFrame) -> pd.DataFrame:
    """Take off the apostrophes that `csv_text` put on."""
    text = table.select_dtypes(exclude=["number", "bool"])
    plain = table.assign(**{name: text[name].str.removeprefix("'") for name in text})
    return plain.rename(columns=lambda name: name.removeprefix("'"))


def _cells(column: pd.Series) -> pa.Array:
    kind = column.dtype.kind
    values = pa.array(column.astype(np.float32) if kind == "f" else column)
    text = values.cast(pa.string()).fill_null("")
    return text if kind in "iufb" else _quoted(_guarded(text))


def _guarded(text: pa.Array) -> pa.Array:
    runs = pc.and_not(
        pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _NEGATIVE_NUMBER)
    )
    return pc.if_else(runs, pc.binary_join_element_wise("'", text, ""), text)


def _quoted(text: pa.Array) -> pa.Array:
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, _NEEDS_QUOTES), quoted, text)
