"""Finding the training, validation and test data in a folder or zip, or beside one another."""

from dataclasses import dataclass, field, replace
from itertools import islice

from digit_keras.data.limits import LIMITS, check_limit
from digit_keras.data.locations import naming
from digit_keras.data.locations.listing import Listing, likeliest, rank
from digit_keras.data.locations.naming import PARTS, WHOLE
from digit_keras.data.locations.storage import Location, files_under, folder_of, zip_as_folder
from digit_keras.data.photos.decoding import is_photo
from digit_keras.data.readers.formats import kind_of
from digit_keras.data.readers.request import Request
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
    request: Request
    met: list[Location] = field(default_factory=list)
    """The files and folders on the way that are no part. Some may be labels."""

    def find(self, start: Location) -> dict[str, Part]:
        """The parts at `start`; and beside it, if its name says that it is the training data."""
        if not (parts := self._parts((), [start])):
            raise DataError(
                f"{start} holds no data. Expected a table such as train.csv, a file of arrays, "
                "or pictures."
            )
        if naming.part_of(start.name) == "train" and list(parts) == [WHOLE]:
            for part in self.request.also:
                parts |= self._part((), self._twin(start, part), part)
        return parts

    def listing(self, folder: Location) -> Listing:
        return self.request.listings.setdefault(str(folder), Listing(folder))

    def sample_submission(self, test: Part) -> Location | None:
        """A competition's sample, unless it is meant for other test data in its folder."""
        for depth, step in reversed(list(enumerate(test.trail))):
            is_test, beside = naming.part_of(step.name) == "test", self.listing(folder_of(step))
            if not (depth or is_test or step.is_file()):
                break
            if samples := [i for i in beside.items if naming.is_sample_submission(i.name)]:
                rivals = [rank(item)[0] for item in beside.named("test")]
                is_outranked = rivals and (not is_test or min(rivals) < rank(step)[0])
                return None if is_outranked else samples[0]
        return None

    def _parts(self, above: Trail, shards: list[Location]) -> dict[str, Part]:
        """The parts in one file, folder or zip, or in a file's shards."""
        trail, place = (*above, shards[0]), shards[0]
        if place.is_file() and (naming.is_zip(place.name) or kind_of(place) == "zip"):
            archives = sum(step.is_file() for step in trail)
            check_limit(trail[0], archives, "archives inside one another")
            place = zip_as_folder(place, self.request.stack)
        if not place.is_dir():
            return {WHOLE: Part(trail, shards)}
        if len(trail) > _DEEPEST:
            return {}
        listing, main = self.listing(place), self.request.main
        named = {part: rivals for part in PARTS if (rivals := listing.named(part))}
        if self._are_classes(named, listing):
            named = {part: named[part] for part in named if part == "test"}

        parts: dict[str, Part] = {}
        wanted, used = {*self.request.also, *naming.roles(named or [WHOLE], main).values()}, set()
        for part, rivals in named.items():
            if part in wanted or rivals[0].is_dir():  # A table may speak of any part's pictures.
                chosen = likeliest(rivals, part, like=named.get("train", [None])[0])
                parts |= self._part(trail, chosen, part)
                used |= {item.name for item in chosen}
        if "train" in named or (main == "test" and "test" in parts):
            self.met += [item for item in listing.items if item.name not in used]
            return parts
        taken = {item.name for rivals in named.values() for item in rivals}
        return self._unnamed(trail, listing, taken) | parts

    def _part(self, above: Trail, shards: list[Location], part: str) -> dict[str, Part]:
        """What a file or folder that is named for `part` holds; {} if nothing."""
        if not (inner := shards and self._parts(above, shards)):
            return {}
        chosen = part if part in inner else naming.roles(inner, "train")["train"]
        return {name: inner[name] for name in inner if name != chosen} | {part: inner[chosen]}

    def _unnamed(self, trail: Trail, listing: Listing, taken: set[str]) -> dict[str, Part]:
        """The data in a folder, less the items that are `taken` for parts."""
        items = [item for item in listing.items if item.name not in taken]
        files = [item for item in listing.sets if item.name not in taken and item.is_file()]
        folders = [self.listing(item) for item in items if item.is_dir()]
        albums = [folder for folder in folders if folder.has_photos]
        inner = albums or [folder for folder in folders if folder.sets]
        loose = sum(is_photo(item.name) for item in items)
        if len(inner) == 1 and not files and loose <= _ILLUSTRATIONS:
            finder = replace(self, met=[item for item in items if item is not inner[0].folder])
            parts = finder._parts(trail, [inner[0].folder])
            if WHOLE not in parts or not parts[WHOLE].is_photos:  # It only wraps the data.
                self.met += finder.met
                return parts

        every = list(islice(files_under(listing.folder, skip=taken), LIMITS["files"] + 1))
        check_limit(trail[-1], len(every), "files")
        photos = [file for file in every if is_photo(file.name)]
        # Training needs labels, which one heap of pictures has only if a list gives them.
        usable = self.request.main == "test" or albums[1:] or listing.lists
        if files and not (len(photos) > _ILLUSTRATIONS and usable):
            chosen = likeliest(files, WHOLE)
            used = {item.name for item in chosen}
            self.met += [item for item in items if item.name not in used]
            return self._parts(trail, chosen)
        self.met += [file for file in every if not is_photo(file.name)]
        return {WHOLE: Part(trail, photos)} if photos else {}

    def _twin(self, train: Location, part: str) -> list[Location]:
        """What lies beside `train` and has its name, but for the part and perhaps a count."""
        rivals = self.listing(folder_of(train)).named(part)
        for numbers in (True, False):
            name = naming.set_name(train.name, numbers=numbers)
            if twins := [r for r in rivals if naming.set_name(r.name, numbers=numbers) == name]:
                return likeliest(twins, part, like=train)
        self.met += rivals
        return []

    def _are_classes(self, named: dict[str, list[Location]], listing: Listing) -> bool:
        """Whether "train" or "valid" is a class: it holds pictures alone, as "bus" does."""

        def is_album(item: Location) -> bool:
            inside = self.listing(item)
            return item.is_dir() and not any(i.is_dir() for i in inside.items) and inside.has_photos

        doubtful = [*named.get("train", []), *named.get("validation", [])]
        if not doubtful or {"train", "test"} <= named.keys():
            return False
        words = [item for item in listing.named(None) if not item.name.isdigit()]
        return all(map(is_album, doubtful)) and any(map(is_album, words))
