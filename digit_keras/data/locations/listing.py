"""What one folder holds: sets of data, the files that label them, and pictures."""

from dataclasses import dataclass
from functools import cached_property

from digit_keras.data.locations import naming
from digit_keras.data.locations.storage import Location, contents, files_under
from digit_keras.data.photos.decoding import is_photo
from digit_keras.data.readers.formats import is_list
from digit_keras.errors import DataError


@dataclass
class Listing:
    folder: Location

    @cached_property
    def items(self) -> list[Location]:
        return contents(self.folder)

    @cached_property
    def has_photos(self) -> bool:
        return any(is_photo(file.name) for file in files_under(self.folder))

    @cached_property
    def lists(self) -> dict[str, Location]:
        """The tables that hold no pixels, by name."""
        tables = (item for item in self.items if naming.is_table(item.name) and item.is_file())
        return {item.name: item for item in tables if is_list(item)}

    @cached_property
    def sets(self) -> list[Location]:
        """The folders, zips and data files, less labels, lists and submissions."""
        items = [item for item in self.items if not naming.is_submission(item.name)]
        files = [item.name for item in items if naming.is_data_file(item.name)]
        labelled = {naming.subject(name) for name in files if not naming.is_labels(name)}
        others = {n for n in files if naming.is_labels(n) and naming.subject(n) in labelled}
        # A train.csv with no pixels and no pictures to name is faulty, and must say so.
        others |= {name for name in self.lists if not naming.part_of(name) or self.has_photos}
        return [
            item
            for item in items
            if item.name not in others
            and (naming.is_data_file(item.name) or naming.is_zip(item.name) or item.is_dir())
        ]

    def named(self, part: str | None) -> list[Location]:
        return [item for item in self.sets if naming.part_of(item.name) == part]

    def labels_of(self, file: Location) -> Location | None:
        """The file that holds the labels for the pictures in a data file."""
        rivals = [] if naming.is_labels(file.name) else self._labels.get(naming.subject(file.name))
        return min(rivals or [], key=lambda r: (r.suffix != file.suffix, rank(r)), default=None)

    @cached_property
    def _labels(self) -> dict[tuple[str, ...], list[Location]]:
        labels: dict[tuple[str, ...], list[Location]] = {}
        for item in self.items:
            if naming.is_data_file(item.name) and naming.is_labels(item.name):
                labels.setdefault(naming.subject(item.name), []).append(item)
        return labels


def rank(item: Location) -> tuple[bool, ...]:
    """Downloads often hold one set in several forms. Lower is likelier, or quicker to read."""
    name = naming.unpacked(naming.without_shard(item.name))
    return (
        name.split(".")[0] not in ("train", "val", "valid", "validation", "test"),
        name.endswith(".txt"),
        item.is_dir(),
        not naming.is_table(name),
        naming.unpacked(item.name) != item.name.lower(),
    )


def likeliest(rivals: list[Location], part: str, like: Location | None = None) -> list[Location]:
    """One of `rivals`, with its shards. A name `like` the training data's comes first."""
    if like and part != "train":
        twins = [r for r in rivals if naming.set_name(r.name) == naming.set_name(like.name)]
        rivals = [item for item in twins if item.suffix == like.suffix] or twins or rivals
    best = min(rivals, key=rank)
    tied = [item for item in rivals if rank(item)[:-1] == rank(best)[:-1]]
    if len({tuple(naming.set_name(item.name)) for item in tied}) > 1:
        raise DataError(
            f"{best.parent} holds several sets of data: {', '.join(i.name for i in tied[:6])}. "
            f"Give the one that you mean as {'test_data' if part == 'test' else 'data'}."
        )
    shards = [r for r in tied if naming.without_shard(r.name) == naming.without_shard(best.name)]
    if (naming.shard_count(best.name) or len(shards)) != len(shards):
        raise DataError(
            f"{best} is one of {naming.shard_count(best.name)} shards, but its folder has "
            f"{len(shards)}. Download the others."
        )
    return shards
