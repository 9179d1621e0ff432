"""From the `workers` setting to something that takes jobs."""

from collections.abc import Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Protocol

from digit_keras.engine.workers.task import Data, Tell, train_packed
from digit_keras.errors import SettingError
from digit_keras.records.checkpoint import Checkpoint


class Pool(Protocol):
    def start(self, parcel: bytes, data: Data, tell: Tell) -> Future[Checkpoint]:
        """Queue a packed job. All of a pool's jobs have the same data."""


class _OwnExecutor:
    """The user's executor, which stays open. All that it offers is `submit`."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def start(self, parcel: bytes, data: Data, tell: Tell) -> Future[Checkpoint]:
        return self._executor.submit(train_packed, parcel, data)


@contextmanager
def connect(workers: int | str | Executor) -> Iterator[int | Pool]:
    """The pool that `workers` names. A number stays one, until the jobs have been counted."""
    if isinstance(workers, int):
        yield workers
    elif isinstance(workers, Executor):
        yield _OwnExecutor(workers)
    elif find_spec("distributed"):
        from digit_keras.engine.workers.cluster import Cluster

        with Cluster(workers) as cluster:
            yield cluster
    else:
        raise SettingError(
            f"workers={workers!r} needs Dask. Install digit_keras's `cluster` extra, "
            "or `pip install distributed`."
        )
