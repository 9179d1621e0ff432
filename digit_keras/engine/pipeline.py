"""From plans to finished run folders: make the jobs, train them, evaluate, record."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import product

import numpy as np
import pandas as pd

from digit_keras import environment
from digit_keras.config import Config
from digit_keras.engine.evaluation import evaluate
from digit_keras.engine.inference import load_model
from digit_keras.engine.parallel import train_all
from digit_keras.engine.plan import Plan
from digit_keras.engine.training import Job, trained_network
from digit_keras.engine.workers.pools import Pool
from digit_keras.engine.workers.task import KERAS_TURN, Data
from digit_keras.errors import TrainingError
from digit_keras.network import models, structure
from digit_keras.network.assembly import Pretrained, members_of
from digit_keras.network.backend import Device, find_device
from digit_keras.records.checkpoint import Checkpoint
from digit_keras.records.claim import staged_results
from digit_keras.records.run_folder import Record, RunFolder


def check_with_keras(plan: Plan) -> Record:
    """Make the checks that need Keras, and return what they add to the plan's intent."""
    device = _own_device(plan.config)
    if isinstance(plan.config.arch, str):
        return {}
    with device.scope():
        network = structure.build(plan.config.arch, len(plan.dataset.classes))
    structure.check_own(network)
    return {"arch_fingerprint": structure.fingerprint(network)}


def carry_out(
    claimed: list[tuple[Plan, Record, RunFolder]],
    workers: int | Pool,
    on_end: Callable[[RunFolder, TrainingError | None], None],
) -> None:
    """Train runs of the same data from wherever they left off, and write all but their reports.

    A run that diverges fails alone. Any other error stops them all.
    """
    runs = [_Making(*run) for run in claimed]
    unfinished = []
    try:
        for run in runs:
            unfinished.append(run)
            run.begin()
        with closing(train_all([run.jobs for run in runs], _data(runs[0].plan), workers)) as ends:
            for number, divergence in ends:
                run = runs[number]
                divergence = divergence or run.finish()
                if divergence:
                    run.record_stop(divergence)
                unfinished.remove(run)
                on_end(run.folder, divergence)
    except BaseException as error:
        for run in unfinished:
            run.record_stop(error)
        raise


class _Making:
    """One run, from its first record to its last."""

    def __init__(self, plan: Plan, intent: Record, folder: RunFolder) -> None:
        self.plan, self.folder = plan, folder
        self._record = intent | {
            "config": intent["config"] | {"run_name": folder.name},
            "environment": environment.describe(),
        }
        self._device = _own_device(plan.config)
        with self._device.scope():
            self.jobs = _jobs(plan, folder)

    def begin(self) -> None:
        self.folder.write_record(self._record)
        self.folder.checkpoints_path.mkdir(exist_ok=True)
        starts = [Checkpoint.load(job.checkpoint_path) for job in self.jobs]
        if not isinstance(self.plan.config.workers, int):  # those workers see no checkpoints
            starts = [start if start.finished else Checkpoint() for start in starts]
        self._resumed_from_step = sum(start.step for start in starts)
        self._seconds_before = [start.seconds for start in starts]

    def finish(self) -> TrainingError | None:
        """Evaluate the trained members and write the results, unless their outputs are NaN."""
        began = time.perf_counter()
        trained = [Checkpoint.load(job.checkpoint_path) for job in self.jobs]
        try:
            with KERAS_TURN, self._device.scope(), staged_results(self.folder) as stage:
                networks = list(map(trained_network, self.jobs, trained))
                results = evaluate(self.plan, networks, stage) | {
                    "parameters": networks[0].count_params(),
                    "layers": structure.describe(networks[0]),
                }
                stage.write_table("history", _history(trained))
                stage.write_record(self._done(trained, time.perf_counter() - began) | results)
        except TrainingError as error:
            return error
        return None

    def record_stop(self, error: BaseException) -> None:
        failure = {"status": "failed", "error": str(error)}
        status = failure if isinstance(error, Exception) else {"status": "interrupted"}
        with suppress(OSError):  # on a full disk, the first error is the one to show
            if not self.folder.is_done:
                self.folder.submission_path.unlink(missing_ok=True)
                self.folder.write_record(self._record | status)

    def _done(self, trained: list[Checkpoint], evaluate_seconds: float) -> Record:
        seconds = _train_seconds(trained, self._seconds_before)
        used = {
            fact: ", ".join(sorted({member.device[fact] for member in trained}))
            for fact in ("backend", "device", "precision")
        }
        kind, *others = {member.device["kind"] for member in trained}
        return self._record | {
            "status": "done",
            "config": self._record["config"] | {"device": "auto" if others else kind},
            "environment": self._record["environment"] | used,
            "members": list(map(_member_record, self.jobs, trained)),
            "images_per_second": round(sum(member.images for member in trained) / seconds),
            "resumed_from_step": self._resumed_from_step,
            "seconds": {"load": self.plan.seconds, "train": seconds, "evaluate": evaluate_seconds},
        }


def _own_device(config: Config) -> Device:
    """This process needs no GPU of its own to drive a cluster's."""
    elsewhere = config.device == "gpu" and not isinstance(config.workers, int)
    return find_device("auto" if elsewhere else config.device)


def _architectures(plan: Plan) -> list[models.Architecture]:
    """What the members start from, in turn."""
    if plan.parent:
        return [Pretrained.of(member) for member in members_of(load_model(plan.parent.model_path))]
    arch = plan.config.arch
    return [models.BY_NAME[arch] if isinstance(arch, str) else arch]


def _jobs(plan: Plan, folder: RunFolder) -> list[Job]:
    config, architectures = plan.config, _architectures(plan)
    slots = product(enumerate(plan.split.parts), range(config.members))
    return [
        Job(
            arch=architectures[member % len(architectures)],
            classes=len(plan.dataset.classes),
            recipe=plan.recipe,
            seed=_member_seed(config, member),
            fold=fold if config.folds else None,
            train_rows=train_rows,
            validation_rows=validation_rows,
            balance=config.balance,
            device=config.device,
            checkpoint_path=folder.checkpoints_path.resolve() / f"member-{member}.npz",
        )
        for member, ((fold, (train_rows, validation_rows)), _) in enumerate(slots)
    ]


def _member_seed(config: Config, member: int) -> int:
    """Not seed + member, or the ensembles of neighbouring seeds would share members."""
    return int(np.random.SeedSequence([config.seed, member]).generate_state(1)[0] >> 1)


def _data(plan: Plan) -> Data:
    pool = plan.split.pool
    return pool.pixels, pd.Index(plan.dataset.classes).get_indexer(pool.labels)


def _train_seconds(trained: list[Checkpoint], before: list[float]) -> float:
    """The busiest worker's time, plus all that came before a stop. Waiting is not counted."""
    by_worker: dict[str, float] = defaultdict(float)
    for member, earlier in zip(trained, before, strict=True):
        by_worker[str(member.worker)] += member.seconds - earlier
    return sum(before) + max(by_worker.values())


def _history(trained: list[Checkpoint]) -> pd.DataFrame:
    return pd.DataFrame(
        {"member": member} | point for member, own in enumerate(trained) for point in own.history
    )


def _member_record(job: Job, trained: Checkpoint) -> Record:
    return {
        "seed": job.seed,
        "fold": job.fold,
        "seconds": trained.seconds,
        "kept_epoch": trained.kept_epoch,
        "worker": trained.worker,
    }
