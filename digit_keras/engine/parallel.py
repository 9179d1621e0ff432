"""Getting the jobs of one run, or of many, trained and saved."""

from collections import deque
from collections.abc import Collection, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

from digit_keras.engine.progress import ProgressBar
from digit_keras.engine.training import Job
from digit_keras.engine.workers import task
from digit_keras.engine.workers.pools import Pool
from digit_keras.errors import TrainingError
from digit_keras.network.backend import backend
from digit_keras.records.checkpoint import Checkpoint

Outcomes = Iterator[tuple[Job, Checkpoint | TrainingError]]


def train_all(
    runs: list[list[Job]], data: task.Data, workers: int | Pool
) -> Generator[tuple[int, TrainingError | None], None, None]:
    """Train each run's jobs, and yield the run's number once all are saved or one has diverged.

    A finished job is saved at its `checkpoint_path` at once, and never trained again.
    """
    done = {job: Checkpoint.load(job.checkpoint_path).share_done for jobs in runs for job in jobs}
    todo = {job: number for number, jobs in enumerate(runs) for job in jobs if done[job] < 1}
    ended: deque[tuple[int, TrainingError | None]] = deque(
        (number, None) for number in range(len(runs)) if number not in todo.values()
    )
    with closing(ProgressBar(done)) as bar, ExitStack() as stack:
        crew = _hire(workers, todo, data, bar, stack)
        while todo:
            for job, outcome in crew.collect(todo, patient=not ended):
                number = todo.pop(job)
                bar.note(job, 1)
                if isinstance(outcome, TrainingError):
                    for sibling in runs[number]:
                        todo.pop(sibling, None)
                        bar.note(sibling, 1)
                    ended.append((number, outcome))
                    break
                assert job.checkpoint_path
                outcome.save(job.checkpoint_path)
                if todo.keys().isdisjoint(runs[number]):
                    ended.append((number, None))
            bar.draw()
            if ended and todo:
                yield ended.popleft()
    yield from ended


class _Here:
    """Trains the jobs one by one in this process."""

    def __init__(self, data: task.Data, bar: ProgressBar) -> None:
        self._data, self._bar = data, bar

    def collect(self, todo: Collection[Job], *, patient: bool) -> Outcomes:
        if patient:
            job = next(iter(todo))
            yield job, self._train(job)

    def _train(self, job: Job) -> Checkpoint | TrainingError:
        def tell(share: float, loss: float | None) -> None:
            self._bar.note(job, share, loss)
            self._bar.draw()

        try:
            return task.train(job, self._data, tell)
        except TrainingError as error:
            return error


class _Away:
    """Gives all the jobs to a pool, and takes back those that it has finished."""

    def __init__(
        self, pool: Pool, jobs: dict[Job, bytes], data: task.Data, bar: ProgressBar
    ) -> None:
        self._futures = {
            job: pool.start(parcel, data, partial(bar.note, job)) for job, parcel in jobs.items()
        }

    def collect(self, todo: Collection[Job], *, patient: bool) -> Outcomes:
        self.cancel(keep=todo)
        wait(self._futures.values(), 0.2 if patient else 0, FIRST_COMPLETED)
        ready = [job for job, future in self._futures.items() if future.done()]
        # What was trained is handed over before any error is raised.
        for job in sorted(ready, key=lambda job: self._futures[job].exception() is not None):
            future = self._futures.pop(job)
            error = future.exception()
            yield job, error if isinstance(error, TrainingError) else future.result()

    def cancel(self, keep: Collection[Job] = ()) -> None:
        for job in self._futures.keys() - keep:
            self._futures.pop(job).cancel()


def _hire(
    workers: int | Pool, jobs: Collection[Job], data: task.Data, bar: ProgressBar, stack: ExitStack
) -> _Here | _Away:
    if not isinstance(workers, int):
        # These workers may be on other machines, so they keep no checkpoints.
        pool, parcels = workers, {j: task.pack(replace(j, checkpoint_path=None)) for j in jobs}
    elif (count := min(workers, len(jobs))) > 1:
        from digit_keras.engine.workers.processes import Processes

        gpus = len(backend.gpus()) if any(job.device != "cpu" for job in jobs) else 0
        parcels = {job: task.pack(job) for job in jobs}
        pool = stack.enter_context(Processes(count, gpus))
    else:
        return _Here(data, bar)
    crew = _Away(pool, parcels, data, bar)
    stack.callback(crew.cancel)
    return crew
