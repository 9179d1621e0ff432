"""Getting a run folder to oneself: a new one, or the one where this same run was begun."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from digit_keras.errors import RunError
from digit_keras.files import DRAFT_PREFIX
from digit_keras.records.destinations import making_folders, new_folder
from digit_keras.records.run_folder import Record, RunFolder

# These say where and how a run is made, not what it is. Fingerprints stand for the paths.
_INCIDENTAL = {"data", "test_data", "start_from", "device", "workers", "run_name", "reports_dir"}
_LOCK = ".lock"


@contextmanager
def claim(intent: Record) -> Iterator[RunFolder]:
    """Lock the folder for the run that `intent` begins to record.

    A folder with a run.json is only handed out if it holds this same run, finished or not.
    """
    folder = RunFolder(_make_folder(intent["config"]))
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
        if folder.record_path.exists():
            _refuse_another_run(folder, intent)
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
    stage.path.mkdir()
    try:
        yield stage
        lateness = {stage.submission_path: 1, stage.record_path: 2}
        for path in sorted(stage.path.iterdir(), key=lambda path: lateness.get(path, 0)):
            path.replace(folder.path / path.name)
    finally:
        shutil.rmtree(stage.path, ignore_errors=True)
    shutil.rmtree(folder.checkpoints_path, ignore_errors=True)


def _make_folder(config: Record) -> Path:
    if not config["run_name"]:
        return new_folder(config["reports_dir"], None, config["arch"])
    path = Path(config["reports_dir"], config["run_name"])
    with making_folders("reports_dir or run_name"):
        path.mkdir(parents=True, exist_ok=True)
    return path


def _has_other_files(path: Path) -> bool:
    return any(not entry.name.startswith(".") for entry in path.iterdir())


def _identity(record: Record) -> dict[str, Any]:
    settings = {name: value for name, value in record["config"].items() if name not in _INCIDENTAL}
    data = {f"the {part} data": hash_ for part, hash_ in record["data"]["fingerprints"].items()}
    models = {
        "the layers of arch": record["arch_fingerprint"],
        "the model in start_from": record["parent_fingerprint"],
    }
    return settings | data | models


def _refuse_another_run(folder: RunFolder, intent: Record) -> None:
    there, here = _identity(folder.record), _identity(intent)
    differences = [
        f"{name} ({there.get(name)} there, {value} now)" if name in intent["config"] else name
        for name, value in here.items()
        if there.get(name) != value
    ]
    if differences:
        raise RunError(
            f"{folder.path} holds another run, which differs in: {', '.join(differences)}. "
            "Choose another run_name, or delete that folder."
        )
