"""Getting jobs trained: by a plain call, or on one `concurrent.futures.Executor`.

A worker imports this module before it knows its GPU, so Keras is imported only with a job.
"""

import gc
import itertools
import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
from joblib.externals import loky

from digit_keras.engine.jobs import Job, OnProgress, Pool
from digit_keras.engine.progress import ProgressBar
from digit_keras.environment import cores, load_keras
from digit_keras.errors import SettingError, TrainingError
from digit_keras.messages import print_notes
from digit_keras.records.checkpoint import Checkpoint

Workers = int | Executor
Outcomes = Generator[tuple[Job, Checkpoint | TrainingError], None, None]

KERAS_LOCK = threading.RLock()
"""Keras's seed is global, so the threads of one process take turns to build and train networks."""

_jobs_so_far = itertools.count()
_THREAD_LIMITS = (
    *("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "PJRT_NPROC"),
    *("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"),
)


@contextmanager
def connect(workers: int | str | Executor) -> Iterator[Workers]:
    """What the setting `workers` names. A number stays one, until the jobs have been counted."""
    if not isinstance(workers, str):
        yield workers
        return
    if not find_spec("distributed"):
        raise SettingError(
            f"workers={workers!r} needs Dask. Install digit_keras's `cluster` extra, "
            "or `pip install distributed`."
        )
    from digit_keras.engine.cluster import ClusterExecutor

    with ClusterExecutor(workers) as cluster:
        yield cluster


def fit_all(
    runs: list[list[Job]], pool: Pool, workers: Workers
) -> Generator[tuple[int, TrainingError | None], None, None]:
    """Train each run's jobs, and yield the run's number once all are saved or one has diverged.

    A finished job is saved at its `checkpoint_path` at once, and never trained again.
    """
    starts = {job: _saved(job) for jobs in runs for job in jobs}
    todo = {job: n for n, jobs in enumerate(runs) for job in jobs if not starts[job].finished}
    yield from ((number, None) for number in range(len(runs)) if number not in todo.values())
    bar = ProgressBar({job: start.progress[0] for job, start in starts.items()})
    with closing(bar), closing(_outcomes(todo, pool, workers, bar)) as outcomes:
        for job, outcome in outcomes:
            number, error = todo[job], outcome if isinstance(outcome, TrainingError) else None
            if isinstance(outcome, Checkpoint) and job.checkpoint_path:
                outcome.save(job.checkpoint_path)
            for ended in runs[number] if error else [job]:
                todo.pop(ended, None)
                bar.update(ended, 1)
            if not todo:
                bar.close()
            if number not in todo.values():
                yield number, error


def _outcomes(todo: dict[Job, int], pool: Pool, workers: Workers, bar: ProgressBar) -> Outcomes:
    """Each job's outcome, for as long as the caller leaves jobs in `todo`."""
    if isinstance(workers, Executor):
        # These workers may be on other machines, so they keep no checkpoints.
        yield from _gather(workers, todo, pool, bar, partial(replace, checkpoint_path=None))
    elif min(workers, len(todo)) > 1:
        left_at_last_break = None
        while todo:
            try:
                with _processes(min(workers, len(todo)), next(iter(todo)).device) as executor:
                    yield from _gather(executor, todo, pool, bar)
            except BrokenExecutor as error:  # new ones go on from the checkpoints, while that helps
                if len(todo) == left_at_last_break:
                    raise BrokenExecutor(
                        "the worker processes keep dying, most likely for want of memory. Each "
                        "needs a gigabyte or two, so set fewer workers"
                    ) from error
                print_notes(["A worker process died. New ones go on from the checkpoints."])
                left_at_last_break = len(todo)
    else:
        while job := next(iter(todo), None):
            try:
                yield job, fit_here(job, pool, partial(bar.update, job))
            except TrainingError as error:
                yield job, error


def _gather(
    executor: Executor,
    todo: dict[Job, int],
    pool: Pool,
    bar: ProgressBar,
    as_sent: Callable[[Job], Job] = lambda job: job,
) -> Outcomes:
    pickled = {job: _pickled(as_sent(job)) for job in todo}
    futures: dict[Job, Future[Checkpoint]] = {}
    try:
        futures.update((job, executor.submit(fit_pickled, pickled[job], pool)) for job in todo)
        while todo:
            wait(futures.values(), 0.25, FIRST_COMPLETED)
            ready = [job for job in todo if futures[job].done()]
            # What was trained is handed over before any error is raised.
            for job in sorted(ready, key=lambda job: futures[job].exception() is not None):
                if job in todo:
                    error = futures[job].exception()
                    yield job, error if isinstance(error, TrainingError) else futures[job].result()
            for job in futures.keys() - todo:
                futures.pop(job).cancel()
            for job, future in futures.items():
                bar.update(job, *getattr(future, "progress", None) or _saved(job).progress)
    finally:
        for future in futures.values():
            future.cancel()


def _saved(job: Job) -> Checkpoint:
    return Checkpoint.load(job.checkpoint_path, arrays=False)


def _pickled(job: Job) -> bytes:
    try:
        return cloudpickle.dumps(job)
    except (pickle.PicklingError, TypeError) as error:
        raise SettingError(
            f"Your model or callbacks cannot be sent to a worker ({error}). Have them use only "
            "Keras and plain values from outside themselves, or set workers=1."
        ) from error


@contextmanager
def _processes(count: int, device: str) -> Iterator[Executor]:
    """They are loky's: unlike the standard library's, they never run the user's script again."""
    from digit_keras.network.devices import gpus

    cards = loky.backend.get_context().SimpleQueue()
    for card in gpus_in_turn(count, 0 if device == "cpu" else len(gpus())):
        cards.put(card)
    lifeline, far_end = multiprocessing.Pipe()
    executor = loky.ProcessPoolExecutor(
        count,
        env=dict.fromkeys(_THREAD_LIMITS, str(max(1, cores() // count))),
        initializer=_start_worker,
        initargs=(cards, far_end),
    )
    with lifeline, far_end:
        try:
            yield executor
        finally:
            executor.shutdown(kill_workers=True)


def gpus_in_turn(workers: int, gpus: int) -> list[str | None]:
    """Each worker's CUDA_VISIBLE_DEVICES."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    cards = visible.split(",") if visible else [str(card) for card in range(gpus)]
    return [cards[number % gpus] if gpus else None for number in range(workers)]


# The rest runs in the worker.


def _start_worker(cards: Any, lifeline: Connection) -> None:
    if card := cards.get():
        os.environ["CUDA_VISIBLE_DEVICES"] = card
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    threading.Thread(target=_exit_with_parent, args=(lifeline,), daemon=True).start()


def _exit_with_parent(lifeline: Connection) -> None:
    """An orphan would go on writing checkpoints into a folder that is no longer locked."""
    with suppress(EOFError, OSError):
        lifeline.recv()  # the parent sends nothing, so this ends only when the parent does
    os._exit(1)


def fit_pickled(job: bytes, pool: Pool, on_progress: OnProgress = lambda *_: None) -> Checkpoint:
    if multiprocessing.parent_process() and multiprocessing.get_start_method() == "fork":
        # A ProcessPoolExecutor forks by default, and Keras's backends hang in a forked process.
        with loky.ProcessPoolExecutor(1) as fresh:
            return fresh.submit(fit_pickled, job, pool).result()
    with KERAS_LOCK:
        load_keras()
        return fit_here(cloudpickle.loads(job), pool, on_progress)


def fit_here(job: Job, pool: Pool, on_progress: OnProgress) -> Checkpoint:
    from digit_keras.engine.fitting import fit_member

    with KERAS_LOCK:
        if next(_jobs_so_far):
            gc.collect()  # traced functions hold an earlier job's pictures in reference cycles
        return fit_member(job, pool, on_progress)
