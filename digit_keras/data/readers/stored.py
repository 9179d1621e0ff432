"""Reading what a path holds: one file, or a folder or zip with its parts and labels."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd

from digit_keras.config import Config
from digit_keras.data.locations import finding, naming, path_labels
from digit_keras.data.locations.finding import Finder, Part
from digit_keras.data.locations.storage import Location, files_under, siblings_of
from digit_keras.data.photos.decoding import is_photo
from digit_keras.data.readers import data_files, formats
from digit_keras.data.readers.originals import Originals, joined
from digit_keras.data.readers.photo_folders import Album, photo_originals
from digit_keras.data.readers.request import Request
from digit_keras.errors import DataError
from digit_keras.files import some_of

_PART_NAMES = {
    "train": "the training data",
    "validation": "the validation data",
    "test": "the test data",
    naming.WHOLE: "the pictures that are in no part",
}
_NO_DATA = (".md", ".txt", ".json", ".py", ".ipynb", ".html", ".db", ".ini", "")


def read_location(start: Location, request: Request) -> dict[str, Originals]:
    """The parts at `start` that `request` asks for."""
    if start.is_file() and (is_photo(start.name) or formats.kind_of(start) == "photo"):
        return {request.main: photo_originals([start], str(start), [start.name])}
    pattern, table = _pattern_or_table(request, start)
    is_listing = start.is_file() and _names_photos(start)
    finder = Finder(request.stack, request.main, request.also)
    parts = finder.find(finding.folder_of(start) if is_listing else start)

    album = Album({name: part for name, part in parts.items() if part.is_photos}, request, pattern)
    if album.files:
        album.read_lists(
            start if is_listing else table, [*finder.met, *_lists_beside(start, album)]
        )
    if pattern and not request.is_extra and not any(path_labels.by_pattern(pattern, album.paths)):
        such = f", such as {album.files[0]}" if album.files else ""
        raise DataError(f"labels={pattern!r} fits no picture file in {start}{such}.")
    members = album.members(only_given=is_listing)
    homes = {name: part for name, part in parts.items() if not part.is_photos}
    homes |= {name: album.home(numbers) for name, numbers in members.items()}
    roles = naming.roles(homes, request.main, request.also)

    read: dict[str, Originals] = {}
    used = [start, table, *album.used]
    for role, name in roles.items():
        is_main = role == request.main
        if name in members:
            read[role] = album.originals(members[name], role)
        else:
            used.append(finding.labels_beside(homes[name].files[0]))
            inside = [part for part in request.also if is_main and part not in roles]
            read |= _read_files(homes[name], role, inside, table if is_main else None, request)
    if "test" in read and request.labelled:
        sample = finding.sample_submission_for(homes[roles.get("test") or roles[request.main]])
        read["test"] = replace(read["test"], sample_submission=sample)

    unread = [_PART_NAMES[name] for name in homes if name not in roles.values()]
    known = {str(item) for item in used if isinstance(item, Location)}
    unread += [i.name for i in finder.met if str(i) not in known and _may_be_data(i, request)]
    if (count := naming.shard_count(start.name) or 1) > 1:
        unread.append(f"the rest of its {count} shards, which its folder would give")
    if unread:
        request.notes.append(f"Passed over in reading {start}: {some_of(unread)}.")
    return read


def read_photo_files(files: list[Location], request: Request) -> Originals:
    """Picture files that were named one by one. They have labels only if `labels` gives some."""
    source = f"{files[0]} and {len(files) - 1:,} more" if files[1:] else str(files[0])
    if request.labels is None:
        return photo_originals(files, source, list(map(str, files)))
    pattern, table = _pattern_or_table(request, Path())
    album = Album({request.main: Part((Path(),), files)}, request, pattern)
    album.read_lists(table, [])
    return replace(album.originals([*range(len(files))], request.main), source=source)


def _pattern_or_table(
    request: Request, start: Location
) -> tuple[str | None, Location | pd.DataFrame | None]:
    if not isinstance(labels := request.labels, str):
        return None, labels
    if labels.count(path_labels.FIELD) == 1:
        return labels, None
    for place in (Path(labels), start / labels, finding.folder_of(start) / labels):
        if place.is_file():
            return None, place
    raise DataError(
        f"labels must be a table that exists, or a pattern with one {path_labels.FIELD} in it, "
        f"such as '*/{path_labels.FIELD}_*', but got {labels!r}."
    )


def _names_photos(file: Location) -> bool:
    if not formats.is_list(file):
        return False
    return bool(formats.read_list(file)[:100].map(is_photo).any(axis=None))


def _lists_beside(start: Location, album: Album) -> list[Location]:
    """Beside a folder of pictures, the tables that may be about it or about its twins."""
    if (start.is_file() and not naming.is_zip(start.name)) or start.name in ("", ".."):
        return []
    siblings = siblings_of(start)
    tables = [item for item in siblings if naming.is_table(item.name)]
    part = naming.part_of(start.name)
    parts = {part, *album.request.also} if part else {"train", "validation", "test"}
    tables = [table for table in tables if naming.part_of(table.name) in {*parts, None}]
    own = [t for t in tables if t.stem == start.stem or (part and naming.part_of(t.name))]
    general = [
        t for t in tables if t not in own and (naming.part_of(t.name) or naming.is_labels(t.name))
    ]
    if general and album.request.main == "test":
        # Training pictures in a folder beside these may have the same names.
        names = {file.name for file in album.files}
        others = (item for item in siblings if item.is_dir() and item.name != start.name)
        if any(file.name in names for folder in others for file in files_under(folder)):
            return own
    return own + general


def _read_files(
    part: Part,
    role: str,
    also: Collection[str],
    table: Location | pd.DataFrame | None,
    request: Request,
) -> dict[str, Originals]:
    """A data file's own labels give way to a given `table`, but not to a file beside it."""
    shards = [data_files.read_file(file, role, also) for file in part.files]
    source = f"{part.files[0]} and {len(shards) - 1:,} more"
    read = {name: joined([shard[name] for shard in shards], source) for name in shards[0]}
    if table is None and read[role].labels is None:
        table = finding.labels_beside(part.files[0])
    if table is not None and request.labelled:
        read[role] = data_files.with_labels(read[role], table)
    return read


def _may_be_data(item: Location, request: Request) -> bool:
    return (
        (item.is_dir() or item.suffix.lower() not in _NO_DATA or "ubyte" in item.name)
        and not (naming.is_submission(item.name) or item.name == Config.reports_dir)
        and (request.labelled or not (naming.is_table(item.name) and formats.is_list(item)))
        and naming.part_of(item.name) in (None, request.main, *request.also)
    )
