"""A Dask cluster as an `Executor`. Its workers share no disk with us.

Unlike Dask's own executor, it sends the pictures to each worker once, and reports progress.
"""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import distributed

from digit_keras.engine.jobs import Pool
from digit_keras.errors import SettingError
from digit_keras.messages import print_notes
from digit_keras.records.checkpoint import Checkpoint

_CONNECT_SECONDS, _FIRST_WORKER_SECONDS = 5, 20
_SECONDS_BETWEEN_EVENTS = 0.5
_LEAST_MEMORY = 1.5e9
_MORE_MEMORY = "Start the workers with --memory-limit 0, or fewer of them on each machine"


class _JobFuture(Future[Checkpoint]):
    progress: tuple[float, float | None] = 0, None


class ClusterExecutor(Executor):
    def __init__(self, address: str) -> None:
        self._address = address
        self._name = f"digit-keras-{uuid.uuid4().hex}"
        self._futures: list[_JobFuture] = []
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
            self._refuse_small_workers()
            client.subscribe_topic(self._name, self._note_progress)
            on_error.pop_all()
        self._closed = threading.Event()
        threading.Thread(target=self._watch_workers, daemon=True).start()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closed.set()
        if self._futures and self._client.status == "running":
            # The scheduler may have gone, or a worker may never have taken the data.
            with suppress(OSError, KeyError, ValueError):
                self._client.unregister_worker_plugin(self._name)
        self._client.close()

    def submit(self, fit: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        """Queue `fit(job, pool, on_progress)`, given a job and the pool that all the jobs share."""
        (job, pool), number = args, len(self._futures)
        self._futures.append(local := _JobFuture())
        if number == 0:
            self._send(pool)
        remote = self._client.submit(
            _on_worker, fit, job, self._name, number, pure=False, priority=-number
        )
        local.add_done_callback(lambda _: remote.release())  # or Dask may train it again
        remote.add_done_callback(partial(_fetch, local))
        return local

    def _wait_for_a_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except TimeoutError:
            raise SettingError(
                f"The Dask scheduler at {self._address} has no workers. Start some with "
                f"`dask worker {self._address} --nthreads 1 --memory-limit 0`."
            ) from None

    def _refuse_small_workers(self) -> None:
        """Dask's default gives a worker of one thread only a core's share of the memory."""
        with self._needing_our_package():
            workers = self._client.run_on_scheduler(_workers)
        for address, (_, limit) in workers.items():
            if limit and limit < _LEAST_MEMORY:
                raise SettingError(
                    f"The Dask worker at {address} may use only {limit / 1e9:.1f} GB, so Dask "
                    f"would kill it as it trains. {_MORE_MEMORY}."
                )

    def _watch_workers(self) -> None:
        """Dask starts a lost job again, or waits, without a word."""
        known: dict[str, str] = {}
        with suppress(OSError, RuntimeError, CancelledError):  # the jobs report a lost scheduler
            while not self._closed.is_set():
                workers = self._client.run_on_scheduler(_workers)
                now = {address: state for address, (state, _) in workers.items()}
                print_notes(_news(known, now))
                known = now
                self._closed.wait(1)

    def _send(self, pool: Pool) -> None:
        with self._needing_our_package():
            self._client.register_plugin(_Holder(pool), name=self._name)

    @contextmanager
    def _needing_our_package(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask keeps only the text of a worker's ImportError
            raise SettingError(
                f"The cluster at {self._address} cannot take the jobs ({error}). Install the same "
                "digit_keras for the scheduler and for every worker."
            ) from None

    def _note_progress(self, event: tuple[float, Any]) -> None:
        _, (number, share, loss) = event
        self._futures[number].progress = share, loss


def _workers(dask_scheduler: distributed.Scheduler) -> dict[str, tuple[str, int]]:
    """Each worker's state and memory limit. Dask passes the scheduler by this argument's name."""
    return {at: (w.status.name, w.memory_limit) for at, w in dask_scheduler.workers.items()}


def _news(before: dict[str, str], now: dict[str, str]) -> Iterator[str]:
    for address in sorted(before.keys() - now.keys()):
        waiting = "" if now else " None is left, so the run waits for a new one."
        yield f"The Dask worker at {address} died or left. Any job of its starts again.{waiting}"
    for address, state in now.items():
        if state == "paused" != before.get(address):
            yield f"The Dask worker at {address} is short of memory, and paused. {_MORE_MEMORY}."


def _fetch(local: Future[Checkpoint], remote: distributed.Future) -> None:
    if not local.set_running_or_notify_cancel():
        return
    try:
        local.set_result(remote.result())
    except distributed.KilledWorker:
        cause = "the workers keep dying, most likely for want of memory; their terminals say why"
        local.set_exception(BrokenExecutor(f"{cause}. {_MORE_MEMORY}"))
    except CancelledError as error:
        local.set_exception(BrokenExecutor(f"the cluster lost a job ({error})"))
    except Exception as error:
        local.set_exception(error)


class _Holder(distributed.WorkerPlugin):
    """Dask sends a plugin to each worker once, and to any that joins or restarts later."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool


def _on_worker(fit: Callable[..., Checkpoint], job: bytes, name: str, number: int) -> Checkpoint:
    worker, due = distributed.get_worker(), 0.0

    def on_progress(share: float, loss: float | None) -> None:
        nonlocal due
        if name not in worker.plugins:
            raise CancelledError("The run has stopped.")  # Dask cannot stop a running job itself
        if time.monotonic() >= due:
            worker.log_event(name, [number, share, loss])
            due = time.monotonic() + _SECONDS_BETWEEN_EVENTS

    holder = worker.plugins[name]
    assert isinstance(holder, _Holder)
    return fit(job, holder.pool, on_progress)
