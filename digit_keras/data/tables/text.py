"""Reading a text table, a block of lines at a time, however it was saved."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import IO, NamedTuple

import numpy as np

from digit_keras.data.cleaning import AREA, Origin, to_number
from digit_keras.data.limits import LIMITS, check_limit
from digit_keras.data.pictures import SIDE, Pictures
from digit_keras.data.tables import columns
from digit_keras.data.tables.numerals import parse_numbers
from digit_keras.errors import DataError

_LINES_AT_ONCE = 64  # Small enough for a block to stay in the processor's cache.
_LONGEST_TITLE = 50
"""Lines above the table that are passed over."""
_MANY_CELLS = 100
"""More cells than any title has."""


class Line(NamedTuple):
    number: int
    text: str


def read_table(stream: IO[bytes], source: str, *, strict: bool) -> Pictures:
    """Read a table with one picture in each row."""
    with io.TextIOWrapper(stream, encoding="utf-8-sig") as text:
        reader, lines = _start(_filled_lines(text, source), source)
        blocks = [np.empty((0, len(reader.layout.pixels)), np.uint8)]
        line_numbers: list[int] = []
        cells: list[list[str]] = []
        while block := list(islice(lines, _LINES_AT_ONCE)):
            line_numbers += [line.number for line in block]
            check_limit(source, len(line_numbers), "pictures")
            numbers, other_cells = reader.parse(block)
            blocks.append(numbers)
            cells += other_cells
    numbers = np.concatenate(blocks)
    del blocks
    positions = reader.layout.others
    by_column = np.array(cells, object).reshape(len(cells), len(positions)).T
    others = dict(zip(positions, by_column, strict=True))
    origin = Origin(source, np.array(line_numbers))
    return columns.table_pictures(reader.layout, numbers, others, origin, strict=strict)


def _filled_lines(text: IO[str], source: str) -> Iterator[Line]:
    """Every line that holds more than spaces, separators and quotes."""
    has_value = re.compile(r'[^\s,;|"`\x1a]').search
    longest, largest = LIMITS["characters in a line"], LIMITS["bytes unpacked"]
    most, size = LIMITS["lines"], 0
    for number, line in enumerate(iter(partial(text.readline, longest + 1), ""), 1):
        size += len(line)
        if len(line) > longest or size > largest or number > most:
            check_limit(source, len(line), "characters in a line")
            check_limit(source, size, "bytes unpacked")
            check_limit(source, number, "lines")
        if has_value(line):
            yield Line(number, line.strip(" \n"))


def _start(lines: Iterator[Line], source: str) -> tuple["_RowReader", Iterator[Line]]:
    """Pass over any title, read any header, and return the rows and a reader for them."""
    first, separator = _first_line_of_table(lines, source)
    place = f"{source}, line {first.number}"
    cells = _cells(first.text.removeprefix("#").lstrip(" "), separator)
    while not cells[-1]:
        cells.pop()
    if not _is_header(cells):
        layout = columns.layout_without_header(len(cells), place)
        return _RowReader(layout, separator, source, f"line {first.number}"), chain([first], lines)

    top = list(islice(lines, 20))
    if _have_row_names([_cells(line.text, separator) for line in top], len(cells)):
        cells.insert(0, "")
    layout = columns.layout_from_header(cells, place)
    return _RowReader(layout, separator, source, "the header"), chain(top, lines)


def _first_line_of_table(lines: Iterator[Line], source: str) -> tuple[Line, str]:
    widest = 0
    for line in islice(lines, _LONGEST_TITLE + 1):
        separator = _separator(line.text)
        filled = [cell for cell in _cells(line.text, separator) if cell]
        if len(filled) >= _MANY_CELLS or (len(filled) > 10 and _share_of_numbers(filled) == 1):
            return line, separator
        widest = max(widest, len(filled))
    if not widest:
        raise DataError(f"{source} is empty. Download or save it again.")
    raise DataError(
        f"{source} is no table of pictures: its first lines have at most {widest} values, but a "
        f"{SIDE}×{SIDE} picture needs {AREA}, separated by commas, semicolons, tabs or spaces."
    )


def _separator(line: str) -> str:
    # Commas may be decimal, and spaces may follow any separator, so those two come last.
    for separator in ";|\t":
        if line.count(separator) >= _MANY_CELLS:
            return separator
    if len(re.findall(r"\d +\d", line)) >= _MANY_CELLS or not re.search("[,;|\t]", line):
        return " "
    return max(",;|\t ", key=lambda mark: min(line.count(mark), _MANY_CELLS))


def _cells(line: str, separator: str) -> list[str]:
    try:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError(error) from None
    return [cell.strip() for cell in row] or [""]


def _share_of_numbers(cells: list[str]) -> float:
    return float(np.mean([not np.isnan(to_number(cell)) for cell in cells]))


def _is_header(cells: list[str]) -> bool:
    """Names are words, or column numbers: more distinct whole numbers than a picture can have."""
    distinct = list(set(cells))
    whole = {value for value in map(to_number, distinct) if value.is_integer()}
    words = len(distinct) * (1 - _share_of_numbers(distinct))
    # pandas, taking a picture for the header, tells its zeros apart as 0, 0.1, 0.2 and so on.
    renamed = {"0.1", "0.10", "0.11"} <= set(cells) and len(distinct) == len(cells)
    return words > len(cells) / 2 or len(whole) > max(AREA / 2, 0.9 * len(cells)) or renamed


def _have_row_names(rows: list[list[str]], named: int) -> bool:
    """Whether the rows start with a count that the header has no name for, as R writes them."""
    if not rows or any(len(row) != named + 1 or not row[-1] for row in rows):
        return False
    return [row[0] for row in rows] in (
        [str(start + i) for i in range(len(rows))] for start in (0, 1)
    )


@dataclass
class _RowReader:
    """Takes the label, id and other text out of each line, and parses the rest as numbers."""

    layout: columns.Layout
    separator: str
    source: str
    width_set_by: str

    def __post_init__(self) -> None:
        pixels = self.layout.pixels
        self.width, self.others = len(self.layout.names), self.layout.others
        self.early = [i for i in self.others if i < max(pixels)]
        self.cuts = max(self.early, default=-1) + 1
        self.late = len(self.others) - len(self.early)
        self.in_file_order = sorted(pixels)
        self.order = None if pixels == self.in_file_order else np.argsort(np.argsort(pixels))

    def parse(self, block: list[Line]) -> tuple[np.ndarray, list[list[str]]]:
        """The values in `layout.pixels` and the cells in `layout.others`, for each line."""
        parts = [self._cut_quickly(line) or self._cut_cell_by_cell(line) for line in block]
        numbers = self._numbers(parts)
        if numbers is None:
            parts = [self._cut_cell_by_cell(line) for line in block]
            numbers = self._numbers(parts)
            assert numbers is not None
        # Enough to tell that a cell is past the limit. A long note need not fill the memory.
        kept = LIMITS["characters in a label or id"] + 1
        others = [[cell[:kept] for cell in cells] for _, cells in parts]
        return numbers if self.order is None else numbers[:, self.order], others

    def _numbers(self, parts: list[tuple[str, list[str]]]) -> np.ndarray | None:
        return parse_numbers([text for text, _ in parts], self.separator, len(self.in_file_order))

    def _cut_quickly(self, line: Line) -> tuple[str, list[str]] | None:
        """Split off no more cells than needed. None if quotes or the count call for more care."""
        text, separator = line.text, self.separator
        if separator == " " and "  " in text and '"' not in text:
            text = " ".join(text.split())
        if text.endswith(separator):
            text = text.removesuffix(separator * (text.count(separator) + 1 - self.width))
        rest, *late = text.rsplit(separator, self.late)
        pieces = rest.split(separator, self.cuts)
        if len(late) < self.late or len(pieces) <= self.cuts:
            return None
        early = [pieces.pop(i - taken) for taken, i in enumerate(self.early)]
        numerals, others = separator.join(pieces), [cell.strip() for cell in early + late]
        if '"' in text:
            numerals = numerals.replace(f'"{separator}"', separator).strip('"')
            if '"' in numerals or any(cell.count('"') % 2 for cell in others):
                return None
            others = [_cells(cell, separator)[0] for cell in others]
        return numerals, others

    def _cut_cell_by_cell(self, line: Line) -> tuple[str, list[str]]:
        cells = _cells(line.text, self.separator)
        if len(cells) < self.width or any(cells[self.width :]):
            short = len(cells) < self.width
            raise DataError(
                f"{self.source}, line {line.number}: {len(cells)} values, but {self.width_set_by} "
                f"has {self.width}. "
                + ("The file may have been cut short." if short else "Correct or remove the line.")
            )
        pixels = [cells[i].replace(",", ".") for i in self.in_file_order]
        numerals = self.separator.join("" if self.separator in cell else cell for cell in pixels)
        return numerals, [cells[i] for i in self.others]
