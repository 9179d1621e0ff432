"""Finding the training, validation and test data in a folder or zip, or beside one another."""

import os
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice
from typing import cast

from digit_keras.data.limits import LIMITS, check_limit
from digit_keras.data.locations import naming
from digit_keras.data.locations.naming import WHOLE
from digit_keras.data.locations.storage import (
    Location,
    contents,
    files_under,
    siblings_of,
    zip_as_folder,
)
from digit_keras.data.photos.decoding import is_photo
from digit_keras.data.readers import formats
from digit_keras.errors import DataError

_ILLUSTRATIONS = 3
"""So few pictures beside a data file only show what is in it."""
_DEEPEST = 16

Trail = tuple[Location, ...]
"""The way down from what the user named."""


@dataclass(frozen=True)
class Part:
    trail: Trail
    files: list[Location]
    """Picture files, or one data file, or its shards."""

    @property
    def is_photos(self) -> bool:
        return is_photo(self.files[0].name)


@dataclass
class Finder:
    """One search, for the part `main` and those in `also`."""

    stack: ExitStack
    main: str
    also: Collection[str] = ()
    met: list[Location] = field(default_factory=list)
    """The files and folders on the way that are no part. Some may be labels."""

    def find(self, start: Location) -> dict[str, Part]:
        parts = self._parts((start,))
        if not parts:
            raise DataError(
                f"{start} holds no data. Expected a table such as train.csv, a file of arrays, "
                "or pictures."
            )
        if self.also and naming.part_of(start.name) == "train" and list(parts) == [WHOLE]:
            for part in self.also:
                if twin := self._twin(start, part):
                    parts |= self._part((twin,), part)
        return parts

    def _parts(self, trail: Trail) -> dict[str, Part]:
        place = trail[-1]
        if place.is_file() and (naming.is_zip(place.name) or formats.kind_of(place) == "zip"):
            archives = sum(step.is_file() for step in trail)
            check_limit(trail[0], archives, "archives inside one another")
            place = zip_as_folder(place, self.stack)
        if not place.is_dir():
            return {WHOLE: Part(trail, [place])}
        items = contents(place) if len(trail) < _DEEPEST else []
        sets, named = _sets(items), dict[str, list[Location]]()
        for item in sets:
            if part := naming.part_of(item.name):
                named.setdefault(part, []).append(item)
        if _are_classes(named, sets):
            named = {part: named[part] for part in named if part == "test"}

        parts: dict[str, Part] = {}
        used: list[Location] = []
        wanted = {*self.also, *naming.roles(named or [WHOLE], self.main).values()}
        for part, rivals in named.items():
            if part in wanted or rivals[0].is_dir():
                chosen = _best(rivals, part, like=named.get("train", [None])[0])
                used += chosen
                found = self._part((*trail, chosen[0]), part)
                parts |= {part: Part(found[part].trail, chosen)} if chosen[1:] else found
        rest = [item for item in items if not any(item in rivals for rivals in named.values())]
        if "train" not in named and not (self.main == "test" and "test" in parts):
            parts, used = self._unnamed(trail, rest, sets) | parts, used + rest
        self.met += [item for item in items if item not in used[:1000]] if named else []
        return parts

    def _part(self, trail: Trail, part: str) -> dict[str, Part]:
        """What a file or folder that is named for `part` holds; {} if nothing."""
        inner = self._parts(trail)
        if not inner:
            return {}
        chosen = part if part in inner else naming.roles(inner, "train")["train"]
        return {name: inner[name] for name in inner if name != chosen} | {part: inner[chosen]}

    def _unnamed(
        self, trail: Trail, items: list[Location], sets: list[Location]
    ) -> dict[str, Part]:
        """The data among `items`, none of which is named for a part."""
        files = [item for item in sets if item in items and item.is_file()]
        folders = [item for item in items if item.is_dir()]
        loose = sum(is_photo(item.name) for item in items)
        albums = [folder for folder in folders if _has_photos(folder)]
        inner = albums or [folder for folder in folders if any(_sets(contents(folder)))]
        if len(inner) == 1 and not files and loose <= _ILLUSTRATIONS:
            finder = Finder(self.stack, self.main, self.also)
            parts = finder._parts((*trail, inner[0]))
            if WHOLE not in parts or not parts[WHOLE].is_photos:  # It only wraps the data.
                self.met += finder.met + [item for item in items if item != inner[0]]
                return parts

        here = frozenset([os.path.realpath(str(trail[-1]))])
        walk = (f for item in items for f in (files_under(item, here) if item.is_dir() else [item]))
        every = list(islice(walk, LIMITS["files"] + 1))
        check_limit(trail[-1], len(every), "files")
        photos = [file for file in every if is_photo(file.name)]
        # Training needs labels, which one heap of pictures has only if a list gives them.
        usable = self.main == "test" or albums[1:] or any(map(_is_list, items))
        if files and not (len(photos) > _ILLUSTRATIONS and usable):
            chosen = _best(files, WHOLE)
            self.met += [item for item in items if item not in chosen]
            return (
                {WHOLE: Part((*trail, chosen[0]), chosen)}
                if chosen[1:]
                else self._parts((*trail, chosen[0]))
            )
        self.met += [file for file in every if not is_photo(file.name)]
        return {WHOLE: Part(trail, photos)} if photos else {}

    def _twin(self, train: Location, part: str) -> Location | None:
        """What lies beside `train` and has its name, but for the part and perhaps a count."""
        rivals = [item for item in _sets(siblings_of(train)) if naming.part_of(item.name) == part]
        for numbers in (True, False):
            name = naming.set_name(train.name, numbers=numbers)
            twins = [r for r in rivals if naming.set_name(r.name, numbers=numbers) == name]
            if twins:
                return _best(twins, part, like=train)[0]
        self.met += rivals
        return None


def sample_submission_for(test: Part) -> Location | None:
    """A competition's sample submission, unless it is meant for other test data in its folder."""
    for depth, step in reversed(list(enumerate(test.trail))):
        is_test = naming.part_of(step.name) == "test"
        if not (depth or is_test or step.is_file()):
            continue
        siblings = siblings_of(step)
        if samples := [item for item in siblings if naming.is_sample_submission(item.name)]:
            rivals = [
                _rank(item)[0] for item in _sets(siblings) if naming.part_of(item.name) == "test"
            ]
            is_outranked = rivals and (not is_test or min(rivals) < _rank(step)[0])
            return None if is_outranked else samples[0]
    return None


def labels_beside(file: Location) -> Location | None:
    """The file that holds the labels for the pictures in a data file."""
    named = (item for item in siblings_of(file) if _are_labels_of(item.name, file.name))
    return min(named, key=lambda item: (item.suffix != file.suffix, _rank(item)), default=None)


def folder_of(file: Location) -> Location:
    return cast(Location, file.parent)


def _sets(items: list[Location]) -> list[Location]:
    """The folders, zips and data files among `items`, less labels, lists and submissions."""
    data = [
        item
        for item in items
        if not naming.is_submission(item.name)
        and (naming.is_data_file(item.name) or naming.is_zip(item.name) or item.is_dir())
    ]
    return [
        item
        for item in data
        if not (
            naming.is_labels(item.name) and any(_are_labels_of(item.name, d.name) for d in data)
        )
        # A train.csv with no pixels and no pictures to name is faulty, and must say so.
        and not (_is_list(item) and (not naming.part_of(item.name) or _has_photos(folder_of(item))))
    ]


def _is_list(item: Location) -> bool:
    return naming.is_table(item.name) and item.is_file() and formats.is_list(item)


def _has_photos(folder: Location) -> bool:
    return any(is_photo(file.name) for file in files_under(folder))


def _are_classes(named: dict[str, list[Location]], sets: list[Location]) -> bool:
    """Whether "train" or "valid" is a class, as it is if it holds pictures alone, like "bus"."""
    doubtful = [item for part in ("train", "validation") for item in named.get(part, [])]
    others = [item for item in sets if not naming.part_of(item.name)]
    if not doubtful or {"train", "test"} <= named.keys():
        return False
    return all(map(_is_album, doubtful)) and any(map(_is_album, others))


def _is_album(item: Location) -> bool:
    return item.is_dir() and not any(i.is_dir() for i in contents(item)) and _has_photos(item)


def _are_labels_of(labels: str, pictures: str) -> bool:
    return (
        naming.is_labels(labels)
        and not naming.is_labels(pictures)
        and naming.is_data_file(labels)
        and naming.is_data_file(pictures)
        and naming.belong_together(labels, pictures)
    )


def _rank(item: Location) -> tuple[bool, bool, bool, bool, bool]:
    """Downloads often hold one set in several forms. Lower is likelier, or quicker to read."""
    name = naming.unpacked(naming.without_shard(item.name))
    return (
        name.split(".")[0] not in ("train", "val", "valid", "validation", "test"),
        name.endswith(".txt"),
        item.is_dir(),
        not naming.is_table(name),
        naming.unpacked(item.name) != item.name.lower(),
    )


def _best(rivals: list[Location], part: str, like: Location | None = None) -> list[Location]:
    """The likeliest of `rivals`, with its shards. Its name may have to be `like` another's."""
    if like and part != "train":
        twins = [
            item for item in rivals if naming.set_name(item.name) == naming.set_name(like.name)
        ]
        rivals = [item for item in twins if item.suffix == like.suffix] or twins or rivals
    best = min(rivals, key=_rank)
    tied = [item for item in rivals if _rank(item)[:-1] == _rank(best)[:-1]]
    if len({naming.unpacked(naming.without_shard(item.name)) for item in tied}) > 1:
        raise DataError(
            f"{best.parent} holds several sets of data: {', '.join(i.name for i in tied[:6])}. "
            f"Give the one that you mean as {'test_data' if part == 'test' else 'data'}."
        )
    shards = [item for item in tied if _rank(item) == _rank(best)]
    if (naming.shard_count(best.name) or len(shards)) != len(shards):
        raise DataError(
            f"{best} is one of {naming.shard_count(best.name)} shards, but its folder has "
            f"{len(shards)}. Download the others."
        )
    return shards
