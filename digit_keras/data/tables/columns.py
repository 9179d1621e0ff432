"""Deciding which of a table's columns are the pixels, the label and the id, by their names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from digit_keras.data.cleaning import (
    AREA,
    Origin,
    class_name,
    compact,
    make_pictures,
    to_number,
    to_numbers,
)
from digit_keras.data.limits import check_limit
from digit_keras.data.pictures import SIDE, Pictures
from digit_keras.data.tables import headerless
from digit_keras.errors import DataError

LABEL_NAME = re.compile(r"labels?|class(es)?|digits?|targets?|y|category|character|letter")
ID_NAME = re.compile(r"(image|img|row|sample|picture)?_?(id|index|idx)|(file|image)_?(name|path)")
_LOOSE_LABEL_NAME = re.compile(r"(?!.*pred).*(label|class|digit|target).*|number|answer|output")
_LOOSE_ID_NAME = re.compile(r"|unnamed_0|file|path|row")
_MOST_UNNAMED = 3
"""Columns beside the pixels that values alone can place: an index, an id and a label."""


@dataclass(frozen=True)
class Layout:
    """What a table's header says of its columns, each given by its position."""

    names: list[str]
    run: list[int]
    """The pixels in order. If there are more than 784, the others lie at one end or both."""
    label: int | None = None
    id: int | None = None
    is_named: bool = True
    """False if only positions or bare numbers say which columns are pixels."""

    @property
    def spare(self) -> int:
        return len(self.run) - AREA

    @property
    def pixels(self) -> list[int]:
        """The columns that are pixels for sure."""
        return self.run[self.spare : AREA]

    @property
    def others(self) -> list[int]:
        return sorted(set(range(len(self.names))) - set(self.pixels))


def plain_name(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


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
    ids = _matching(rest, ID_NAME) or _matching(rest, _LOOSE_ID_NAME)
    labels = _matching(rest, re.compile("label")) or _matching(rest, LABEL_NAME)
    labels = labels or _matching(rest, _LOOSE_LABEL_NAME)
    if len(labels) > 1:
        raise DataError(
            f"{place}: {len(labels)} columns could be the label, such as {names[labels[0]]!r} and "
            f"{names[labels[1]]!r}. Keep each picture's class in one column, named 'label'."
        )
    ids.sort(key=lambda i: not plain[i].endswith("id"))
    run = run or [i for i in rest if i not in {*labels, *ids}]
    label, id_ = next(iter(labels), None), next(iter(ids), None)
    is_named = not all(plain[i].isdigit() for i in run)
    return _checked(Layout([name.strip() for name in names], run, label, id_, is_named), place)


def table_pictures(
    layout: Layout,
    numbers: np.ndarray,
    others: dict[int, np.ndarray],
    origin: Origin,
    *,
    strict: bool,
) -> Pictures:
    """Make pictures from the `numbers` in `layout.pixels` and the values in `layout.others`."""
    labels = None if layout.label is None else others[layout.label]
    ids = None if layout.id is None or headerless.is_empty(others[layout.id]) else others[layout.id]
    run = layout.run
    if layout.spare and len(numbers):
        ends = [others[i] for i in run[: layout.spare] + run[AREA:]]
        start = headerless.first_pixel(ends, numbers, origin.source)
        extras = {layout.names[i]: others[i] for i in run[:start] + run[start + AREA :]}
        labels, ids = headerless.labels_and_ids(extras, labels, ids, origin.source)
        corners = [compact(to_numbers(values))[:, None] for values in ends]
        before, after = corners[start : layout.spare], corners[layout.spare : layout.spare + start]
        numbers, run = np.hstack([*before, numbers, *after]), run[start : start + AREA]
    elif not layout.is_named:
        headerless.check_all_are_pixels(numbers, origin.source)
    origin = replace(origin, pixel_names=[layout.names[i] for i in run])
    return make_pictures(numbers, labels, ids, origin, strict=strict)


def _matching(names: dict[int, str], pattern: re.Pattern[str]) -> list[int]:
    return [column for column, name in names.items() if pattern.fullmatch(name)]


def _checked(layout: Layout, place: str) -> Layout:
    if not 0 <= layout.spare <= _MOST_UNNAMED:
        raise DataError(
            f"{place}: {len(layout.run):,} columns could be pixels, but a {SIDE}×{SIDE} picture "
            f"has {AREA}. Give {AREA} pixel columns, named pixel0 to pixel783 if there are others."
        )
    return layout


def _numbered_run(plain: list[str], names: Sequence[str], place: str) -> list[int]:
    """The columns named like pixel7 or 3x14, in order of their numbers; [] if there are none."""
    families = defaultdict(list)
    for column, name in enumerate(plain):
        numbers = tuple(map(int, re.findall("[0-9]{1,9}", name)))
        families[re.sub("_?[0-9]{1,9}_?", "#", name)].append((numbers, column))
    pattern, family = max(families.items(), key=lambda item: len(item[1]), default=("", []))
    if len(family) < AREA // 2 or pattern.count("#") not in (1, 2) or _are_muddled_numbers(names):
        return []
    if re.search("#(y|r|row)#", pattern):
        family = [(numbers[::-1], column) for numbers, column in family]
    family.sort()
    first, before = family[0][0], family[0][1]
    for step, (numbers, column) in enumerate(family):
        offset = divmod(step, SIDE) if len(first) == 2 else (step,)
        if numbers != tuple(a + b for a, b in zip(first, offset, strict=True)):
            raise DataError(
                f"{place}: {names[column]!r} follows {names[before]!r}, so a pixel column is "
                f"missing or repeated. Give each of the {SIDE}×{SIDE} pixels once."
            )
        before = column
    return [column for _, column in family]


def _are_muddled_numbers(names: Sequence[str]) -> bool:
    """Numbers that give no order, such as 0, 0, 1, 2 or 0, 0.1, 1, 2 from two joined frames."""
    numbers = [number for number in map(to_number, names) if not np.isnan(number)]
    whole = {number for number in numbers if number.is_integer()}
    return len(numbers) >= AREA and len(whole) < len(numbers)
