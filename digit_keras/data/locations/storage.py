"""Opening files and folders alike, whether they are plain, compressed or inside a zip."""

import bz2
import gzip
import io
import lzma
import os
import posixpath
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, cast
from weakref import WeakKeyDictionary

from digit_keras.data.limits import check_limit
from digit_keras.data.locations.naming import natural_key
from digit_keras.errors import DataError

Location = Path | zipfile.Path

_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_CHUNK = 1 << 22
_zip_folders: WeakKeyDictionary[zipfile.ZipFile, dict[str, list[str]]] = WeakKeyDictionary()


@contextmanager
def naming_damage(source: object) -> Iterator[None]:
    """Turn whatever a library raises on a broken file into a message that names the file."""
    try:
        yield
    except DataError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise DataError(f"{source}: {error.strerror}. Check the path.") from None
    except MemoryError:
        raise DataError(f"{source} needs more memory than there is, or was cut short.") from None
    except Exception as error:  # The readers of a dozen formats share no class of error.
        raise DataError(
            f"{source} is damaged or was cut short ({error}). Download or save it again."
        ) from None


@contextmanager
def open_bytes(file: Location) -> Iterator[io.BufferedReader]:
    """The file's content, unpacked if it is compressed, whatever its name says."""
    with naming_damage(file), ExitStack() as stack:
        stream = cast(io.BufferedReader, stack.enter_context(file.open("rb")))
        for signature, unpack in _UNPACKERS.items():
            if stream.peek(8).startswith(signature):
                stream = stack.enter_context(unpack(stream))
        yield stream


def in_memory(content: bytes | bytearray, name: str) -> Location:
    """A file that exists only as `content`, to be read like any other."""
    archive = zipfile.ZipFile(io.BytesIO(), "w")
    archive.writestr(name, content)
    archive.filename = ""
    return zipfile.Path(archive, name)


def open_zip(stream: IO[bytes], source: object) -> zipfile.ZipFile:
    """An archive, refused before anything is unpacked if it claims to hold too much."""
    archive = zipfile.ZipFile(stream)
    archive.filename = str(source)
    check_limit(source, len(archive.infolist()), "files")
    check_limit(source, sum(item.file_size for item in archive.infolist()), "bytes unpacked")
    return archive


def zip_as_folder(file: Location, stack: ExitStack) -> zipfile.Path:
    """The top folder of a zip, which stays open as long as `stack`."""
    with naming_damage(file):
        stream = cast(IO[bytes], stack.enter_context(file.open("rb")))
        return zipfile.Path(stack.enter_context(open_zip(stream, file)))


def contents(folder: Location) -> list[Location]:
    """What a folder holds, in natural order, less what operating systems hide in it."""
    with naming_damage(folder):
        items = folder.iterdir() if isinstance(folder, Path) else _inside_zip(folder)
        visible = (item for item in items if not item.name.startswith((".", "__MACOSX", "~$")))
        return sorted(visible, key=lambda item: natural_key(item.name))


def files_under(
    folder: Location, skip: Collection[str] = (), above: frozenset[str] = frozenset()
) -> Iterator[Location]:
    """Every file at any depth. `above` holds the folders that a link must not lead back to."""
    if (place := os.path.realpath(str(folder))) not in above:
        for item in (item for item in contents(folder) if item.name not in skip):
            yield from files_under(item, (), above | {place}) if item.is_dir() else [item]


def folder_of(item: Location) -> Location:
    return cast(Location, item.parent)


def _inside_zip(folder: zipfile.Path) -> Iterator[Location]:
    """Like `iterdir`, which would go through the whole archive again for every folder."""
    archive = folder.root
    if archive not in _zip_folders:
        _zip_folders[archive] = defaultdict(list)
        for name in dict.fromkeys(archive.namelist()):
            _zip_folders[archive][posixpath.dirname(name.rstrip("/"))].append(name)
    return (zipfile.Path(archive, name) for name in _zip_folders[archive][folder.at.rstrip("/")])


def read_claimed(stream: IO[bytes], size: int, source: object) -> bytearray:
    """The rest of a file, whose header says that `size` bytes follow.

    Memory grows with what is really there, so a false claim costs nothing.
    """
    check_limit(source, size, "bytes unpacked")
    content = bytearray()
    while len(content) < size and (chunk := stream.read(min(_CHUNK, size - len(content)))):
        content += chunk
    if len(content) < size:
        raise DataError(
            f"{source} has {len(content):,} bytes of data, but its header promises {size:,}. "
            "The file may have been cut short: download or save it again."
        )
    if stream.read(1):  # Reaching the end also makes gzip and zip compare their checksums.
        raise DataError(f"{source} goes on past the end that its header gives. Save it again.")
    return content
