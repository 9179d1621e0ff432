"""From a plan to a finished run folder: make the jobs, train them, evaluate, record."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import product

import keras
import numpy as np
import pandas as pd

from digit_keras import environment
from digit_keras.config import Config
from digit_keras.engine.evaluation import evaluate
from digit_keras.engine.inference import load_model
from digit_keras.engine.parallel import train_all
from digit_keras.engine.plan import Plan
from digit_keras.engine.training import Examples, Job, trained_network
from digit_keras.errors import RunError
from digit_keras.network import models, structure
from digit_keras.network.assembly import Pretrained, members_of
from digit_keras.network.backend import find_device
from digit_keras.records.checkpoint import Checkpoint
from digit_keras.records.run_folder import Record, RunFolder


def check_with_keras(plan: Plan) -> Record:
    """Make the checks that need Keras, and return what they add to the plan's intent."""
    find_device(plan.config.device)
    if isinstance(plan.config.arch, str):
        return {}
    network = structure.build(plan.config.arch, len(plan.dataset.classes))
    structure.check_own(network)
    return {"arch_fingerprint": structure.fingerprint(network)}


def carry_out(plan: Plan, intent: Record, folder: RunFolder) -> None:
    """Train from wherever the folder's checkpoints left off, and write all but the report."""
    device = find_device(plan.config.device)
    record = intent | {
        "config": intent["config"] | {"run_name": folder.name, "device": device.kind},
        "environment": environment.describe()
        | {
            "backend": keras.backend.backend(),
            "device": device.name,
            "precision": device.fastest_precision if plan.recipe.low_precision else "float32",
        },
    }
    with _recording_failure(folder, record):
        folder.write_record(record)
        folder.checkpoints_path.mkdir(exist_ok=True)
        jobs, examples = _jobs(plan, folder), _examples(plan)
        starts = [Checkpoint.load(job.checkpoint_path) for job in jobs]

        began = time.perf_counter()
        trained = train_all(jobs, examples, starts, plan.config.workers)
        ended = time.perf_counter()
        train_seconds = ended - began + sum(start.seconds for start in starts)

        with device.scope():
            networks = list(map(trained_network, jobs, trained))
            results = evaluate(plan, networks, folder)
        folder.write_table("history", _history(trained))
        folder.write_record(
            record
            | results
            | {
                "status": "done",
                "parameters": networks[0].count_params(),
                "layers": structure.describe(networks[0]),
                "members": list(map(_member_record, jobs, trained)),
                "images_per_second": round(sum(m.images for m in trained) / train_seconds),
                "resumed_from_step": sum(start.step for start in starts),
                "seconds": {
                    "load": plan.seconds,
                    "train": train_seconds,
                    "evaluate": time.perf_counter() - ended,
                },
            }
        )
    shutil.rmtree(folder.checkpoints_path)


@contextmanager
def _recording_failure(folder: RunFolder, record: Record) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        failure = {"status": "failed", "error": str(error)}
        with suppress(OSError):  # on a full disk, the first error is the one to show
            folder.write_record(
                record | (failure if isinstance(error, Exception) else {"status": "interrupted"})
            )
        if isinstance(error, OSError):
            raise RunError(
                f"The run stopped: {error}. Mend that, then train again with the same settings "
                f"and run_name={folder.name!r} to go on from the last checkpoint."
            ) from error
        raise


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


def _examples(plan: Plan) -> Examples:
    pool = plan.split.pool
    return Examples(pool.pixels, pd.Index(plan.dataset.classes).get_indexer(pool.labels))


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
