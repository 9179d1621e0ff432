"""Labels and parts that a table gives to picture files, by naming them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from digit_keras.data.labels import class_name
from digit_keras.data.locations import naming
from digit_keras.data.photos.decoding import is_photo
from digit_keras.data.tables import columns
from digit_keras.errors import DataError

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

    `is_labels` says that its one other column is the label, whatever that is called.
    """
    if table.empty or not paths:
        return []
    table = table.astype(str).where(table.notna(), "")
    matcher, names = Matcher(paths), dict(enumerate(map(columns.plain_name, map(str, table))))
    head = table[:: 1 + len(table) // _TRIED]
    hits = {
        column: len(
            {hit for hits in matcher.match(head.iloc[:, column].tolist()) for hit in hits[:1]}
        )
        for column in names
        if column not in columns.label_columns(names)
    }
    column = max(hits, key=lambda c: (hits[c], is_photo(head.iloc[0, c])), default=None)
    if column is None or not hits[column]:
        return []
    entries = table.iloc[:, column].tolist()
    pictures = matcher.match(entries)
    # Bare numbers may match a few files by chance.
    if not is_photo(entries[-1]) and sum(map(bool, pictures)) < max(len(table), len(paths)) / 3:
        return []

    others = [i for i in names if i != column and i not in columns.id_columns(names)]
    splits = [i for i in others if names[i] in ("split", "part", "set", "subset", "usage")]
    others = [i for i in others if i not in splits]
    labels = [i for i in columns.label_columns(names) if i != column]
    is_headerless = not isinstance(table.columns[column], str)
    if not labels and len(others) == 1 and (is_labels or is_headerless):
        labels = others
    if not labels and others and is_labels:
        raise DataError(f"{source}: several columns could be the label. Name that one 'label'.")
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
