"""Deciding which of a table's columns are the pixels, the label and the id, by their names."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from digit_keras.data.labels import class_name, one_each, to_number, to_numbers
from digit_keras.data.limits import check_limit
from digit_keras.data.pictures import compact
from digit_keras.data.readers.originals import Originals, Stack
from digit_keras.data.tables import headerless
from digit_keras.errors import DataError

LABEL_NAME = re.compile(r"labels?|class(es)?|digits?|targets?|y|category|character|letter")
ID_NAME = re.compile(
    r"(image|img|row|sample|picture|u|uu|gu)?_?(id|index|idx)|(file|image)_?(name|path)|file|path"
)
_LOOSE_LABEL_NAME = re.compile(r"(?!.*pred).*(label|class|digit|target).*|number|answer|output")
INDEX_NAME = re.compile(r"|unnamed_0(_\d)?|row")
SPLIT_NAME = re.compile(r"split|part|set|subset|usage")
_SMALLEST_SIDE = 8
_MOST_UNNAMED = 3
"""Columns beside the pixels that values alone can place: an index, an id and a label."""


@dataclass(frozen=True)
class Layout:
    """What a table's header says of its columns, each given by its position."""

    names: list[str]
    run: list[int]
    """The pixels in order. Any beyond a square number are others, at one end or both."""
    labels: Sequence[int] = ()
    """One column, or one for each class."""
    id: int | None = None
    is_named: bool = True
    """False if only positions or bare numbers say which columns are pixels."""

    @property
    def side(self) -> int:
        return math.isqrt(len(self.run))

    @property
    def spare(self) -> int:
        return len(self.run) - self.side**2

    @property
    def pixels(self) -> list[int]:
        """The columns that are pixels for sure."""
        return self.run[self.spare : self.side**2]

    @property
    def others(self) -> list[int]:
        return sorted(set(range(len(self.names))) - set(self.pixels))


def plain_name(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def plain_names(table: pd.DataFrame) -> dict[int, str]:
    """By position. A column that has no header has its number for a name."""
    return {column: plain_name(str(name)) for column, name in enumerate(table.columns)}


def is_row_of_pixels(width: int) -> bool:
    """Whether so many values can be a square picture, perhaps with a label and an id."""
    side = math.isqrt(width)
    return side >= _SMALLEST_SIDE and width - side**2 <= _MOST_UNNAMED


def layout_without_header(width: int, place: str) -> Layout:
    """The layout of a table that has only values."""
    check_limit(place, width, "columns")
    names = [f"column {i + 1}" for i in range(width)]
    return _checked(Layout(names, list(range(width)), is_named=False), place)


def layout_from_header(names: Sequence[str], place: str) -> Layout:
    """The layout that `names` give. Numbered pixels may come in any order."""
    check_limit(place, len(names), "columns")
    plain = [plain_name(class_name(name)) for name in names]
    run = _numbered_run(plain, names, place)
    rest = {i: plain[i] for i in sorted(set(range(len(names))) - set(run))}
    ids, labels = id_columns(rest), label_columns(rest)
    run = run or [i for i in rest if i not in {*labels, *ids}]
    is_named = not all(plain[i].isdigit() for i in run)
    names = [name.strip() for name in names]
    return _checked(Layout(names, run, labels, next(iter(ids), None), is_named), place)


def label_columns(names: dict[int, str]) -> list[int]:
    """Of columns with these plain names, those that hold the label."""
    patterns = (re.compile("label"), LABEL_NAME, _LOOSE_LABEL_NAME)
    return next(filter(None, (_matching(names, pattern) for pattern in patterns)), [])


def id_columns(names: dict[int, str]) -> list[int]:
    """Of columns with these plain names, those that may hold the id, likeliest first."""
    ids = _matching(names, ID_NAME) or _matching(names, INDEX_NAME)
    return sorted(ids, key=lambda column: not names[column].endswith("id"))


def labels_in(table: pd.DataFrame, source: str) -> np.ndarray:
    """The labels in a table's label columns. Several must be one-hot."""
    try:
        return one_each(table, source)
    except DataError:
        first, second, *_ = table.columns
        raise DataError(
            f"{source}: {table.shape[1]} columns could be the label, such as {first!r} and "
            f"{second!r}. Keep each picture's class in one column, named 'label'."
        ) from None


def table_originals(
    layout: Layout,
    numbers: np.ndarray,
    others: dict[int, np.ndarray],
    source: str,
    lines: np.ndarray | None = None,
) -> Originals:
    """The pictures that have `numbers` in `layout.pixels`, and these values in `layout.others`."""
    names, run, area = layout.names, layout.run, layout.side**2
    labels = ids = id_column = None
    if layout.labels and len(numbers):
        table = pd.DataFrame({i: others[i] for i in layout.labels})
        labels = labels_in(table.rename(columns=names.__getitem__), source)
    if layout.id is not None and not headerless.is_empty(others[layout.id]):
        ids = others[layout.id]
        id_column = names[layout.id] if ID_NAME.fullmatch(plain_name(names[layout.id])) else None
    if layout.spare and len(numbers):
        ends = [others[i] for i in run[: layout.spare] + run[area:]]
        start = headerless.first_pixel(ends, numbers, source)
        extras = {names[i]: others[i] for i in run[:start] + run[start + area :]}
        labels, ids = headerless.labels_and_ids(extras, labels, ids, source)
        corners = [compact(to_numbers(values))[:, None] for values in ends]
        before, after = corners[start : layout.spare], corners[layout.spare : layout.spare + start]
        numbers, run = np.hstack([*before, numbers, *after]), run[start : start + area]
    elif not layout.is_named:
        headerless.check_all_are_pixels(numbers, source)
    values = numbers.reshape(len(numbers), layout.side, layout.side)
    rest = {names[i]: others[i] for i in others if i not in {*layout.run, *layout.labels}}
    stack = Stack(values, source, lines, [names[i] for i in run])
    return Originals(source, [stack], labels, ids, id_column, rest)


def _matching(names: dict[int, str], pattern: re.Pattern[str]) -> list[int]:
    return [column for column, name in names.items() if pattern.fullmatch(name)]


def _checked(layout: Layout, place: str) -> Layout:
    if not is_row_of_pixels(len(layout.run)):
        raise DataError(
            f"{place}: {len(layout.run):,} columns could be pixels, but a picture has a square "
            "number, such as 784 for 28×28. If there are other columns, name the pixels pixel0, "
            "pixel1 and so on."
        )
    return layout


def _numbered_run(plain: list[str], names: Sequence[str], place: str) -> list[int]:
    """The columns named like pixel7 or 3x14, in order of their numbers; [] if there are none."""
    families = defaultdict(list)
    for column, name in enumerate(plain):
        numbers = tuple(map(int, re.findall("[0-9]{1,9}", name)))
        families[re.sub("_?[0-9]{1,9}_?", "#", name)].append((numbers, column))
    pattern, family = max(families.items(), key=lambda item: len(item[1]), default=("", []))
    if len(family) < len(names) / 3 or pattern.count("#") not in (1, 2) or _are_muddled(names):
        return []
    if re.search("#(y|r|row)#", pattern):
        family = [(numbers[::-1], column) for numbers, column in family]
    family.sort()
    (first, before), side = family[0], round(math.sqrt(len(family)))
    for step, (numbers, column) in enumerate(family):
        offset = divmod(step, side) if len(first) == 2 else (step,)
        if numbers != tuple(a + b for a, b in zip(first, offset, strict=True)):
            raise DataError(
                f"{place}: {names[column]!r} follows {names[before]!r}, so a pixel column is "
                "missing or repeated. Give each pixel once."
            )
        before = column
    return [column for _, column in family]


def _are_muddled(names: Sequence[str]) -> bool:
    """Numbers that give no order, such as 0, 0, 1, 2 or 0, 0.1, 1, 2 from two joined frames."""
    numbers = [number for number in map(to_number, names) if not np.isnan(number)]
    whole = {number for number in numbers if number.is_integer()}
    return len(numbers) > len(names) / 2 and len(whole) < len(numbers)
