"""What the name of a file, a folder or an array says about its content."""

import re

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".pq")
_DATA_NAME = re.compile(r"\.(csv|tsv|txt|parquet|pq|npz|npy|idx)$|idx\d|ubyte")
_EMNIST_TABLE = re.compile(r"emnist-(balanced|by\w+|digits|letters|mnist)-(train|test)", re.I)
_PART_WORDS = {
    "train": {"train", "training", "trainset"},
    "test": {"test", "testing", "testset", "t10k"},
}
_LABEL_WORDS = {"y", "label", "labels", "target", "targets", "idx1"}
_PIXEL_WORDS = {"x", "image", "images", "img", "imgs", "pixels", "data", "features", "idx3"}


def unpacked(name: str) -> str:
    """A file's name in lower case, without .gz or .zip."""
    return re.sub(r"(\.gz|\.zip)+$", "", name.lower())


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def is_data_file(name: str) -> bool:
    """Whether this is the name of a table or an array file, compressed or not."""
    return _DATA_NAME.search(unpacked(name)) is not None


def part_of(name: str) -> str | None:
    """Which of "train" and "test" the name says, if it says one and not both."""
    parts = [part for part, known in _PART_WORDS.items() if known.intersection(_words(name))]
    return parts[0] if len(parts) == 1 else None


def is_validation(name: str) -> bool:
    return not {"val", "valid", "validation", "dev"}.isdisjoint(_words(name))


def is_labels(name: str) -> bool:
    return not _LABEL_WORDS.isdisjoint(_words(name))


def is_submission(name: str) -> bool:
    return "submission" in name.lower()


def is_sample_submission(name: str) -> bool:
    return re.fullmatch(r"sample[\W_]?submission\.csv", unpacked(name)) is not None


def is_table(name: str) -> bool:
    return unpacked(name).endswith(_TABLE_SUFFIXES)


def is_emnist(name: str) -> bool:
    """EMNIST stores its pictures transposed, and nothing but a file's name says so.

    A table counts only under a published name: under another, its owner has saved it anew.
    """
    return "emnist" in _words(name) and (not is_table(name) or bool(_EMNIST_TABLE.match(name)))


def belong_together(one: str, other: str) -> bool:
    """Whether two names differ at most in saying "pictures" or "labels"."""
    either = _LABEL_WORDS | _PIXEL_WORDS
    first, second = ([word for word in _words(name) if word not in either] for name in (one, other))
    return first == second


def are_parts_of_one_set(train: str, test: str) -> bool:
    """Whether two names differ only in saying "train" and "test"."""
    first, second = (
        [word for word in _words(name) if word not in _PART_WORDS[part]]
        for name, part in ((train, "train"), (test, "test"))
    )
    return (part_of(train), part_of(test)) == ("train", "test") and first == second


def natural_key(name: str) -> tuple[list[int | str], str]:
    """Sorts "2" before "10", and "-2" before "-1"."""
    if re.fullmatch("-[0-9]+", name):
        return ["", int(name), ""], name
    pieces = re.split("([0-9]+)", name)
    return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], name


def _words(name: str) -> list[str]:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name)
    stem = re.sub(r"\.(csv|tsv|txt|parquet|pq|npz|npy)$", "", unpacked(spaced))
    stem = re.sub(r"\b([xy])(train|test)\b", r"\1 \2", stem)
    stem = re.sub(r"\b(train|test)([xy])\b", r"\1 \2", stem)
    return re.findall(r"[^\W_]+", stem)
