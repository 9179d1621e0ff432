"""Reading what a path holds: one file, or a folder or zip with its parts and labels."""

from collections.abc import Collection
from dataclasses import replace

from digit_keras.config import Config
from digit_keras.data.locations import naming
from digit_keras.data.locations.finding import Finder, Part
from digit_keras.data.locations.storage import Location, files_under, folder_of
from digit_keras.data.photos.decoding import is_photo
from digit_keras.data.readers import data_files, formats
from digit_keras.data.readers.label_files import with_labels
from digit_keras.data.readers.originals import Originals, joined
from digit_keras.data.readers.photo_folders import Album, read_photo_files
from digit_keras.data.readers.request import Request
from digit_keras.messages import some_of

_NO_DATA = (".md", ".txt", ".json", ".py", ".ipynb", ".html", ".db", ".ini", "")


def read_location(start: Location, request: Request) -> dict[str, Originals]:
    """The parts at `start` that `request` asks for."""
    if start.is_file() and (is_photo(start.name) or formats.kind_of(start) == "photo"):
        return {request.main: read_photo_files([start], request)}
    is_index = start.is_file() and _names_photos(start)
    finder = Finder(request)
    parts = finder.find(folder_of(start) if is_index else start)
    album = Album({name: part for name, part in parts.items() if part.is_photos}, request)
    if album.parts:
        given = start if is_index else request.table
        album.read_lists(given, [*finder.met, *_lists_beside(start, finder, album)])
    members = album.members(only_given=is_index)
    homes = {name: part for name, part in parts.items() if not part.is_photos}
    homes |= {name: parts[pictures["home"].iloc[0]] for name, pictures in members.items()}

    read: dict[str, Originals] = {}
    roles = naming.roles(homes, request.main, request.also)
    for role, name in roles.items():
        if name in members:
            read[role] = album.originals(members[name], role)
        else:
            inside = [part for part in request.also if role == request.main and part not in roles]
            read |= _read_files(homes[name], role, inside, finder)
    if "test" in read and request.for_submission:
        sample = finder.sample_submission(homes[roles.get("test") or roles[request.main]])
        read["test"] = replace(read["test"], sample_submission=sample)

    used = {str(start), str(request.table), *album.used}
    used |= {str(part.labels_source) for part in read.values()}
    unread = [f"the {name} part" for name in homes if name not in roles.values()]
    unread += [i.name for i in finder.met if str(i) not in used and _may_be_data(i, request)]
    if (count := naming.shard_count(start.name) or 1) > 1:
        unread.append(f"the rest of its {count} shards, which its folder would give")
    if unread:
        request.notes.append(f"Passed over in reading {start}: {some_of(unread)}.")
    return read


def _names_photos(file: Location) -> bool:
    return formats.is_list(file) and formats.read_list(file)[:100].map(is_photo).any(axis=None)


def _lists_beside(start: Location, finder: Finder, album: Album) -> list[Location]:
    """Beside a folder of pictures, the tables that may be about it or about its twins."""
    if (start.is_file() and not naming.is_zip(start.name)) or start.name in ("", ".."):
        return []
    siblings, part = finder.listing(folder_of(start)).items, naming.part_of(start.name)
    own, general = [], []
    subjects = {naming.subject(item.name) for item in siblings if item.is_dir()}
    for table in (item for item in siblings if naming.is_table(item.name)):
        says, subject = naming.part_of(table.name), naming.subject(table.name)
        is_twin = part and says in (part, *finder.request.also)
        if is_twin or (subject and subject == naming.subject(start.name)):
            own.append(table)
        elif (not part if says else naming.is_labels(table.name)) and not (
            subject and subject in subjects
        ):
            general.append(table)
    # Pictures in a folder beside these may have the same names. Test pictures are seldom meant.
    names = {file.name for file in album.pictures["file"]}
    rivals = (
        folder
        for folder in siblings
        if folder.is_dir() and folder.name != start.name
        if naming.part_of(folder.name) in (None, "train") or finder.request.main == "test"
    )
    if general and any(file.name in names for folder in rivals for file in files_under(folder)):
        return own
    return own + general


def _read_files(
    part: Part, role: str, also: Collection[str], finder: Finder
) -> dict[str, Originals]:
    first, request = part.files[0], finder.request
    shards = [data_files.read_file(file, role, also) for file in part.files]
    source = f"{first} and {len(shards) - 1:,} more"
    read = {name: joined([shard[name] for shard in shards], source) for name in shards[0]}
    labels_given = role == request.main and request.table is not None
    lacks_labels = request.labelled and read[role].labels is None and not labels_given
    if lacks_labels and (beside := finder.listing(folder_of(first)).labels_of(first)):
        read[role] = with_labels(read[role], beside)
    return read


def _may_be_data(item: Location, request: Request) -> bool:
    return (
        (item.is_dir() or item.suffix.lower() not in _NO_DATA or "ubyte" in item.name)
        and not (naming.is_submission(item.name) or item.name == Config.reports_dir)
        and naming.part_of(item.name) in (None, request.main, *request.also)
        and (request.labelled or not (naming.is_labels(item.name) or formats.is_list(item)))
    )
