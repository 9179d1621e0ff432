"""Telling our own untouched output from a file that is, or has become, the user's.

A CSV or an ONNX file has no place for a mark, so a checksum of each is kept in the user's cache.
Losing that cache only makes us ask before overwriting.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from digit_keras.errors import SettingError


def remember(path: Path) -> None:
    """Note that we have just written this file or folder."""
    with suppress(OSError):  # A read-only home must not fail the work that is done.
        (entry := _entry(path)).parent.mkdir(parents=True, exist_ok=True)
        entry.write_text(_checksum(path))


def is_replaceable(path: Path) -> bool:
    """Whether writing to `path` would lose nothing of the user's."""
    if not any(file.stat().st_size for file in _files(path)):
        return True
    return (entry := _entry(path)).is_file() and entry.read_text() == _checksum(path)


def refuse_overwriting(path: Path, advice: str) -> None:
    if not is_replaceable(path):
        raise SettingError(
            f"Writing {path} would overwrite what is not our own untouched output. {advice}"
        )


def _entry(path: Path) -> Path:
    name = hashlib.sha256(bytes(path.resolve())).hexdigest()[:32]
    return user_cache_path("digit-keras") / "outputs" / name


def _files(path: Path) -> list[Path]:
    return sorted(file for file in [path, *path.rglob("*")] if file.is_file())


def _checksum(path: Path) -> str:
    digest = hashlib.sha256()
    for file in _files(path):
        with file.open("rb") as stream:
            digest.update(
                bytes(file.relative_to(path)) + hashlib.file_digest(stream, "sha256").digest()
            )
    return digest.hexdigest()
