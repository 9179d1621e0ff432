"""Writing CSV files whose text stays text when a spreadsheet opens them."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from digit_keras.files import write_text

# A negative number and a bare symbol compute nothing. Text that starts with an apostrophe gets
# one too, so that reading back is exact.
_FORMULA = r"(?s)(?!-[0-9., ]+\Z)(\s*[=+\-@].*\w|[\t\r'])"
# In many countries a spreadsheet also starts a new cell at a semicolon.
_SEPARATORS = r"[;\t\r]"


def csv_text(table: pd.DataFrame, *, exact: bool = False) -> str:
    """`table` as CSV. Unless it must be `exact`, text that could run gets an apostrophe first."""
    table = table.astype(dict.fromkeys(table.select_dtypes("float"), np.float32))
    texts = {name: table[name].astype(object) for name in _text_columns(table)}
    header = pd.Series(table.columns, dtype=object)
    needs_quotes = any(each.str.contains(_SEPARATORS).any() for each in [header, *texts.values()])
    if not exact:
        table = table.assign(**{name: _guarded(column) for name, column in texts.items()})
        table = table.set_axis(_guarded(header), axis=1)
    quoting = csv.QUOTE_ALL if needs_quotes else csv.QUOTE_MINIMAL
    return table.to_csv(index=False, quoting=quoting, lineterminator="\n")


def write_csv(path: Path, table: pd.DataFrame, *, exact: bool = False) -> None:
    write_text(path, csv_text(table, exact=exact))


def as_written(table: pd.DataFrame) -> pd.DataFrame:
    """Take off the apostrophes that `csv_text` put on."""
    plain = {name: table[name].str.removeprefix("'") for name in _text_columns(table)}
    return table.assign(**plain).rename(columns=lambda name: name.removeprefix("'"))


def _text_columns(table: pd.DataFrame) -> list[str]:
    return list(table.select_dtypes(exclude=["number", "bool"]))


def _guarded(texts: pd.Series) -> pd.Series:
    runs = texts.str.match(_FORMULA, na=False)
    return texts.mask(runs, "'" + texts[runs]) if runs.any() else texts
