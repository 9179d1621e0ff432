"""Labels and parts that a table gives to picture files, by naming them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from digit_keras.data.labels import class_name, shortest
from digit_keras.data.locations import naming
from digit_keras.data.photos.decoding import is_photo
from digit_keras.data.tables import columns

_TRIED = 200
"""Rows that show which column has the names."""


class Row(NamedTuple):
    name: str
    """As the table spells it."""
    pictures: list[int]
    """The pictures that it may mean."""
    label: str
    part: str | None


def rows_of(
    table: pd.DataFrame, paths: Sequence[str], source: str, *, is_labels: bool
) -> list[Row]:
    """The rows of a table that names pictures at `paths`; [] if it is about something else.

    `is_labels` says that its other columns hold the label, whatever they are called.
    """
    if table.empty or not paths:
        return []
    spelt = table.apply(lambda column: [*map(shortest, column.to_numpy())])
    table = spelt.where(table.notna(), "")
    matcher, names = Matcher(paths), columns.plain_names(table)
    head, labels = table[:: 1 + len(table) // _TRIED], columns.label_columns(names)

    def likelihood(column: int) -> tuple[bool, bool, bool, int]:
        """pandas's index fits files that are named 0, 1, 2 as well as their real ids do."""
        entries = head.iloc[:, column].tolist()
        hits = len({pictures[0] for pictures in matcher.match(entries) if pictures})
        return hits > 0, is_photo(entries[0]), not columns.INDEX_NAME.fullmatch(names[column]), hits

    column = max((i for i in names if i not in labels), key=likelihood, default=None)
    if column is None or not likelihood(column)[0]:
        return []
    entries = table.iloc[:, column].tolist()
    pictures = matcher.match(entries)
    # Bare numbers may match a few files by chance.
    if not is_photo(entries[-1]) and sum(map(bool, pictures)) < max(len(table), len(paths)) / 3:
        return []

    splits = [i for i in names if columns.SPLIT_NAME.fullmatch(names[i])]
    indexes = [i for i in names if columns.INDEX_NAME.fullmatch(names[i])]
    others = [i for i in names if i not in {column, *splits, *indexes, *columns.id_columns(names)}]
    is_headerless = not isinstance(table.columns[column], str)
    if not labels and (is_labels or (is_headerless and len(others) == 1)):
        labels = others
    values = columns.labels_in(table.iloc[:, labels], source) if labels else [""] * len(table)
    parts = table.iloc[:, splits[0]].map(naming.part_of) if splits else [None] * len(table)
    parts = [part if isinstance(part, str) else None for part in parts]
    return list(map(Row, entries, pictures, values, parts))


class Matcher:
    """Finds pictures by the ends of their paths, as another machine or a person wrote those."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.paths = [path.replace("\\", "/").split("/") for path in paths]
        self.indexes: dict[int, dict[tuple[int, str], list[int]]] = {}

    def match(self, names: Sequence[str]) -> list[list[int]]:
        """For each name, the pictures that it may mean. As much of the names counts as fits."""
        split = [name.strip().replace("\\", "/").split("/") for name in names]
        tried = split[:: 1 + len(split) // _TRIED]
        depths = range(min(max(map(len, tried)), 8), 0, -1)
        hits = {depth: sum(bool(self._find(name, depth)) for name in tried) for depth in depths}
        depth = next(depth for depth in depths if hits[depth] >= max(hits.values()) / 3)
        return [self._find(name, depth) for name in split]

    def _find(self, name: list[str], depth: int) -> list[int]:
        depth = min(depth, len(name))
        if depth not in self.indexes:
            self.indexes[depth] = defaultdict(list)
            for number, path in enumerate(self.paths):
                for key in _keys(path, depth):
                    self.indexes[depth][key].append(number)
        return next(filter(None, map(self.indexes[depth].get, _keys(name, depth))), [])


def _keys(path: list[str], depth: int) -> list[tuple[int, str]]:
    """From the exact spelling to one without letter case, suffix or leading zeros."""
    *folders, name = path[-depth:]
    stem = name.rpartition(".")[0] if is_photo(name) else name
    spellings = ("/".join([*folders, name]), "/".join([*folders, stem]).casefold())
    return list(enumerate([*spellings, "/".join([*folders, class_name(stem)]).casefold()]))
