"""Writing CSV files whose text stays text when a spreadsheet opens them."""

from pathlib import Path

import pandas as pd

from digit_keras.files import whole_file

# Text that starts with a quote gets one too, so that reading back is exact.
_FORMULA_START = r"^([=+\-@\t\r'])"


def _replace_in_text(table: pd.DataFrame, pattern: str, replacement: str) -> pd.DataFrame:
    text = table.select_dtypes(exclude=["number", "bool"])
    return table.assign(
        **{name: text[name].str.replace(pattern, replacement, regex=True) for name in text}
    )


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write `table`, with a quote before any text that a spreadsheet would run as a formula."""
    guarded = _replace_in_text(table, _FORMULA_START, r"'\1")
    with whole_file(path) as draft:
        guarded.to_csv(draft, index=False, lineterminator="\n", float_format="%.6g")


def as_written(table: pd.DataFrame) -> pd.DataFrame:
    """Take off the quotes that `write_csv` put on."""
    return _replace_in_text(table, "^'", "")
