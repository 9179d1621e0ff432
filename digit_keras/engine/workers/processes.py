"""Worker processes on this machine, each with its own GPU or its share of the cores.

They are loky's: unlike the standard library's, they never run the user's script again.
"""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Self

from joblib.externals import loky

from digit_keras.engine.workers.task import Data, Tell, train_packed
from digit_keras.environment import cores
from digit_keras.records.checkpoint import Checkpoint

_THREAD_LIMITS = (
    *("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "PJRT_NPROC"),
    *("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"),
)


def environments(count: int, gpus: int) -> list[dict[str, str]]:
    """For each of `count` processes, the variables that give it its threads and its GPU."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    cards = visible.split(",") if visible else [str(card) for card in range(gpus)]
    return [
        dict.fromkeys(_THREAD_LIMITS, str(max(1, len(range(number, cores(), count)))))
        | ({"CUDA_VISIBLE_DEVICES": cards[number % gpus]} if gpus else {})
        for number in range(count)
    ]


class Processes:
    """A thread waits on each process, and gives it the next job when it is idle."""

    def __init__(self, count: int, gpus: int) -> None:
        self._all = [_Process(environment) for environment in environments(count, gpus)]
        self._idle: SimpleQueue[_Process] = SimpleQueue()
        for process in self._all:
            self._idle.put(process)
        self._threads = ThreadPoolExecutor(count)

    def start(self, parcel: bytes, data: Data, tell: Tell) -> Future[Checkpoint]:
        return self._threads.submit(self._train, parcel, data, tell)

    def _train(self, parcel: bytes, data: Data, tell: Tell) -> Checkpoint:
        process = self._idle.get()
        try:
            with suppress(loky.BrokenProcessPool):  # a second process goes on from the checkpoint
                return process.train(parcel, data, tell)
            return process.train(parcel, data, tell)
        finally:
            self._idle.put(process)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in self._all:
            process.close()
        self._threads.shutdown()


class _Process:
    """One worker, started when it is first needed and again if it has died."""

    def __init__(self, environment: dict[str, str]) -> None:
        self._environment = environment
        self._line, self._far_end = multiprocessing.Pipe()
        self._executor: loky.ProcessPoolExecutor | None = None
        self._changing = threading.Lock()

    def train(self, parcel: bytes, data: Data, tell: Tell) -> Checkpoint:
        try:
            future = self._submit(parcel, data)
            while not future.done() or self._line.poll():
                if self._line.poll(0.05):
                    tell(*self._line.recv())
            return future.result()
        except loky.BrokenProcessPool:
            self._executor = None
            raise

    def _submit(self, parcel: bytes, data: Data) -> Future[Checkpoint]:
        with self._changing:
            if self._line.closed:
                raise RuntimeError("The workers have been stopped.")
            self._executor = self._executor or loky.ProcessPoolExecutor(
                1, env=self._environment, initializer=_settle, initargs=(self._far_end,)
            )
            # Not in initargs: loky would wait for ever to send that much to a worker that has died.
            return self._executor.submit(_train_and_tell, parcel, data)

    def close(self) -> None:
        with self._changing:
            if executor := self._executor:
                executor.shutdown(kill_workers=True)
            self._line.close()
            self._far_end.close()


# The rest runs in the worker.

_line_to_parent: Connection


def _settle(line: Connection) -> None:
    global _line_to_parent
    _line_to_parent = line
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    threading.Thread(target=_exit_with_parent, args=(line,), daemon=True).start()


def _exit_with_parent(line: Connection) -> None:
    """An orphan would go on writing checkpoints into a folder that is no longer locked."""
    with suppress(EOFError, OSError):
        line.recv()  # the parent sends nothing, so this ends only when the parent does
    os._exit(1)


def _train_and_tell(parcel: bytes, data: Data) -> Checkpoint:
    return train_packed(parcel, data, lambda *news: _line_to_parent.send(news))
