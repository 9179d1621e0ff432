"""Locking a run folder, and moving results into it all at once."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from digit_keras.errors import RunError
from digit_keras.files import DRAFT_PREFIX
from digit_keras.records.destinations import making_folders, new_folder
from digit_keras.records.run_folder import RunFolder
from digit_keras.records.schema import Manifest

_LOCK = ".lock"


@contextmanager
def locked_folder(
    manifest: Manifest, differences: Callable[[RunFolder], list[str]]
) -> Iterator[RunFolder]:
    """Lock the folder for the run that `manifest` describes, and clear away what a stop left.

    A folder that holds a run, finished or not, is refused if that run has `differences`.
    """
    folder = RunFolder(_make_folder(manifest))
    if not folder.record_path.exists() and _has_other_files(folder.path):
        raise RunError(f"{folder.path} has files in it but is not a run. Choose another run_name.")
    lock = FileLock(folder.path / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise RunError(
            f"Another process is at work in {folder.path}. Wait for it, or choose another run_name."
        ) from None
    try:
        if folder.record_path.exists() and (found := differences(folder)):
            raise RunError(
                f"{folder.path} holds another run, which differs in: {', '.join(found)}. "
                "Choose another run_name, or delete that folder."
            )
        for draft in folder.path.rglob(f"{DRAFT_PREFIX}*"):
            draft.unlink()
        if folder.is_done:
            shutil.rmtree(folder.checkpoints_path, ignore_errors=True)
        else:
            folder.submission_path.unlink(missing_ok=True)
        yield folder
    finally:
        with suppress(OSError):  # Windows refuses, but there the release removes it
            Path(lock.lock_file).unlink()
        lock.release()
        with suppress(OSError):
            folder.path.rmdir()  # only if the run never began


@contextmanager
def staged_results(folder: RunFolder) -> Iterator[RunFolder]:
    """Yield a folder to write all of a run's results to; they move into place if that succeeds.

    So a run that fails part of the way through leaves no submission. Its record moves last.
    """
    stage = RunFolder(folder.checkpoints_path / "results")
    shutil.rmtree(stage.path, ignore_errors=True)
    stage.path.mkdir(parents=True)
    try:
        yield stage
        lateness = {stage.submission_path: 1, stage.record_path: 2}
        for path in sorted(stage.path.iterdir(), key=lambda path: lateness.get(path, 0)):
            path.replace(folder.path / path.name)
    finally:
        shutil.rmtree(stage.path, ignore_errors=True)
        with suppress(OSError):
            folder.checkpoints_path.rmdir()  # only if there was no training
    shutil.rmtree(folder.checkpoints_path, ignore_errors=True)


def _make_folder(manifest: Manifest) -> Path:
    config = manifest["config"]
    if not config["run_name"]:
        return new_folder(config["reports_dir"], None, config["arch"])
    path = Path(config["reports_dir"], config["run_name"])
    with making_folders("reports_dir or run_name"):
        path.mkdir(parents=True, exist_ok=True)
    return path


def _has_other_files(path: Path) -> bool:
    return any(not entry.name.startswith(".") for entry in path.iterdir())
