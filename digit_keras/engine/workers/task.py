"""What a worker does with a job, wherever it runs."""

import gc
import itertools
import multiprocessing
import pickle
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import cloudpickle
import numpy as np

from digit_keras.environment import load_keras
from digit_keras.errors import SettingError
from digit_keras.records.checkpoint import Checkpoint

if TYPE_CHECKING:
    from digit_keras.engine.training import Job

Data = tuple[np.ndarray, np.ndarray]
"""The pixels and labels that all the jobs draw on."""
Tell = Callable[[float, float | None], None]
"""Takes the share of a job that is done, and its latest loss."""

KERAS_TURN = threading.Lock()
"""Keras's seed is global, so the threads of one process take turns to build and train networks."""

_earlier_jobs = itertools.count()


def train(job: "Job", data: Data, tell: Tell) -> Checkpoint:
    """Train the job in this process, and note on what."""
    from digit_keras.engine.training import Examples, train_member
    from digit_keras.network.backend import find_device

    with KERAS_TURN:
        if next(_earlier_jobs):
            gc.collect()  # compiled functions hold an earlier job's pictures in reference cycles
        trained = train_member(job, Examples(*data), lambda now: tell(now.share_done, now.loss))
    return replace(trained, device=find_device(job.device).describe(job.recipe))


def pack(job: "Job") -> bytes:
    """The job as bytes, `arch` and all, which a worker can take before it has loaded Keras."""
    try:
        return cloudpickle.dumps(job)
    except (pickle.PicklingError, TypeError) as error:
        raise SettingError(
            f"arch cannot be sent to a worker ({error}). Have it use only Keras and plain values "
            "from outside itself, or set workers=1."
        ) from error


def train_packed(parcel: bytes, data: Data, tell: Tell = lambda share, loss: None) -> Checkpoint:
    if multiprocessing.parent_process() and multiprocessing.get_start_method() == "fork":
        # A ProcessPoolExecutor forks by default, and Keras's backends hang in a forked process.
        from joblib.externals import loky

        with loky.ProcessPoolExecutor(1) as fresh:
            return fresh.submit(train_packed, parcel, data).result()
    with KERAS_TURN:
        load_keras()
        job = cloudpickle.loads(parcel)
    return train(job, data, tell)
