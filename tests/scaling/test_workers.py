"""Local processes, a real Dask cluster and a user's executor all train the same members."""

import os
import re
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import keras
import numpy as np
import psutil
import pytest

import digit_keras as dk
from digit_keras.engine import executors
from digit_keras.engine.progress import ProgressBar
from digit_keras.errors import RunError, SettingError
from digit_keras.records.checkpoint import Checkpoint

distributed = pytest.importorskip("distributed")
cluster = pytest.importorskip("digit_keras.engine.cluster")

pytestmark = pytest.mark.usefixtures("no_reports")


@pytest.fixture
def shares(monkeypatch):
    """Each share of a job that the progress bar is told of."""
    told, note = [], ProgressBar.update

    def listen(bar, job, share, loss=None):
        told.append(share)
        note(bar, job, share, loss)

    monkeypatch.setattr(ProgressBar, "update", listen)
    return told


def trained_by(run):
    return [member["worker"]["process"] for member in run.record["members"]]


def is_loky(process):
    return "LokyProcess" in " ".join(process.cmdline())


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def test_threads_take_turns_with_the_global_seed(settings, unbroken, tmp_path):
    with ThreadPoolExecutor(2) as threads:
        run = dk.train(**settings, workers=threads, reports_dir=tmp_path)
        assert threads.submit(abs, -1).result() == 1
    assert run.predictions.equals(unbroken.predictions)


def test_local_processes_agree_with_one_even_if_one_is_killed(settings, unbroken, tmp_path):
    def kill_one():
        victim = wait_for(lambda: next(filter(is_loky, psutil.Process().children()), None))
        time.sleep(0.5)
        victim.kill()
        return victim.pid

    with ThreadPoolExecutor(1) as thread:
        killed = thread.submit(kill_one)
        run = dk.train(**settings, workers=2, reports_dir=tmp_path)
    assert {os.getpid(), killed.result()}.isdisjoint(trained_by(run))
    assert not any(map(psutil.pid_exists, trained_by(run)))
    # Fewer threads round differently, and training makes the differences grow: compare early.
    early = [each.history.groupby("member")["loss"].head(4) for each in (run, unbroken)]
    np.testing.assert_allclose(*early, rtol=1e-2)
    assert (run.predictions["guess"] == unbroken.predictions["guess"]).mean() > 0.95


NO_MAIN_GUARD = """
from digit_keras.engine.executors import _processes
print("started", flush=True)
with _processes(1, "cpu") as executor:
    executor.submit(abs, 1)
    input()
"""


def test_a_worker_neither_reruns_the_script_nor_outlives_it(tmp_path):
    (script := tmp_path / "script.py").write_text(NO_MAIN_GUARD)
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with psutil.Popen([sys.executable, script], **pipes) as parent:
        worker = wait_for(lambda: next(filter(is_loky, parent.children()), None))
        try:
            wait_for(lambda: worker.num_threads() > 1)
            parent.kill()
            # The pipes close only when all the processes that inherited them have ended.
            assert parent.communicate(timeout=60)[0].split() == [b"started"]
        finally:
            if worker.is_running():
                worker.kill()


def test_processes_take_the_gpus_in_turn(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
    assert executors.gpus_in_turn(3, gpus=2) == ["5", "7", "5"]
    assert executors.gpus_in_turn(2, gpus=0) == [None, None]


def test_own_code_and_callbacks_travel_to_processes_that_report_progress(
    settings, tmp_path, shares
):
    class Halved(keras.Layer):
        def call(self, inputs):
            return inputs / 2

    model = keras.Sequential([keras.layers.Lambda(lambda x: 2 * x), Halved(), settings["arch"](10)])
    model.compile(
        "adam", lambda y, logits: keras.ops.sparse_categorical_crossentropy(y, logits, True)
    )
    slow = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_, **__: time.sleep(1))
    given = settings | {"arch": model, "callbacks": [slow, keras.callbacks.EarlyStopping()]}
    run = dk.train(**given, workers=2, reports_dir=tmp_path)
    assert os.getpid() not in trained_by(run) and run.scores["test"]["accuracy"] > 0.6
    assert any(0 < share < 1 for share in shares)


def test_what_cannot_travel_is_named(settings, tmp_path):
    lock = threading.Lock()
    locked = keras.callbacks.LambdaCallback(on_train_end=lambda _: lock.locked())
    with pytest.raises(SettingError, match="cannot be sent to a worker"):
        dk.train(**settings, callbacks=[locked], workers=2, reports_dir=tmp_path)


@pytest.fixture
def scheduler():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=0, **loopback) as started:
        yield started


def test_a_cluster_finishes_without_a_killed_worker_and_trains_no_member_twice(
    scheduler, settings, unbroken, tmp_path, shares
):
    builds = tmp_path / "builds"

    def fatal(logs):
        """The first worker to begin a second job dies in it, once its first has been saved."""
        with builds.open("a") as log:
            print(process := os.getpid(), file=log)
        if builds.read_text().split().count(str(process)) == 2:
            saved = set()
            while process not in saved:
                time.sleep(0.1)
                paths = tmp_path.glob("*/checkpoints/member-*.npz")
                saved = {Checkpoint.load(path).worker["process"] for path in paths}
            try:
                (tmp_path / "killed").touch(exist_ok=False)
            except FileExistsError:
                return
            time.sleep(0.3)
            psutil.Process().kill()

    command = [sys.executable, "-m", "dask", "worker", scheduler.scheduler_address, "--no-nanny"]
    command += ["--memory-limit=0"]
    command += ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--nthreads=1"]
    with ExitStack() as stack:
        workers = [stack.enter_context(subprocess.Popen(command, cwd=tmp_path)) for _ in range(2)]
        for worker in workers:
            stack.callback(worker.kill)
        wait_for(lambda: len(scheduler.scheduler.workers) == 2)
        run = dk.train(
            **settings,
            callbacks=[keras.callbacks.LambdaCallback(on_train_begin=fatal)],
            members=2,
            workers=scheduler.scheduler_address,
            reports_dir=tmp_path,
        )
        [dead] = [worker.pid for worker in workers if worker.poll() is not None]

    assert Counter(map(int, builds.read_text().split())) == Counter([*trained_by(run), dead])
    assert dead in trained_by(run) and len(trained_by(run)) == 4
    assert any(0 < share < 1 for share in shares)
    assert not any(name.startswith("digit") for name in scheduler.scheduler.worker_plugins)
    assert (run.predictions["guess"] == unbroken.predictions["guess"]).mean() > 0.9


def test_the_manuals_worker_trains_and_one_that_keeps_dying_is_reported(
    scheduler, small_data, tmp_path, capsys
):
    manual = (Path(__file__).parents[2] / "docs/scaling.md").read_text(encoding="utf-8")
    options = re.search(r"^dask worker \S+ (.*)", manual, re.MULTILINE)[1].split()
    command = [sys.executable, "-m", "dask", "worker", scheduler.scheduler_address, *options]
    command += ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
    given = {"arch": "mlp", "data": small_data, "epochs": 1, "reports_dir": tmp_path}
    fatal = keras.callbacks.LambdaCallback(on_train_begin=lambda _: psutil.Process().kill())
    scheduler.scheduler.allowed_failures = 1
    with subprocess.Popen(command, cwd=tmp_path) as nanny:
        try:
            assert dk.train(**given, workers=scheduler.scheduler_address).scores["test"]
            with pytest.raises(RunError, match="the workers keep dying"):
                dk.train(**given, callbacks=[fatal], workers=scheduler.scheduler_address)
        finally:
            nanny.terminate()
    assert "died or left" in capsys.readouterr().err


def test_a_worker_with_too_little_memory_is_refused(small_data, tmp_path):
    small = {"n_workers": 1, "memory_limit": "1GiB", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(host="127.0.0.1", **small) as started,
        pytest.raises(SettingError, match=r"only 1\.1 GB.*--memory-limit 0"),
    ):
        dk.train(data=small_data, workers=started.scheduler_address, reports_dir=tmp_path)


def test_a_missing_or_empty_cluster_is_refused(scheduler, small_data, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_FIRST_WORKER_SECONDS", 0.2)
    with pytest.raises(SettingError, match="has no workers"):
        dk.train(data=small_data, workers=scheduler.scheduler_address, reports_dir=tmp_path)

    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf, pytest.raises(SettingError, match="No Dask scheduler answers"):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        dk.train(data=small_data, workers=address, reports_dir=tmp_path)
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]
