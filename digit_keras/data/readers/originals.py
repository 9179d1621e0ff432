"""Pictures as their source holds them: what every reader gives, and a Preparation takes."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
from PIL import Image

from digit_keras.data.limits import check_limit
from digit_keras.data.locations.storage import Location, naming_damage
from digit_keras.data.photos import decoding
from digit_keras.errors import DataError


@dataclass(frozen=True, eq=False)
class Stack:
    """Pictures of one size: numbers of any scale, with shape (n, height, width[, channels])."""

    values: np.ndarray
    name: str
    lines: np.ndarray | None = None
    """For a text file, the line that each picture is on."""
    pixel_names: Sequence[str] | None = None

    def __len__(self) -> int:
        return len(self.values)

    def place(self, row: int) -> str:
        where = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        return f"{self.name}, {where}"


@dataclass(frozen=True, eq=False)
class Photo:
    """One picture, decoded only when it is needed: a folder of them may not fit in memory."""

    content: Location | bytes | Image.Image
    name: str

    def open(self) -> Image.Image:
        if isinstance(content := self.content, Image.Image):
            return decoding.plain_photo(content, self.name)
        if isinstance(content, zipfile.Path):
            with naming_damage(content):
                content = content.read_bytes()
        file = io.BytesIO(content) if isinstance(content, bytes) else content
        return decoding.open_photo(file, self.name)

    def __len__(self) -> int:
        return 1

    def place(self, row: int) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Originals:
    """The pictures of one source, in its order."""

    source: str
    blocks: Sequence[Stack | Photo]
    labels: np.ndarray | None = None
    """As they were written."""
    ids: np.ndarray | None = None
    id_column: str | None = None
    """The name of the column that holds `ids`, if they came from a named one."""
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    """A table's other columns, any of which a sample submission may share."""
    transposed: bool = False
    """Whether the source is known to store its pictures column by column."""
    names: np.ndarray | None = None
    """Of picture files, whose ids are their paths: each one's path below their folder."""
    labels_source: str | None = None
    """The second file that the labels came from."""
    sample_submission: Location | None = None

    def __post_init__(self) -> None:
        if not len(self):
            raise DataError(f"{self.source} holds no pictures. Check that it was saved whole.")
        check_limit(self.source, len(self), "pictures")
        if self.labels is not None and len(self.labels) != len(self):
            raise DataError(
                f"{self.source} has {len(self):,} pictures but {len(self.labels):,} labels. "
                "Check that they belong together."
            )

    def __len__(self) -> int:
        return sum(map(len, self.blocks))

    def place(self, row: int) -> str:
        """Where a picture and its label came from, for a message."""
        [(block, inner)] = self._locate(np.array([row]))
        return block.place(inner) + (
            f", labelled in {self.labels_source}" if self.labels_source else ""
        )

    def readable(self, failures: list[str]) -> "Originals":
        """Without the picture files that cannot be decoded, whose errors go to `failures`."""
        opens = []
        for block in self.blocks:
            try:
                opens.append(isinstance(block, Stack) or bool(block.open()))
            except DataError as error:
                opens.append(False)
                failures.append(str(error))
        kept = np.repeat(opens, [*map(len, self.blocks)])
        arrays: dict[str, Any] = {
            name: None if (values := getattr(self, name)) is None else values[kept]
            for name in ("labels", "ids", "names")
        }
        columns = {name: values[kept] for name, values in self.columns.items()}
        return replace(self, blocks=[*compress(self.blocks, opens)], columns=columns, **arrays)

    def sample(self, count: int) -> list[tuple[Stack | Photo, int]]:
        """Up to `count` pictures from all over the source, each as a block and a row in it."""
        rows = np.random.default_rng(0).choice(len(self), min(count, len(self)), replace=False)
        return list(self._locate(np.sort(rows)))

    def _locate(self, rows: np.ndarray) -> Iterator[tuple[Stack | Photo, int]]:
        starts = np.cumsum([0, *map(len, self.blocks)])
        for row, number in zip(rows, np.searchsorted(starts, rows, "right") - 1, strict=True):
            yield self.blocks[number], int(row - starts[number])


def joined(parts: Sequence[Originals], source: str | None = None) -> Originals:
    """Several sources as one. A picture without an id gets its position, counted from 1."""
    first, *others = parts
    if not others:
        return first
    names = list(dict.fromkeys(part.source for part in parts))
    source = source or (f"{names[0]} and {len(names) - 1:,} more" if names[1:] else names[0])
    if len({part.transposed for part in parts}) > 1:
        raise DataError(f"{source}: only some are EMNIST's, which are transposed. Give them apart.")

    def gathered(name: str, filler: np.ndarray) -> np.ndarray | None:
        if all(getattr(part, name) is None for part in parts):
            return None
        start = 0
        for part in parts:
            if (values := getattr(part, name)) is not None:
                filler[start : start + len(values)] = values
            start += len(part)
        return filler

    count = sum(map(len, parts))
    shared = [name for name in first.columns if all(name in part.columns for part in others)]
    return Originals(
        source,
        [block for part in parts for block in part.blocks],
        gathered("labels", np.full(count, "", object)),
        gathered("ids", np.arange(1, count + 1).astype(object)),
        first.id_column,
        {name: np.concatenate([part.columns[name] for part in parts]) for name in shared},
        first.transposed,
        gathered("names", np.arange(1, count + 1).astype(object)),
    )
