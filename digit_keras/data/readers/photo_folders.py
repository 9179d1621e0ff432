"""From the picture files that a search found to parts with labels and ids."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from digit_keras.data.labels import class_name
from digit_keras.data.locations import file_lists, naming, path_labels
from digit_keras.data.locations.finding import Part
from digit_keras.data.locations.storage import Location, folder_of
from digit_keras.data.readers import formats
from digit_keras.data.readers.originals import Originals, Photo
from digit_keras.data.readers.request import Request
from digit_keras.errors import DataError
from digit_keras.messages import printable, some_of


class Album:
    """The picture files of all parts together, because one table may speak of them all."""

    def __init__(self, parts: dict[str, Part], request: Request) -> None:
        self.parts, self.request = parts, request
        rows = [
            (file, _posix(file), name, name, "", "", False)
            for name, part in parts.items()
            for file in part.files
        ]
        names = ["file", "path", "home", "part", "label", "table", "given"]
        self.pictures = pd.DataFrame(rows, columns=names, dtype=object)
        """`home` is the part whose folder a picture is in. A `table` may give it another `part`."""
        self.used: set[str] = set()

    def read_lists(self, given: Location | pd.DataFrame | None, met: list[Location]) -> None:
        """Take in the tables that name pictures. Beside one that was `given`, only other parts'."""
        if given is not None:
            self._read_list(given, given=True)
        for item in met if self.request.labelled else []:
            part = naming.part_of(item.name)
            # Any text file may lie among pictures, so it counts only if its name says what it is.
            says = item.suffix != ".txt" or naming.is_labels(item.name) or part
            fits = naming.is_table(item.name) and not naming.is_submission(item.name) and says
            is_open = given is None or part not in (None, self.request.main)
            if fits and is_open and str(item) not in self.used and formats.is_list(item):
                self._read_list(item, given=False)

    def members(self, *, only_given: bool) -> dict[str, pd.DataFrame]:
        """Each part's pictures. With `only_given`, the main part is what the given table names."""
        members = {str(part): pictures for part, pictures in self.pictures.groupby("part")}
        if not only_given:
            return members
        given = self.pictures[self.pictures["given"].astype(bool)]
        if self.request.main == "test" and (given["part"] == "test").any():
            given = given[given["part"] == "test"]
        if not len(own := given[~given["part"].isin(self.request.also)]):
            return {self.request.main: given}
        return {self.request.main: own} | {p: members[p] for p in self.request.also if p in members}

    def originals(self, pictures: pd.DataFrame, role: str) -> Originals:
        """These pictures, labelled by the pattern, or else the tables, or else their folders."""
        request, folder = self.request, self.parts[pictures["home"].iloc[0]].trail[-1]
        paths, labels = pictures["path"].tolist(), pictures["label"].tolist()
        names = [path.removeprefix(f"{_posix(folder)}/") for path in paths]
        is_submitted = role == "test" and request.for_submission
        if request.pattern:
            # After a number, which may have a point, ".*" can only be meant for the suffix.
            pattern = request.pattern.removesuffix(".*") if request.of_numbers else request.pattern
            labels = path_labels.by_pattern(pattern, names)
            labels = labels if any(labels) else path_labels.by_pattern(pattern, paths)
            if not (any(labels) or is_submitted or role == "validation"):
                raise DataError(f"labels={request.pattern!r} fits no picture, such as {paths[0]}.")
        elif is_submitted and sum(map(bool, labels)) < len(labels) / 2:
            labels = [""] * len(labels)  # rows about training pictures that are gone
        if request.labelled and not any(labels):
            # Keras makes people put unlabelled test pictures into one folder, such as "0".
            classes = () if is_submitted else request.classes
            found = path_labels.found_labels(
                names, folder, classes, in_names=not request.of_numbers
            )
            labels = found or labels
        files, texts, below = pictures["file"].to_numpy(), _texts(labels), _texts(names)
        if any(labels) and not all(labels) and not is_submitted:
            bare = some_of(below[texts == ""].tolist())
            request.notes.append(f"Left out of {folder}, for want of a label: {bare}.")
            files, below, texts = (each[texts != ""] for each in (files, below, texts))
        photos = [Photo(file, str(file)) for file in files]
        ids = _texts(list(files))
        return Originals(
            printable(folder), photos, texts if any(labels) else None, ids, names=below
        )

    def _read_list(self, table: Location | pd.DataFrame, *, given: bool) -> None:
        near = self.pictures
        if isinstance(table, pd.DataFrame):
            source, name, rows = "the given labels", "", table
        else:
            source, name, rows = str(table), table.name, formats.read_list(table)
            if not given and (scope := _posix(folder_of(table))) != ".":
                near = near[near["path"].str.startswith(f"{scope}/")]
        if (part := naming.part_of(name)) in self.parts:
            near = near[near["home"] == part]
        is_labels = given or naming.is_labels(name)
        found = file_lists.rows_of(
            rows, paths := near["path"].tolist(), source, is_labels=is_labels
        )
        if given and not found:
            raise DataError(
                f"{source} names none of the pictures, such as {self.pictures['path'][0]}. Give "
                "it a column of file names and a column named 'label'."
            )
        is_guesses = {"id", "label", "confidence"} <= set(rows.columns)
        is_selection = not (is_labels or part) and len(found) < len(near) / 2
        if not found or (not given and (is_guesses or is_selection)):
            return
        self.used.add(source)
        found = [
            row._replace(pictures=[]) if _is_another(row, paths, table) else row for row in found
        ]
        if absent := [row.name for row in found if not row.pictures]:
            self.request.notes.append(f"{source} names absent pictures: {some_of(absent)}.")

        known = {name: self.pictures[name].tolist() for name in self.pictures}
        numbers, spelling = (
            near.index.tolist(),
            str.strip if self.request.of_numbers else class_name,
        )
        for row in (row for row in found if row.pictures):
            number = _meant([numbers[hit] for hit in row.pictures], row.name, source, known)
            label, moved = str(row.label), row.part or part
            if label and (old := known["label"][number]) and spelling(old) != spelling(label):
                raise DataError(
                    f"{known['path'][number]} has the label {old!r} in {known['table'][number]} "
                    f"and {label!r} in {source}. Correct one, or set labels to the right table."
                )
            known["label"][number], known["table"][number] = label or known["label"][number], source
            known["given"][number] |= given
            if moved and moved not in self.parts:
                known["part"][number] = moved
        self.pictures = pd.DataFrame(known, dtype=object)
        own = self.pictures[self.pictures["table"] == source]
        paths, labels = own["path"].tolist(), own["label"].tolist()
        if not (given or self.request.pattern) and path_labels.contradict_folders(
            paths, labels, trusted=is_labels
        ):
            raise DataError(
                f"{source} gives some pictures other labels than their folders do. Set labels to "
                f"'{source}' for the table's, or to '**/{path_labels.FIELD}/*' for the folders'."
            )


def read_photo_files(files: list[Location], request: Request) -> Originals:
    """Picture files that were named one by one. Their folders are not taken for labels."""
    source = f"{files[0]} and {len(files) - 1:,} more" if files[1:] else str(files[0])
    labels_given = request.pattern is not None or request.table is not None
    album = Album({request.main: Part((Path(),), files)}, replace(request, labelled=labels_given))
    album.read_lists(request.table, [])
    return replace(album.originals(album.pictures, request.main), source=printable(source))


def _is_another(row: file_lists.Row, paths: list[str], table: Location | pd.DataFrame) -> bool:
    """Whether a row's path leads to a picture that only shares its name with one of ours."""
    name = row.name.replace("\\", "/")
    if "/" not in name or not row.pictures or not isinstance(table, Path):
        return False
    place, ours = table.parent / name, [Path(paths[number]) for number in row.pictures]
    return place.is_file() and not any(each.is_file() and place.samefile(each) for each in ours)


def _meant(numbers: list[int], name: str, source: str, known: dict[str, list[str]]) -> int:
    """A bare name that fits a picture in several parts is about the training data."""
    numbers = [n for n in numbers if known["home"][n] in ("train", naming.WHOLE)] or numbers
    if numbers[1:]:
        first, second = (known["path"][number] for number in numbers[:2])
        raise DataError(
            f"{source} names {name!r}, which may be {first} or {second}. Give each picture's "
            "folder as well as its name."
        )
    return numbers[0]


def _texts(values: list) -> np.ndarray:
    return np.array([printable(value) for value in values])


def _posix(location: Location) -> str:
    return Path(str(location)).as_posix()
