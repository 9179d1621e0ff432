"""The loose forms in which the shell, papermill and Python give us paths and lists."""

from os import PathLike

AnyPath = str | PathLike[str]


def comma_separated(text: str) -> list[str]:
    """The items of text such as "small, big"."""
    return [item.strip() for item in text.split(",") if item.strip()]
