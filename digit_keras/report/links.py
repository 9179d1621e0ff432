"""Links from one page to another, for those that exist."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from digit_keras.messages import printable
from digit_keras.records.destinations import INDEX_NAME
from digit_keras.report.blocks import Link

_INDEX_MARKER = b'<section id="runs" class="dk '


def is_our_index(path: Path) -> bool:
    return path.is_file() and _INDEX_MARKER in path.read_bytes()


def link(text: str, target: Path, page: Path) -> Link | str:
    """From `page` to `target`; or only the text, where no link could lead there."""
    with suppress(ValueError):  # On Windows, no relative path leads to another drive.
        route = Path(os.path.relpath(target.resolve(), page.resolve().parent)).as_posix()
        if target.is_file() and route == printable(route):
            return Link(text, route)
    return text


def header_links(page: Path, reports: Path, others: Mapping[str, Path] = {}) -> list[Link]:
    """To the index of the folder `reports`, and to `others` by their texts."""
    index = reports / INDEX_NAME
    targets = {"All runs and comparisons": index} if is_our_index(index) else {}
    links = [link(text, target, page) for text, target in {**targets, **others}.items()]
    return [each for each in links if isinstance(each, Link)]
