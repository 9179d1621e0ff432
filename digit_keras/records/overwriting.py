"""Keeping a result from being written over what it was made from."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from digit_keras.errors import SettingError


def file_destination(
    out: str | PathLike[str], sources: Iterable[Path], *, mark: str | None = None
) -> Path:
    """The file to write for `out`, in a folder that exists.

    It may not replace one of `sources`, nor a file inside one, unless that file has `mark` near
    its start and so is an earlier result of the same kind.
    """
    named = Path(out).expanduser()
    if named.exists() and not named.is_file():
        raise SettingError(f"{out} is a folder or a device. Name a file to write.")
    path = named.resolve()
    for source in sources if path.exists() else ():
        if not source.exists():
            continue
        inside = any(folder.samefile(source) for folder in {*path.parents, named.parent})
        if path.samefile(source) or (inside and not _has_mark(path, mark)):
            raise SettingError(
                f"Writing {out} would overwrite {'a file in ' if inside else ''}{source}, "
                "which this result is made from. Name another file."
            )
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _has_mark(path: Path, mark: str | None) -> bool:
    with path.open("rb") as file:
        return mark is not None and mark.encode() in file.read(1000)
