"""The loose forms in which the shell, papermill and Python give us paths and lists."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

AnyPath = str | PathLike[str]


def comma_separated(text: str) -> list[str]:
    """The items of text such as "small, big"."""
    return [item.strip() for item in text.split(",") if item.strip()]


def one_or_many(value: Any) -> list[Any]:
    if value is None:
        return []
    return [value] if isinstance(value, str) or not isinstance(value, Iterable) else [*value]
