"""Kill runs at random moments, and see whether the same command ends as an unbroken run does.

python -m benchmarks.kills --kills 50
"""

import json
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import threading
import time
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import typer
from tqdm import tqdm

import digit_keras as dk
from digit_keras.data.sources import BUNDLED_MNIST
from digit_keras.environment import load_keras
from digit_keras.files import DRAFT_PREFIX
from digit_keras.records.checkpoint import Checkpoint

# Dropout, warps and two members: each has state that a careless resume would lose.
SETTINGS: dict[str, Any] = {
    "arch": "medium",
    "members": 2,
    "epochs": 3,
    "device": "cpu",
    "run_name": "run",
}
COMPARED = ("predictions.csv", "submission.csv")
# As a share of an unbroken run. Each attempt goes on from the last, so kills reach every stage.
LONGEST_LIFE = 0.6


def train(data: Path, reports: Path) -> None:
    """One attempt. It saves far more often than usual, so that more kills land in a write."""
    sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a kill would leak
    load_keras()
    from digit_keras.engine import callbacks

    with mock.patch.multiple(callbacks, _FIRST_CHECKPOINT_SECONDS=0, _TRAINING_PER_CHECKPOINT=4):
        dk.train(**SETTINGS, data=data, reports_dir=reports)


def attempt(data: Path, reports: Path, life: float | None = None, ctrl_c: bool = False) -> bool:
    """Train in a new process, stop it after `life` seconds, and say whether it was stopped."""
    forks = "forkserver" in multiprocessing.get_all_start_methods()
    context: Any = multiprocessing.get_context("forkserver" if forks else "spawn")
    # Otherwise most of the time, and most of the kills, would go to imports.
    context.set_forkserver_preload(
        ["digit_keras.engine.evaluation", "digit_keras.report.run_report", "nbconvert"]
    )
    process = context.Process(target=train, args=(data, reports))
    process.start()
    process.join(life)
    if process.exitcode is not None:
        if process.exitcode:
            sys.exit(f"The run in {reports} failed by itself.")
        return False
    os.kill(process.pid, signal.SIGINT) if ctrl_c else process.kill()
    process.join()
    return process.exitcode != 0


def is_whole(path: Path, unbroken: Path) -> bool:
    content = path.read_bytes()
    if path.name in COMPARED:
        return content == (unbroken / path.name).read_bytes()
    if path.name == "history.csv":
        return content.count(b",") == (unbroken / path.name).read_bytes().count(b",")
    if path.suffix in (".npz", ".keras"):
        return zipfile.is_zipfile(path) and zipfile.ZipFile(path).testzip() is None
    return content.rstrip().endswith(b"</html>" if path.suffix == ".html" else b"\n}")


def left_whole(reports: Path, unbroken: Path) -> bool:
    """Whether every file is whole, and there is a submission only if the run is done."""
    files = [path for path in reports.rglob("*.*") if path.suffix and path.suffix != ".lock"]
    if not all(is_whole(p, unbroken) for p in files if not p.name.startswith(DRAFT_PREFIX)):
        return False
    return (reports / "run/submission.csv").exists() == (stage(reports / "run") == "reporting")


def stage(run: Path) -> str:
    if not (run / "run.json").exists():
        return "starting"
    if json.loads((run / "run.json").read_bytes())["status"] == "done":
        return "reporting"
    members = [Checkpoint.load(path) for path in run.glob("checkpoints/member-*.npz")]
    finished = sum(member.finished for member in members)
    return "evaluating" if finished == SETTINGS["members"] else "training"


def ended_the_same(run: Path, unbroken: Path) -> bool:
    same_files = {p.name for p in run.iterdir()} == {p.name for p in unbroken.iterdir()}
    return same_files and all(is_whole(run / name, unbroken) for name in COMPARED)


def duration(run: Path) -> float:
    return sum(json.loads((run / "run.json").read_bytes())["seconds"].values())


def try_kills(kills: int, seed: int, ctrl_c: bool, scratch: Path) -> bool:
    with np.load(BUNDLED_MNIST) as mnist:
        few = {name: array[: 3000 if "train" in name else 500] for name, array in mnist.items()}
    np.savez(data := scratch / "digits.npz", **few)
    attempt(data, scratch / "unbroken")
    unbroken = scratch / "unbroken/run"
    seconds = duration(unbroken)

    chance, stages = random.Random(seed), Counter[str]()
    whole = identical = runs = 0
    while stages.total() < kills:
        runs += 1
        reports, before = scratch / f"killed-{runs}", stages.total()
        while True:
            life = chance.uniform(0, LONGEST_LIFE * seconds) if stages.total() < kills else None
            if not attempt(data, reports, life, ctrl_c):
                break
            whole += left_whole(reports, unbroken)
            stages[stage(reports / "run")] += 1
        identical += (stages.total() - before) * ended_the_same(reports / "run", unbroken)
        seconds = min(seconds, duration(reports / "run"))  # the first was cold

    when = ", ".join(f"{count} while {name}" for name, count in stages.most_common())
    print(f"{kills} kills in {runs} runs of {seconds:.1f} s: {when}")
    print(f"{whole} of {kills} left every file whole")
    print(f"{identical} of {kills} ended with the unbroken run's predictions, byte for byte")
    return whole == identical == kills


def checkpoint_cost(arch: str, scratch: Path) -> None:
    """Time the checkpoints of a run on all of MNIST, at their usual pace."""
    from digit_keras.engine.callbacks import Checkpoints

    spent: list[float] = []

    def timed(owner: type, name: str) -> Any:
        method = getattr(owner, name)

        def call(*arguments: Any) -> Any:
            start = time.perf_counter()
            result = method(*arguments)
            spent.append(time.perf_counter() - start)
            return result

        return mock.patch.object(owner, name, call)

    with timed(Checkpoints, "on_epoch_end"):
        seconds = dk.train(arch=arch, reports_dir=scratch).record["seconds"]["train"]
    assert seconds
    print(
        f"Checkpoints of {arch} on MNIST took {sum(spent):.3f} s: "
        f"{sum(spent) / seconds:.2%} of {seconds:.1f} s of training"
    )


def main(
    kills: int = 50,
    seed: int = 0,
    ctrl_c: bool = typer.Option(False, "--ctrl-c", help="Interrupt instead of kill -9"),
    arch: str = typer.Option("big", help="Whose checkpoints to time"),
) -> None:
    load_keras()  # its settings keep the other processes quiet, too
    with tempfile.TemporaryDirectory() as scratch:
        nothing_lost = try_kills(kills, seed, ctrl_c, Path(scratch))
        checkpoint_cost(arch, Path(scratch))
    sys.exit(0 if nothing_lost else 1)


if __name__ == "__main__":
    typer.run(main)
