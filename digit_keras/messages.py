"""Names and notes, as the user gets to read them."""

import sys
from collections.abc import Iterable, Sequence


def printable(name: object) -> str:
    """`name` as valid Unicode, which a file's name need not be."""
    return str(name).encode(errors="backslashreplace").decode()


def some_of(names: Sequence[object]) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(map(printable, names[:4]))
    return f"{shown} and {len(names) - 4:,} more" if len(names) > 4 else shown


def print_notes(notes: Iterable[str]) -> None:
    """Say on the console what the user should know of how their input was taken."""
    for note in notes:
        print(f"Note: {printable(note)}", file=sys.stderr)
