"""From settings to finished run folders: load, split, build, fit, evaluate, save."""

import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from digit_keras.config import Config
from digit_keras.engine.executors import KERAS_LOCK, connect, fit_all
from digit_keras.engine.identity import differences
from digit_keras.engine.jobs import Job, Pool
from digit_keras.engine.plan import (
    Plan,
    dataset_for,
    find_parent,
    make_plan,
    refuse_unfit,
    split_for,
    validation_share,
)
from digit_keras.environment import load_keras
from digit_keras.errors import RunError, TrainingError
from digit_keras.messages import print_notes
from digit_keras.records.checkpoint import Checkpoint
from digit_keras.records.locking import locked_folder, staged_results
from digit_keras.records.run_folder import RunFolder
from digit_keras.records.schema import Manifest, MemberRecord, Outcome, RunRecord
from digit_keras.status import status

if TYPE_CHECKING:
    from digit_keras.network.assembly import Member

OnEnd = Callable[[int, RunFolder, TrainingError | None], None]
"""Takes a run's place among the configs, its folder while still locked, and any divergence."""

_CALLBACKS_AFRESH = (
    "Training went on from a checkpoint, but a callback's state cannot be saved. The callbacks "
    "started afresh there, so the result may differ from an unbroken run's."
)


def train_runs(
    configs: Sequence[Config],
    on_end: OnEnd,
    *,
    check: Callable[[Plan], None] = lambda plan: None,
    name: str | None = None,
) -> None:
    """Train runs of the same data, each from wherever it left off, and write all but their reports.

    All are checked before any trains. A run that diverges fails alone; any other error stops them
    all. `name` is the run_name that resumes them.
    """
    config, started = configs[0], time.perf_counter()
    parent = find_parent(config)
    refuse_unfit(configs, parent)
    with status("Reading the data"):
        dataset = dataset_for(config, parent)
        split = split_for(configs, dataset, parent)
    share = validation_share(configs, dataset)
    plans = [make_plan(replace(c, validation=share), dataset, split, parent) for c in configs]
    check(plans[0])
    load_seconds = time.perf_counter() - started

    with ExitStack() as stack:
        runs = [_Training.locked(plan, stack) for plan in plans]
        for number, run in enumerate(runs):
            if run.folder.is_done:
                on_end(number, run.folder, None)
        if not (todo := [run for run in runs if not run.folder.is_done]):
            return
        workers = stack.enter_context(connect(config.workers))
        stack.enter_context(_recording_a_stop(todo, name or runs[0].folder.name))
        for run in todo:
            run.build(alone=len(runs) == 1)
        pool = _pool(todo)
        while todo:  # A run with pseudo_labels comes round again.
            training, todo = todo, []
            ends = fit_all([run.jobs for run in training], pool, workers)
            for place, divergence in stack.enter_context(closing(ends)):
                run = training[place]
                if not divergence and run.needs_another_round:
                    run.begin_second_round()
                    todo.append(run)
                    continue
                if divergence := divergence or run.evaluate_and_save(load_seconds):
                    run.record_stop(divergence)
                on_end(runs.index(run), run.folder, divergence)


def _pool(runs: "Sequence[_Training]") -> Pool:
    """The test pictures come last, if any job may train on them. Their labels never come."""
    plan = runs[0].plan
    if plan.marks is not None:
        return plan.split.pool.pixels, np.asarray(plan.split.pool.labels)
    pixels, labels = plan.split.pool.pixels, plan.split.pool.class_numbers(plan.dataset.classes)
    if any(run.plan.config.pseudo_labels for run in runs):
        pixels = np.concatenate([pixels, plan.test.pixels])
    return pixels, labels


@dataclass(eq=False)
class _Training:
    """One run, from its first record to its last."""

    plan: Plan
    manifest: Manifest
    members: list[Job]
    folder: RunFolder
    jobs: list[Job] = field(default_factory=list)
    """The members, as the present round trains them."""
    starts: dict[Job, Checkpoint] = field(default_factory=dict)
    """Where each job of each round so far stood when this attempt came to it."""
    stopped: bool = False

    @classmethod
    def locked(cls, plan: Plan, stack: ExitStack) -> "_Training":
        """Importing Keras takes seconds, so unless the settings need it, it waits for `build`."""
        if plan.config.keras_objects or plan.config.device == "gpu":
            plan, manifest, jobs = _built(plan)
        else:
            manifest, jobs = plan.manifest(), []
        folder = stack.enter_context(locked_folder(manifest, partial(differences, plan, manifest)))
        manifest["config"]["run_name"] = folder.name
        return cls(plan, manifest, jobs, folder)

    def build(self, *, alone: bool) -> None:
        folder, jobs = self.folder, self.members or _built(self.plan)[2]
        from digit_keras.engine.keras_settings import with_copied_callbacks

        notes = list(self.manifest["notes"])
        if folder.record_path.exists() and folder.manifest["format"] == 1:
            shutil.rmtree(folder.checkpoints_path, ignore_errors=True)
            notes.append("An earlier release began this run. Its training started again.")
        folder.checkpoints_path.mkdir(exist_ok=True)
        self.manifest["notes"] = []
        self._add_notes(notes)
        if not (alone and len(jobs) == 1 and isinstance(self.plan.config.workers, int)):
            prefix = "" if alone else f"{folder.name}-"
            jobs = [with_copied_callbacks(job, f"{prefix}member-{n}") for n, job in enumerate(jobs)]
        self.members = jobs
        if self.plan.config.pseudo_labels:  # A callback would carry its best score over.
            jobs = [with_copied_callbacks(job, "first") for job in jobs]
        self._begin_round(jobs, "member")

    @property
    def needs_another_round(self) -> bool:
        return self.plan.config.pseudo_labels and self.jobs[0].guesses is None

    def begin_second_round(self) -> None:
        from digit_keras.engine.pseudo_labels import second_round

        trained = [Checkpoint.load(job.checkpoint_path) for job in self.jobs]
        with KERAS_LOCK:
            jobs, note = second_round(self.plan, self.members, trained)
        self._add_notes([note])
        self._begin_round(jobs, "again")

    def _begin_round(self, jobs: Sequence[Job], name: str) -> None:
        place = self.folder.checkpoints_path.resolve()
        self.jobs = [
            replace(job, checkpoint_path=place / f"{name}-{number}.npz")
            for number, job in enumerate(jobs)
        ]
        is_local = isinstance(self.plan.config.workers, int)  # other workers see no checkpoints
        for job in self.jobs:
            start = Checkpoint.load(job.checkpoint_path, arrays=False)
            self.starts[job] = start = start if is_local or start.finished else Checkpoint()
            if job.callbacks and start.step and not start.finished:
                self._add_notes([_CALLBACKS_AFRESH])
        self.folder.write_record(self.manifest)

    def evaluate_and_save(self, load_seconds: float) -> TrainingError | None:
        """Score the trained members and write the results, unless their outputs are NaN."""
        from digit_keras.engine.evaluation import evaluate_trained

        started = time.perf_counter()
        trained = [Checkpoint.load(job.checkpoint_path) for job in self.jobs]
        self._add_notes([note for member in trained for note in member.notes])
        try:
            with status("Scoring"), KERAS_LOCK, staged_results(self.folder) as stage:
                members, outcome = evaluate_trained(self.plan, self.jobs, trained, stage)
                record = self._record(trained, members, outcome)
                record["seconds"]["load"] = load_seconds
                record["seconds"]["evaluate"] = time.perf_counter() - started
                stage.write_table("history", _history(trained))
                stage.write_record(record)
        except TrainingError as error:
            return error
        return None

    def record_stop(self, error: BaseException) -> None:
        manifest = self.manifest.copy()
        manifest["status"] = "interrupted"
        if isinstance(error, Exception):
            manifest["status"], manifest["error"] = "failed", str(error)
        with suppress(OSError):  # on a full disk, the first error is the one to show
            if self.starts and not (self.stopped or self.folder.is_done):
                self.folder.submission_path.unlink(missing_ok=True)
                self.folder.write_record(manifest)
        self.stopped = True

    def _add_notes(self, notes: list[str]) -> None:
        new = [note for note in dict.fromkeys(notes) if note not in self.manifest["notes"]]
        self.manifest["notes"] += new
        print_notes(new)

    def _record(
        self, trained: list[Checkpoint], members: "list[Member]", outcome: Outcome
    ) -> RunRecord:
        starts = list(self.starts.values())
        ends = [Checkpoint.load(job.checkpoint_path, arrays=False) for job in self.starts]
        seconds = _train_seconds(ends, starts)
        used = {
            fact: ", ".join(sorted({member.device[fact] for member in trained}))
            for fact in ("backend", "device", "precision")
        }
        kind, *others = {member.device["kind"] for member in trained}
        records: list[MemberRecord] = [
            {
                "seed": job.seed,
                "fold": job.fold,
                "seconds": result.seconds,
                "kept_epoch": result.kept_epoch,
                "worker": result.worker,
                "interface": member.interface.record(),
            }
            for job, result, member in zip(self.jobs, trained, members, strict=True)
        ]
        return {
            **self.manifest,
            **outcome,
            "status": "done",
            "config": self.manifest["config"] | {"device": "auto" if others else kind},
            "environment": self.manifest["environment"] | used,
            "members": records,
            "images_per_second": round(sum(end.images for end in ends) / seconds),
            "resumed_from_step": sum(start.step for start in starts),
            "seconds": {"load": 0, "train": seconds, "evaluate": 0},
        }


def _built(plan: Plan) -> tuple[Plan, Manifest, list[Job]]:
    load_keras()
    from digit_keras.engine.building import build

    with status("Building the model"), KERAS_LOCK:
        return build(plan)


@contextmanager
def _recording_a_stop(runs: list[_Training], run_name: str) -> Iterator[None]:
    """Mark the unfinished runs, and tell the user how to go on."""
    advice = f"train again with the same settings and run_name={run_name!r} to go on"
    try:
        yield
    except BaseException as error:
        for run in runs:
            run.record_stop(error)
        if isinstance(error, KeyboardInterrupt):
            print(f"Interrupted. The checkpoints are kept: {advice}.", file=sys.stderr)
        if isinstance(error, OSError | BrokenExecutor):
            raise RunError(f"The run stopped: {error}. Once that is mended, {advice}.") from error
        raise


def _train_seconds(trained: list[Checkpoint], starts: Sequence[Checkpoint]) -> float:
    """The busiest worker's time, plus all that came before a stop. Waiting is not counted."""
    by_worker: dict[str, float] = defaultdict(float)
    for member, start in zip(trained, starts, strict=True):
        by_worker[str(member.worker)] += member.seconds - start.seconds
    return sum(start.seconds for start in starts) + max(by_worker.values())


def _history(trained: list[Checkpoint]) -> pd.DataFrame:
    return pd.DataFrame(
        {"member": member} | point for member, own in enumerate(trained) for point in own.history
    )
