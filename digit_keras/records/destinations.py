"""Where results go. Each place is checked before the work that fills it."""

import itertools
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from digit_keras.errors import RunError, SettingError
from digit_keras.records.outputs import refuse_overwriting
from digit_keras.records.run_folder import RunFolder

INDEX_NAME = "index.html"
OVERWRITE_ADVICE = "Name another place, or set overwrite."
PAGE_TITLES = {
    "compare": "Comparison",
    "evaluate": "Evaluation",
    "sweep": "Sweep",
    "explore": "The data",
}


def page_path(
    out: str | os.PathLike[str] | None, reports_dir: str | os.PathLike[str], kind: str
) -> Path:
    """`out`, or else a new name in `reports_dir`, such as compare-20270102-093000.html."""
    if out is None:
        pages = (Path(reports_dir, f"{name}.html") for name in _names(kind))
        path = next(page for page in pages if not page.exists())
    else:
        path = Path(str(out) if isinstance(out, int | float) else out).expanduser()
    # A slip such as `--out train.csv` must not cost the user that file.
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise SettingError(f"out must name an HTML file, such as {kind}.html, but got '{out}'.")
    refuse_overwriting(path, "Name another file, or remove that one.")
    run = RunFolder(path.parent)
    ours = [Path(reports_dir, INDEX_NAME), *[run.report_path] * run.record_path.exists()]
    if path.resolve() in map(Path.resolve, ours):
        raise SettingError(f"{path} is kept for another page. Name another file.")
    with making_folders("out or reports_dir"):
        path.parent.mkdir(parents=True, exist_ok=True)
    return path


def file_destination(
    out: str | os.PathLike[str], sources: Iterable[Path], *, overwrite: bool
) -> Path:
    """The file to write for `out`, in a folder that exists.

    Unless asked to `overwrite`, it replaces only our own untouched output. It never replaces one
    of `sources`.
    """
    named = Path(out).expanduser()
    if named.exists() and not named.is_file():
        raise SettingError(f"{out} is a folder or a device. Name a file to write.")
    path = named.resolve()
    if path.exists() and any(source.exists() and path.samefile(source) for source in sources):
        raise SettingError(f"Writing {out} would overwrite an input. Name another file.")
    if not overwrite:
        refuse_overwriting(named, OVERWRITE_ADVICE)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def check_free(reports_dir: str | os.PathLike[str], run_name: str | None) -> None:
    """Refuse now what `new_folder` would refuse later."""
    with making_folders("reports_dir"):
        Path(reports_dir).mkdir(parents=True, exist_ok=True)
    if run_name and os.path.lexists(path := Path(reports_dir, run_name)):
        raise RunError(f"{path} holds an earlier result. Choose another run_name, or leave it out.")


def new_folder(reports_dir: str | os.PathLike[str], run_name: str | None, kind: str) -> Path:
    """A folder that did not exist before: `run_name`, or else `kind` and the time."""
    names = itertools.repeat(run_name) if run_name else _names(kind)
    while True:
        check_free(reports_dir, run_name)
        with making_folders("reports_dir"), suppress(FileExistsError):
            (path := Path(reports_dir, next(names))).mkdir()  # of two at once, one succeeds
            return path


def group_name(kind: str) -> str:
    """What the names of a comparison's or a sweep's runs start with, if the user gives none."""
    return f"{_stamped(kind)}-{secrets.token_hex(2)}"


@contextmanager
def making_folders(setting: str) -> Iterator[None]:
    """Turn a failure to make a folder into an error that names the setting to change."""
    try:
        yield
    except OSError as error:
        raise RunError(
            f"Cannot make the folder {error.filename}: {error.strerror}. Choose another {setting}."
        ) from None


def _stamped(kind: str) -> str:
    return f"{kind}-{datetime.now():%Y%m%d-%H%M%S}"


def _names(kind: str) -> Iterator[str]:
    stem = _stamped(kind)
    return itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
