"""From the picture files that a search found to parts with labels and ids."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from pathlib import Path
from typing import IO, cast

import numpy as np
import pandas as pd
from PIL import Image

from digit_keras.data.labels import class_name
from digit_keras.data.locations import file_lists, naming, path_labels
from digit_keras.data.locations.finding import Part, folder_of
from digit_keras.data.locations.naming import WHOLE
from digit_keras.data.locations.storage import Location, naming_damage
from digit_keras.data.photos import decoding
from digit_keras.data.readers import formats
from digit_keras.data.readers.originals import Originals, Photo
from digit_keras.data.readers.request import Request
from digit_keras.errors import DataError
from digit_keras.files import printable, some_of


@dataclass
class Album:
    """The picture files of all parts together, because one table may speak of them all."""

    parts: dict[str, Part]
    request: Request
    pattern: str | None
    used: list[Location] = field(default_factory=list)
    """The tables that named pictures."""

    def __post_init__(self) -> None:
        self.files = [file for part in self.parts.values() for file in part.files]
        self.paths = [_posix(file) for file in self.files]
        self.homes = [name for name, part in self.parts.items() for _ in part.files]
        """The part whose folder each picture is in."""
        self.listed: dict[int, tuple[str | None, str, str]] = {}
        """What the tables say of a picture: its part, its label, and which table it was."""
        self.classes = set(self.request.classes)

    def read_lists(self, given: Location | pd.DataFrame | None, met: list[Location]) -> None:
        """Take in the tables that name pictures. Beside one that was `given`, only other parts'."""
        if given is not None:
            self._read_list(given, given=True)
        for item in met if self.request.labelled else []:
            # Any text file may lie among pictures, so it counts only if its name says what it is.
            part = naming.part_of(item.name)
            says = item.suffix != ".txt" or naming.is_labels(item.name) or part
            fits = naming.is_table(item.name) and not naming.is_submission(item.name) and says
            if given is not None and part in (None, self.request.main):
                continue
            if fits and str(item) not in map(str, self.used) and formats.is_list(item):
                self._read_list(item, given=False)

    def _read_list(self, table: Location | pd.DataFrame, *, given: bool) -> None:
        if isinstance(table, pd.DataFrame):
            source, name, scope, rows = "the given labels", "", "", table
        else:
            source, name, scope = str(table), table.name, f"{_posix(folder_of(table))}/"
            rows = formats.read_list(table)
        if not given and list(rows.columns[:3]) == ["id", "label", "confidence"]:
            return  # a model's guesses
        part = naming.part_of(name)
        near = [
            number
            for number, path in enumerate(self.paths)
            if (given or path.startswith(scope) or scope == "./")
            and (part not in self.parts or self.homes[number] == part)
        ]
        paths, is_labels = [self.paths[number] for number in near], given or naming.is_labels(name)
        found = file_lists.rows_of(rows, paths, source, is_labels=is_labels) if len(rows) else []
        if given and not found:
            raise DataError(
                f"{source} names none of the pictures, such as {self.files[0]}. Give it a column "
                "of file names and a column named 'label'."
            )
        if not (is_labels or part) and len(found) < len(near) / 2:
            return  # a list of a few, such as the misread ones
        self.used += [] if isinstance(table, pd.DataFrame) or not found else [table]
        settled = set(self.listed) if given else {n for n, row in self.listed.items() if not row[2]}
        for row in found:
            for number in self._meant([near[hit] for hit in row.pictures], row.name, source):
                if number not in settled:
                    self._list(number, row.part or part, str(row.label), source, given)
        if absent := [row.name for row in found if not row.pictures]:
            self.request.notes.append(
                f"{source} names pictures that were not found: {some_of(absent)}."
            )

    def members(self, *, only_given: bool) -> dict[str, list[int]]:
        """Each part's pictures. A table may move some into a part that has no folder.

        With `only_given`, the main part is what the given table names.
        """
        members: dict[str, list[int]] = {}
        for number, home in enumerate(self.homes):
            part = self.listed.get(number, (None,))[0]
            members.setdefault(part if part and part not in self.parts else home, []).append(number)
        if only_given:
            given = [number for number, row in self.listed.items() if not row[2]]
            others = {part: members[part] for part in self.request.also if part in members}
            taken = {number for numbers in others.values() for number in numbers}
            own = [number for number in given if number not in taken]
            return {self.request.main: own} | others if own else {self.request.main: given}
        return members

    def home(self, numbers: list[int]) -> Part:
        return self.parts[self.homes[numbers[0]]]

    def originals(self, numbers: list[int], role: str) -> Originals:
        """These pictures, labelled by the pattern, or else the tables, or else their folders."""
        folder, paths = self.home(numbers).trail[-1], [self.paths[number] for number in numbers]
        below = [path.removeprefix(f"{_posix(folder)}/") for path in paths]
        files = [self.files[number] for number in numbers]
        if not self.request.labelled:
            return photo_originals(files, str(folder), below)
        labels = [self.listed.get(number, (None, ""))[1] for number in numbers]
        if pattern := self.pattern:
            labels = path_labels.by_pattern(pattern, below)
            labels = labels if any(labels) else path_labels.by_pattern(pattern, paths)
        if not any(labels):
            labels = path_labels.found_labels(below, folder, self.classes) or []
        self.classes |= set(map(class_name, set(labels)))
        # A run's test pictures must all be in its submission.
        if not all(labels) and (role != "test" or not (self.request.also or self.request.is_extra)):
            bare = [name for name, label in zip(below, labels, strict=True) if not label]
            self.request.notes.append(
                f"Left out of {folder}, for want of a label: {some_of(bare)}."
            )
            files, below = list(compress(files, labels)), list(compress(below, labels))
            labels = list(filter(None, labels))
        return photo_originals(files, str(folder), below, labels or None)

    def _meant(self, numbers: list[int], name: str, source: str) -> Iterator[int]:
        """A bare name that fits a picture in several parts is about the training data."""
        if numbers[1:]:
            numbers = [n for n in numbers if self.homes[n] in ("train", WHOLE)] or numbers
        if numbers[1:]:
            raise DataError(
                f"{source} names {name!r}, which may be {self.files[numbers[0]]} or "
                f"{self.files[numbers[1]]}. Give each picture's folder as well as its name."
            )
        return iter(numbers)

    def _list(self, number: int, part: str | None, label: str, source: str, given: bool) -> None:
        known_part, known, known_source = self.listed.get(number, (None, "", source))
        if label and known and class_name(label) != class_name(known):
            raise DataError(
                f"{self.files[number]} has the label {known!r} in {known_source or source} and "
                f"{label!r} in {source}. Correct one, or set labels to the table that you mean."
            )
        self.listed[number] = part or known_part, label or known, "" if given else source


def photo_originals(
    files: list[Location], source: str, names: list[str], labels: list[str] | None = None
) -> Originals:
    """Picture files, whose ids are their paths. A submission calls them by `names`."""
    return Originals(
        printable(source),
        [Photo(partial(_open, file), str(file)) for file in files],
        None if labels is None else np.array([printable(label) for label in labels]),
        np.array([printable(file) for file in files]),
        names=np.array([printable(name) for name in names]),
    )


def _posix(location: Location) -> str:
    return Path(str(location)).as_posix()


def _open(file: Location) -> Image.Image:
    if isinstance(file, Path):
        return decoding.open_photo(file, str(file))
    with naming_damage(file), file.open("rb") as stream:
        return decoding.open_photo(cast(IO[bytes], stream), str(file))
