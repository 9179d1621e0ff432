"""Whatever stops a run, the same settings finish it as if nothing had."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Barrier

import cloudpickle
import keras
import pytest

import digit_keras as dk
from digit_keras.api import showing
from digit_keras.engine import callbacks, evaluation
from digit_keras.errors import RunError
from digit_keras.records.checkpoint import Checkpoint
from digit_keras.records.locking import locked_folder
from digit_keras.report import run_report

RESULTS = {"run.json", "model.keras", "history.csv", "predictions.csv", "submission.csv"}
RESULTS |= {"evidence.npz", "seen.npz"}


@pytest.fixture
def named(settings, tmp_path):
    return settings | {"run_name": "run", "reports_dir": tmp_path}


@pytest.fixture
def stop_in_second_fold():
    """A function that makes training save at every chance, and call `stop` past half-way."""

    def arrange(patch, stop):
        def save(checkpoint, path, save=Checkpoint.save):
            save(checkpoint, path)
            if path.name == "member-1.npz" and checkpoint.progress[0] > 0.5:
                stop()

        patch(callbacks, "_FIRST_CHECKPOINT_SECONDS", 0)
        patch(callbacks, "_TRAINING_PER_CHECKPOINT", 0)
        patch(Checkpoint, "save", save)

    return arrange


def names(folder):
    return {path.name for path in folder.iterdir()}


def status(folder):
    return json.loads((folder / "run.json").read_text())["status"]


def assert_ends_as_unbroken(named, unbroken):
    folder = named["reports_dir"] / "run"
    assert not (folder / "submission.csv").exists()
    first, second = (Checkpoint.load(folder / f"checkpoints/member-{n}.npz") for n in (0, 1))
    assert first.finished and second.step

    run = dk.train(**named)
    assert run.record["resumed_from_step"] == first.step + second.step
    assert run.record["members"][0]["seconds"] == first.seconds
    for name in ("predictions.csv", "submission.csv"):
        assert (folder / name).read_bytes() == (unbroken.path / name).read_bytes()
    assert run.history.drop(columns="seconds").equals(unbroken.history.drop(columns="seconds"))
    assert names(folder) == RESULTS


def test_after_ctrl_c_the_same_run_goes_on_and_no_other_does(
    named, unbroken, stop_in_second_fold, mnist, tmp_path, capsys, no_reports
):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        stop_in_second_fold(patch.setattr, lambda: signal.raise_signal(signal.SIGINT))
        dk.train(**named)
    assert "run_name='run'" in capsys.readouterr().err
    assert status(tmp_path / "run") == "interrupted"
    assert "interrupted" in (tmp_path / "index.html").read_text(encoding="utf-8")

    with pytest.raises(RunError, match=r"epochs \(3.0 there, 4.0 now\)"):
        dk.train(**named | {"epochs": 4})
    with pytest.raises(RunError, match="the train data"):
        dk.train(**named | {"data": (mnist["x_train"][:99], mnist["y_train"][:99])})
    assert_ends_as_unbroken(named, unbroken)
    assert "interrupted" not in (tmp_path / "index.html").read_text(encoding="utf-8")


def test_callbacks_are_said_to_start_afresh(named, stop_in_second_fold, capsys, no_reports):
    epochs = []
    recorder = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: epochs.append(epoch))
    named |= {"callbacks": [keras.callbacks.EarlyStopping(patience=9), recorder]}
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        stop_in_second_fold(patch.setattr, lambda: signal.raise_signal(signal.SIGINT))
        dk.train(**named)
    run = dk.train(**named)
    assert run.history["epoch"].tolist() == [1, 2, 3] * 2 and epochs == [0, 1, 2] * 2
    [note] = run.record["notes"]
    assert "callbacks started afresh" in note and note in capsys.readouterr().err


KILLED = """
import pickle, sys, psutil, digit_keras as dk
settings, arrange = pickle.load(sys.stdin.buffer)
arrange(setattr, psutil.Process().kill)
dk.train(**settings)
"""


def test_after_kill_9(named, unbroken, stop_in_second_fold, tmp_path, no_reports):
    parcel = cloudpickle.dumps((named, stop_in_second_fold))
    killed = subprocess.run([sys.executable, "-c", KILLED], input=parcel, capture_output=True)
    assert status(tmp_path / "run") == "running", killed.stderr.decode()
    (tmp_path / "run/checkpoints/.draft-0-member-1.npz").write_bytes(b"half a checkpoint")
    assert_ends_as_unbroken(named, unbroken)


@contextmanager
def disk_that_fills():
    """Yields a function after which no file can grow past 8 kB."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        yield lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8000, limits[1]))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_after_a_full_disk_in_training_and_again_at_the_very_end(
    named, unbroken, stop_in_second_fold, tmp_path, capsys, no_reports
):
    folder, stopped = tmp_path / "run", pytest.raises(RunError, match=r"too large.*run_name='run'")
    with pytest.MonkeyPatch.context() as patch, disk_that_fills() as fill, stopped:
        stop_in_second_fold(patch.setattr, fill)
        dk.train(**named)
    assert status(folder) == "failed"
    assert "not updated" in capsys.readouterr().err  # the index failed too, and masked nothing
    assert names(folder / "checkpoints") == {"member-0.npz", "member-1.npz"}

    def submit_then_fill(*arguments, write=evaluation.write_submission):
        write(*arguments)
        fill()

    with pytest.MonkeyPatch.context() as patch, disk_that_fills() as fill, stopped:
        patch.setattr(evaluation, "write_submission", submit_then_fill)
        dk.train(**named)
    assert names(folder) == {"run.json", "checkpoints"}
    assert_ends_as_unbroken(named, unbroken)


def test_a_failing_report_or_index_loses_nothing(named, tmp_path):
    def fail(*_):
        raise ValueError("no ink")

    with pytest.MonkeyPatch.context() as patch, pytest.raises(RunError, match="digit-keras report"):
        patch.setattr(run_report, "sections", fail)
        patch.setattr(showing, "write_index", fail)
        dk.train(**named | {"folds": 0})
    folder = tmp_path / "run"
    assert (status(folder), names(folder)) == ("done", RESULTS)

    # What a kill just after the last record would leave.
    (folder / "checkpoints").mkdir()
    (folder / ".draft-0-report.html").touch()
    model = (folder / "model.keras").stat().st_mtime_ns
    dk.train(**named | {"folds": 0})
    assert names(folder) == RESULTS | {"report.html"}
    assert (folder / "model.keras").stat().st_mtime_ns == model


@pytest.mark.parametrize(("run_name", "folders"), [(None, 8), ("same", 1)])
def test_runs_begun_at_one_moment_never_share_a_folder(tmp_path, run_name, folders):
    manifest = {"config": {"arch": "tiny", "run_name": run_name, "reports_dir": tmp_path}}
    together = Barrier(8, timeout=60)

    def hold(_):
        together.wait()
        try:
            with locked_folder(manifest, list) as folder:
                together.wait()
                return folder.path
        except RunError as error:
            together.wait()
            assert "Another process is at work" in str(error)

    with ThreadPoolExecutor(8) as threads:
        held = [path for path in threads.map(hold, range(8)) if path]
    assert len(held) == len(set(held)) == folders
