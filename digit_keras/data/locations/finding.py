"""Finding the training data and the test data in a folder or zip, or beside one another."""

from contextlib import ExitStack
from dataclasses import dataclass

from digit_keras.data.limits import check_limit
from digit_keras.data.locations import naming
from digit_keras.data.locations.storage import Location, contents, siblings_of, zip_as_folder
from digit_keras.data.photos.decoding import SUFFIXES
from digit_keras.errors import DataError

_DEEPEST = 8


@dataclass(frozen=True)
class Found:
    """One file of pictures, or one folder of picture files."""

    location: Location
    trail: tuple[Location, ...]
    """The way there, from what the user named to `location`."""


def find(start: Location, part: str, stack: ExitStack) -> Found:
    """Go down from `start`, through folders and zips, to the data that suits `part` best."""
    trail = [start]
    while True:
        here = trail[-1]
        if naming.is_zip(here.name) and here.is_file():
            archives = sum(naming.is_zip(step.name) and step.is_file() for step in trail)
            check_limit(start, archives, "archives inside one another")
            here = zip_as_folder(here, stack)
        inner = _step_down(here, part) if here.is_dir() else None
        if inner is None or len(trail) > _DEEPEST:
            return Found(here, tuple(trail))
        trail.append(inner)


def beside(train: Found) -> Location | None:
    """The test data that goes with `train`: the one with the same name but for "train"."""
    for depth, step in reversed(list(enumerate(train.trail))):
        if naming.part_of(step.name) != "train" or not _is_part(step):
            continue
        tests = _named(siblings_of(step), "test")
        twins = [test for test in tests if naming.are_parts_of_one_set(step.name, test.name)]
        if twins:
            return min(twins, key=lambda twin: (twin.suffix != step.suffix, _rank(twin)))
        if depth and tests:  # Inside the folder that the user named, any test data will do.
            return _only(tests, "test_data")
    return None


def sample_submission_for(test: Found) -> Location | None:
    """A competition's sample submission, unless it is meant for other test data in its folder."""
    for step in reversed(test.trail):
        is_test = naming.part_of(step.name) == "test"
        if not is_test and not naming.is_table(step.name):
            continue
        siblings = siblings_of(step)
        samples = [item for item in siblings if naming.is_sample_submission(item.name)]
        if samples:
            rivals = _named(siblings, "test")
            is_outranked = rivals and (not is_test or _rank(rivals[0])[0] < _rank(step)[0])
            return None if is_outranked else samples[0]
    return None


def labels_beside(file: Location) -> Location | None:
    """The file that holds the labels for the pictures in an array file."""
    arrays = (item for item in siblings_of(file) if not naming.is_table(item.name))
    named = (item for item in arrays if _are_labels_of(item.name, file.name) and item.is_file())
    return min(named, key=_rank, default=None)


def is_photo(item: Location) -> bool:
    return item.suffix.lower() in SUFFIXES and item.is_file()


def _step_down(folder: Location, part: str) -> Location | None:
    """The file or subfolder that holds the data, or None if this is a folder of pictures."""
    items = contents(folder)
    for wanted in (part, "train"):
        if named := _named(items, wanted):
            return _only(named, "data")
    subfolders = [item for item in items if item.is_dir()]
    files = [item for item in _candidates(items) if item.is_file()]
    # A list of names beside the pictures is not the data, but loose pictures cannot be trained on.
    has_loose_photos = any(map(is_photo, items)) and not (part == "train" and files)
    if has_loose_photos or any(map(_holds_photos, subfolders)):
        return None
    if len(subfolders) == 1 and all(file.name.lower().endswith(".txt") for file in files):
        return subfolders[0]
    if files:
        return _only(sorted(files, key=_rank), "data")
    # A zip may hold its one table under any name.
    return items[0] if len(items) == 1 else None


def _holds_photos(folder: Location) -> bool:
    return any(map(is_photo, contents(folder)))


def _is_part(item: Location) -> bool:
    """A folder named "train" that holds only pictures is a class: the kind on rails."""
    return item.is_file() or not _holds_photos(item) or any(i.is_dir() for i in contents(item))


def _candidates(items: list[Location]) -> list[Location]:
    """The folders, zips and data files among `items`, less labels and submissions."""
    data = [
        item
        for item in items
        if not naming.is_submission(item.name)
        and (naming.is_data_file(item.name) or naming.is_zip(item.name) or item.is_dir())
    ]
    return [
        item
        for item in data
        if not naming.is_labels(item.name)
        or not any(_are_labels_of(item.name, other.name) for other in data)
    ]


def _are_labels_of(labels: str, pictures: str) -> bool:
    return (
        naming.is_labels(labels)
        and not naming.is_labels(pictures)
        and naming.is_data_file(labels)
        and naming.belong_together(labels, pictures)
    )


def _named(items: list[Location], part: str) -> list[Location]:
    """The candidates whose names say `part`, likeliest first."""
    named = [item for item in _candidates(items) if naming.part_of(item.name) == part]
    return sorted((item for item in named if part == "test" or _is_part(item)), key=_rank)


def _rank(item: Location) -> tuple[bool, bool, bool, bool, bool]:
    """Downloads often hold one set in several forms. Lower is likelier, or quicker to read."""
    name = naming.unpacked(item.name)
    return (
        name.split(".")[0] not in ("train", "test"),
        name.endswith(".txt"),
        item.is_dir(),
        not naming.is_table(name),
        name != item.name.lower(),
    )


def _only(ranked: list[Location], setting: str) -> Location:
    rivals = [item.name for item in ranked if _rank(item)[:-1] == _rank(ranked[0])[:-1]]
    if len({naming.unpacked(name) for name in rivals}) > 1:
        raise DataError(
            f"{ranked[0].parent} holds several sets of data: {', '.join(rivals[:6])}. "
            f"Give the one that you mean as {setting}."
        )
    return ranked[0]
