"""Reading a text table, however it was saved. Arrow parses it, a block of lines at a time."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import batched, chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from digit_keras.data.labels import to_number, to_numbers
from digit_keras.data.limits import LIMITS, check_limit
from digit_keras.data.pictures import compact
from digit_keras.data.readers.originals import Originals
from digit_keras.data.tables import columns
from digit_keras.errors import DataError

LONGEST_TITLE = 50
"""Lines above the table that are passed over."""
_LINES_AT_ONCE = 4096
_MANY_CELLS = 60
"""More cells than any title has, and fewer than the smallest picture."""
_OPEN_QUOTE = re.compile(r'(^|[,;|\t]) *"([^"]|"")*$')


class Line(NamedTuple):
    number: int
    text: str


def filled_lines(stream: io.BufferedReader, source: str) -> Iterator[Line]:
    """Every row that holds more than spaces, separators and quotes."""
    text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)), "surrogateescape")
    has_value = re.compile(r'[^\s,;|"`\x1a]').search
    longest, largest = LIMITS["characters in a line"], LIMITS["bytes unpacked"]
    most, size = LIMITS["lines"], 0
    lines = enumerate(iter(partial(text.readline, longest + 1), ""), 1)
    for number, line in lines:
        while '"' in line and line.count('"') % 2 and len(line) <= longest:
            if not (_OPEN_QUOTE.search(line) and (more := next(lines, None))):
                break
            line = f"{line.rstrip()} {more[1]}"
        size += len(line)
        if len(line) > longest or size > largest or number > most:
            check_limit(source, len(line), "characters in a line")
            check_limit(source, size, "bytes unpacked")
            check_limit(source, number, "lines")
        if has_value(line):
            yield Line(number, (line if line.isascii() else _decoded(line)).strip(" \n"))


def read_table(lines: Iterator[Line], source: str) -> Originals:
    """Read a table with one picture in each row."""
    parser, lines = _start(lines, source)
    layout, line_numbers = parser.layout, []
    blocks = [(np.empty((0, len(layout.pixels)), np.uint8), np.empty((0, len(layout.others))))]
    for block in batched(lines, _LINES_AT_ONCE):
        line_numbers += [line.number for line in block]
        check_limit(source, len(line_numbers), "pictures")
        blocks.append(parser.parse(block))
    numbers, others = map(np.concatenate, zip(*blocks, strict=True))
    by_position = dict(zip(layout.others, others.T, strict=True))
    return columns.table_originals(layout, numbers, by_position, source, np.array(line_numbers))


def holds_pixels(line: Line) -> bool:
    """Whether this is a row or the header of a table of pictures, and not a title or a list."""
    filled = [cell for cell in cells(line.text, separator_of(line.text)) if cell]
    return len(filled) >= _MANY_CELLS and _is_terse(filled)


def separator_of(line: str) -> str:
    # Commas may be decimal, and spaces may follow any separator, so those two come last.
    for separator in ";|\t":
        if line.count(separator) >= _MANY_CELLS:
            return separator
    if len(re.findall(r"\d +-?\d", line)) >= _MANY_CELLS / 2 or not re.search("[,;|\t]", line):
        return " "
    return max(",;|\t ", key=lambda mark: min(line.count(mark), _MANY_CELLS))


def cells(line: str, separator: str) -> list[str]:
    row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in row] or [""]


def _decoded(line: str) -> str:
    from bs4 import UnicodeDammit  # Few tables need it, and every run would wait for it.

    raw = line.encode(errors="surrogateescape")
    return UnicodeDammit(raw, ["utf-8", "cp1252"]).unicode_markup or ""


def _is_terse(row: list[str]) -> bool:
    """A paragraph has as many words as a small picture has pixels, but few of them hold a digit."""
    return len(row) > 4 * _MANY_CELLS or sum(map(str.isalpha, row)) < len(row) / 2


def _start(lines: Iterator[Line], source: str) -> tuple["_Parser", Iterator[Line]]:
    """Pass over any title, read any header, and return the rows and a parser for them."""
    above: list[Line] = []
    for first in islice(lines, LONGEST_TITLE + 1):
        if holds_pixels(first):
            break
        above.append(first)
    else:
        raise _no_table(above, source)
    separator, place = separator_of(first.text), f"{source}, line {first.number}"
    names = cells(first.text.removeprefix("#").lstrip(" "), separator)
    while not names[-1]:
        names.pop()
    if not _is_header(names):
        layout = columns.layout_without_header(len(names), place)
        return _Parser(layout, separator, source, f"line {first.number}"), chain([first], lines)

    top = list(islice(lines, 20))
    if _have_row_names([cells(line.text, separator) for line in top], len(names)):
        names.insert(0, "")
    layout = columns.layout_from_header(names, place)
    return _Parser(layout, separator, source, "the header"), chain(top, lines)


def _no_table(lines: list[Line], source: str) -> DataError:
    if not lines:
        return DataError(f"{source} is empty. Download or save it again.")
    widest = max(len(cells(line.text, separator_of(line.text))) for line in lines)
    return DataError(
        f"{source} is no table of pictures: its first lines have at most {widest} values, but a "
        "picture needs one for each pixel, separated by commas, semicolons, tabs or spaces."
    )


def _is_header(row: list[str]) -> bool:
    """Names are words, or column numbers: more distinct whole numbers than a picture has."""
    values = [to_number(cell) for cell in set(row)]
    words, whole = np.isnan(values).sum(), {value for value in values if value.is_integer()}
    # pandas, taking a picture for the header, tells its zeros apart as 0, 0.1, 0.2 and so on.
    renamed = {"0.1", "0.10", "0.11"} <= set(row) and len(values) == len(row)
    return words > len(row) / 2 or len(whole) > 0.9 * len(row) or renamed


def _have_row_names(rows: list[list[str]], named: int) -> bool:
    """Whether the rows start with a count that the header has no name for, as R writes them."""
    if not rows or any(len(row) != named + 1 or not row[-1] for row in rows):
        return False
    return [row[0] for row in rows] in (
        [str(start + i) for i in range(len(rows))] for start in (0, 1)
    )


@dataclass(frozen=True)
class _Parser:
    layout: columns.Layout
    separator: str
    source: str
    width_set_by: str

    def parse(self, block: Sequence[Line]) -> tuple[np.ndarray, np.ndarray]:
        """The numbers in `layout.pixels` and the text in `layout.others`, for each line."""
        texts = [line.text for line in block]
        if self.separator == " ":
            texts = [text if '"' in text else " ".join(text.split()) for text in texts]
        for pixel_type in (pa.uint8(), pa.float32()):
            with suppress(pa.ArrowInvalid):
                return self._by_arrow(texts, pixel_type)
        # Some cell or line is faulty. Read one by one, they can be named.
        rows = np.array([self._cells(line) for line in block], object)
        return compact(to_numbers(rows[:, self.layout.pixels])), rows[:, self.layout.others]

    def _by_arrow(self, texts: list[str], pixel_type: pa.DataType) -> tuple[np.ndarray, np.ndarray]:
        layout, content = self.layout, "\n".join([*texts, ""]).encode()
        width = max(len(layout.names), len(cells(texts[0], self.separator)))
        types = dict.fromkeys(range(width), pa.null()) | dict.fromkeys(layout.others, pa.string())
        types |= dict.fromkeys(layout.pixels, pixel_type)
        has_commas = self.separator != "," and texts[0].count(",") > texts[0].count(".")
        table = arrow_csv.read_csv(
            pa.py_buffer(content),
            arrow_csv.ReadOptions(column_names=list(map(str, types)), block_size=1 << 22),
            arrow_csv.ParseOptions(delimiter=self.separator),
            arrow_csv.ConvertOptions(
                column_types={str(column): kind for column, kind in types.items()},
                null_values=[""] * (width > len(layout.names)),
                decimal_point="," if has_commas else ".",
            ),
        )
        batches = table.select(layout.pixels).to_batches()
        if table.num_rows != len(texts) or any(c.null_count for b in batches for c in b.columns):
            raise pa.ArrowInvalid
        others = np.empty((len(texts), len(layout.others)), object)
        for place, column in enumerate(layout.others):
            others[:, place] = [_tidy(cell) for cell in table[column].to_pylist()]
        return compact(np.concatenate([np.asarray(b.to_tensor()) for b in batches])), others

    def _cells(self, line: Line) -> list[str]:
        row, width = cells(line.text, self.separator), len(self.layout.names)
        if len(row) < width or any(row[width:]):
            short = len(row) < width
            raise DataError(
                f"{self.source}, line {line.number}: {len(row)} values, but {self.width_set_by} "
                f"has {width}. "
                + ("The file may have been cut short." if short else "Correct or remove the line.")
            )
        return row[:width]


def _tidy(cell: str) -> str:
    """Arrow leaves quotes that follow a space. A long note need not fill the memory."""
    cell = cell.strip().strip('"') if cell.startswith(' "') else cell.strip()
    return cell[: LIMITS["characters in a label or id"] + 1]
