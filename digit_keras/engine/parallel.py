"""Getting a list of jobs trained."""

from concurrent.futures import Executor
from contextlib import closing
from functools import partial

from digit_keras.engine.progress import ProgressBar
from digit_keras.engine.training import Examples, Job, train_member
from digit_keras.records.checkpoint import Checkpoint


def train_all(
    jobs: list[Job], examples: Examples, starts: list[Checkpoint], workers: int | str | Executor
) -> list[Checkpoint]:
    """Finish each job. One that is finished is saved at once, and never trained again."""
    results = []
    with closing(ProgressBar([start.share_done for start in starts])) as bar:
        for member, job in enumerate(jobs):
            results.append(train_member(job, examples, partial(bar.show, member)))
            if job.checkpoint_path:
                results[-1].save(job.checkpoint_path)
    return results
