"""The workers of a Dask cluster. They share no disk with us, so everything travels by message."""

import time
import uuid
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, Self

import distributed

from digit_keras.engine.workers.task import Data, Tell, train_packed
from digit_keras.errors import SettingError
from digit_keras.records.checkpoint import Checkpoint

_CONNECT_SECONDS, _FIRST_WORKER_SECONDS = 5, 20
_SECONDS_BETWEEN_NEWS = 0.5


class Cluster:
    def __init__(self, address: str) -> None:
        self._address = address
        self._name = f"digit-keras-{uuid.uuid4().hex}"
        self._tells: list[Tell] = []

    def __enter__(self) -> Self:
        try:
            client = distributed.Client(
                self._address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise SettingError(
                f"No Dask scheduler answers at {self._address} ({error}). Start one with "
                "`dask scheduler`, and set workers to the address that it prints."
            ) from None
        with ExitStack() as on_error:
            self._client = on_error.enter_context(client)
            self._wait_for_a_worker()
            client.subscribe_topic(self._name, self._pass_on)
            on_error.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        if self._tells and self._client.status == "running":
            # The scheduler may have gone, or a worker may never have taken the data.
            with suppress(OSError, KeyError, ValueError):
                self._client.unregister_worker_plugin(self._name)
        self._client.close()

    def start(self, parcel: bytes, data: Data, tell: Tell) -> Future[Checkpoint]:
        self._tells.append(tell)
        if len(self._tells) == 1:
            self._hand_out(data)
        number = len(self._tells) - 1
        remote = self._client.submit(
            _train, parcel, self._name, number, pure=False, priority=-number
        )
        local: Future[Checkpoint] = Future()
        local.add_done_callback(
            lambda _: remote.release()
        )  # or Dask retrains it if its worker dies
        remote.add_done_callback(partial(_fetch, local))
        return local

    def _wait_for_a_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except TimeoutError:
            raise SettingError(
                f"The Dask scheduler at {self._address} has no workers. Start some with "
                f"`dask worker {self._address} --nthreads 1`."
            ) from None

    def _hand_out(self, data: Data) -> None:
        try:
            self._client.register_plugin(_Holder(data), name=self._name)
        except Exception as error:  # Dask keeps only the text of a worker's ImportError
            raise SettingError(
                f"A worker of {self._address} cannot take the jobs ({error}). Install the same "
                "digit_keras for the scheduler and for every worker."
            ) from None

    def _pass_on(self, event: tuple[float, Any]) -> None:
        _, (number, *news) = event
        self._tells[number](*news)


def _fetch(local: Future[Checkpoint], remote: distributed.Future) -> None:
    if not local.set_running_or_notify_cancel():
        return
    try:
        local.set_result(remote.result())
    except (distributed.KilledWorker, CancelledError) as error:
        local.set_exception(BrokenExecutor(f"the cluster lost a job ({error})"))
    except Exception as error:
        local.set_exception(error)


class _Holder(distributed.WorkerPlugin):
    """Dask sends a plugin to each worker once, and to any that joins or restarts later."""

    def __init__(self, data: Data) -> None:
        self.data = data


def _train(parcel: bytes, name: str, number: int) -> Checkpoint:
    worker, due = distributed.get_worker(), 0.0

    def tell(share: float, loss: float | None) -> None:
        nonlocal due
        if name not in worker.plugins:
            raise CancelledError("The run has stopped.")  # Dask cannot stop a running job itself
        if time.monotonic() >= due:
            worker.log_event(name, [number, share, loss])
            due = time.monotonic() + _SECONDS_BETWEEN_NEWS

    holder = worker.plugins[name]
    assert isinstance(holder, _Holder)
    return train_packed(parcel, holder.data, tell)
