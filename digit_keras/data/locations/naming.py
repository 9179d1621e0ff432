"""What the name of a file, a folder or an array says about its content."""

import re
from collections.abc import Collection
from functools import lru_cache

PARTS = ("train", "validation", "test")
WHOLE = "unnamed"
"""The part of the data that no name assigns to any of those."""

_TABLES = "csv|tsv|txt|xlsx|parquet|pq|arff|libsvm|svm"
_SUFFIX = re.compile(rf"\.({_TABLES}|npz|npy|idx|mat|h5|hdf5?)$")
_SHARD = re.compile(r"[-_.]\d+-of-(\d+)(-[0-9a-f]+)?|^(part[-_.]|data_)?\d+(-.*)?(?=\.parquet$)")
_EMNIST_TABLE = re.compile(r"emnist-(balanced|by\w+|digits|letters|mnist)-(train|test)", re.I)
_PART_WORDS = {
    "train": {"train", "training", "trainset"},
    "validation": {"val", "valid", "validation", "dev"},
    "test": {"test", "testing", "testset", "t10k"},
}
_LABEL_WORDS = {"y", "label", "labels", "target", "targets", "idx1"}
_PIXEL_WORDS = {"x", "image", "images", "img", "imgs", "pixels", "data", "features", "idx3"}


def unpacked(name: str) -> str:
    """A file's name in lower case, without .gz, .bz2, .xz or .zip."""
    return re.sub(r"(\.gz|\.bz2|\.xz|\.zip)+$", "", name.lower())


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def is_data_file(name: str) -> bool:
    """Whether this is the name of a table or an array file, compressed or not."""
    return bool(_SUFFIX.search(unpacked(name)) or re.search(r"idx\d|ubyte|\.(pkl|rar)\b", name))


def part_of(name: str) -> str | None:
    """Which of "train", "validation" and "test" the name says, if it says exactly one."""
    parts = [part for part, known in _PART_WORDS.items() if known.intersection(_words(name))]
    return parts[0] if len(parts) == 1 else None


def roles(parts: Collection[str], main: str, also: Collection[str] = ()) -> dict[str, str]:
    """Which of a source's `parts` serves as `main`, and which as each of `also`."""
    order = ("train", WHOLE, "validation", "test")
    chosen = min(
        parts, key=(order if main == "train" else ("test", WHOLE, "validation", "train")).index
    )
    return {main: chosen} | {part: part for part in also if part in parts and part != chosen}


def without_shard(name: str) -> str:
    """What the names of a set's shards share: "train.parquet" for train-00000-of-00002.parquet."""
    return _SHARD.sub("", name)


def shard_count(name: str) -> int | None:
    return int(match[1]) if (match := _SHARD.search(name)) and match[1] else None


def is_ids(name: str) -> bool:
    return not {"id", "ids", "uid", "uids"}.isdisjoint(_words(name))


def is_labels(name: str) -> bool:
    return not _LABEL_WORDS.isdisjoint(_words(name))


def is_submission(name: str) -> bool:
    return "submission" in name.lower()


def is_sample_submission(name: str) -> bool:
    return is_submission(name) and is_table(name) and bool(re.search("(?i)sample|format", name))


def is_table(name: str) -> bool:
    return re.search(rf"\.({_TABLES})$", unpacked(name)) is not None


def is_emnist(name: str) -> bool:
    """EMNIST stores its pictures transposed, and nothing but a file's name says so.

    A table counts only under a published name: under another, its owner has saved it anew.
    """
    return "emnist" in _words(name) and (not is_table(name) or bool(_EMNIST_TABLE.match(name)))


def subject(name: str) -> tuple[str, ...]:
    """A name's words, less those that say "pictures" or "labels"."""
    return tuple(word for word in _words(name) if word not in _LABEL_WORDS | _PIXEL_WORDS)


def set_name(name: str, *, numbers: bool = True) -> list[str]:
    """A name's words, less those that say which part it is and, if so asked, less its numbers."""
    parts = set().union(*_PART_WORDS.values())
    words = [word for word in _words(without_shard(name)) if word not in parts]
    return [word for word in words if numbers or not re.fullmatch(r"\d+k?", word)]


def natural_key(name: str) -> tuple[list[int | str], str]:
    """Sorts "2" before "10", and "-2" before "-1"."""
    if re.fullmatch("-[0-9]+", name):
        return ["", int(name), ""], name
    pieces = re.split("([0-9]+)", name)
    return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], name


@lru_cache(4096)
def _words(name: str) -> list[str]:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name)
    stem = _SUFFIX.sub("", unpacked(spaced))
    stem = re.sub(r"\b([xy])(train|val|test)\b", r"\1 \2", stem)
    stem = re.sub(r"\b(train|val|test)([xy])\b", r"\1 \2", stem)
    return re.findall(r"[^\W_]+", stem)
