"""Reading a narrow table: labels, the names of picture files, or a sample submission."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, pairwise, product, zip_longest

import numpy as np
import pandas as pd

from digit_keras.data.labels import to_numbers
from digit_keras.data.tables.columns import ID_NAME, LABEL_NAME, plain_name
from digit_keras.data.tables.text import LONGEST_TITLE, Line, cells
from digit_keras.errors import DataError


def read_list(lines: Iterator[Line], source: str, *, has_header: bool = False) -> pd.DataFrame:
    """The rows as text, under their header or else under the numbers from 0."""
    head = list(islice(lines, 2 * LONGEST_TITLE))
    if not head:
        raise DataError(f"{source} is empty. Download or save it again.")
    # The last lines are surely rows, and not a title.
    last = [line.text for line in head[len(head) // 2 :]]
    separator = next((mark for mark in "\t;|," if all(mark in text for text in last)), " ")
    if separator == " " and not all(" " in text for text in last):
        separator = ","
    rows = [cells(line.text, separator) for line in chain(head, lines) if line.text[:4] != "sep="]
    table = pd.DataFrame(dict(enumerate(zip_longest(*rows, fillvalue=""))), dtype=object)
    start = _first_row(rows[: len(head)])
    header = table.iloc[start]
    if separator == ",":
        _refuse_split_labels(rows, source)
    if has_header or _is_header(header.tolist(), table[start + 1 : start + 20]):
        table, start = table.set_axis(header.tolist(), axis=1), start + 1
    table = table[start:].reset_index(drop=True)
    named = [isinstance(name, str) and name != "" for name in table.columns]
    return table.loc[:, (table != "").any().to_numpy() | named]


def _refuse_split_labels(rows: list[list[str]], source: str) -> None:
    """Without quotes, 1,200 is two cells, and the label would be 1."""
    headers = [row for row in rows[:LONGEST_TITLE] if row[1:] and _names_a_column(row)]
    for header, row in product(headers[-1:], rows):
        if len(row) > len(header) and any(row[len(header) :]) and _are_digits(row):
            raise DataError(
                f"{source}: the row {','.join(row)!r} has more cells than the header. If a label "
                "holds a comma, put it in quotes."
            )


def _are_digits(row: list[str]) -> bool:
    """Whether two neighbouring cells could be the halves of one number."""
    return any(a[-1:].isdigit() and b[:1].isdigit() for a, b in pairwise(row[1:]))


def _first_row(rows: list[list[str]]) -> int:
    """Below any title: the first row with a known column's name, or else with all its cells."""
    filled = [sum(map(bool, row)) + _has_index(row) for row in rows]
    [(usual, _)] = Counter(filled[len(rows) // 2 :]).most_common(1)
    whole = [number for number, count in enumerate(filled) if count >= usual]
    known = [number for number in whole[:5] if _names_a_column(rows[number])]
    return known[-1] if known else whole[0]


def _has_index(row: list[str]) -> bool:
    """pandas leaves the cell above its index empty."""
    return len(row) > 1 and not row[0] and all(row[1:])


def _names_a_column(row: list[str]) -> bool:
    names = [name for name in map(plain_name, row) if len(name) > 1]  # "y" may be a class
    return any(LABEL_NAME.fullmatch(name) or ID_NAME.fullmatch(name) for name in names)


def _is_header(row: list[str], below: pd.DataFrame) -> bool:
    """A header has known names, or a word above numbers, or rising numbers above one-hot rows."""
    names, numbers = to_numbers(np.array(row)), to_numbers(below.to_numpy())
    worded = np.isnan(names) & ~np.isnan(numbers).any(axis=0)
    counted = len(row) > 2 and (np.diff(names) > 0).all() and np.isin(numbers, (0, 1)).all()
    return bool(
        _names_a_column(row) or _has_index(row) or (len(below) and (worded.any() or counted))
    )
