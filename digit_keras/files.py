"""Writing a file so that it appears whole or not at all, and telling the user of files."""

import os
import sys
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

DRAFT_PREFIX = ".draft-"


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a draft's path to write to; the draft replaces `path` if the block succeeds."""
    # The draft keeps the suffix, because Keras and NumPy choose the format by it.
    draft = path.with_name(f"{DRAFT_PREFIX}{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write `text` as UTF-8, whole or not at all."""
    with whole_file(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def printable(name: object) -> str:
    """`name` as valid Unicode, which a file's name need not be."""
    return str(name).encode(errors="backslashreplace").decode()


def some_of(names: Sequence[object]) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(map(printable, names[:4]))
    return f"{shown} and {len(names) - 4:,} more" if len(names) > 4 else shown


def tell(notes: Iterable[str]) -> None:
    """Say on the console what the user should know of how their input was taken."""
    for note in notes:
        print(f"Note: {printable(note)}", file=sys.stderr)
