"""A progress bar with the time left, for a terminal or a notebook."""

import sys
from typing import Any

from tqdm import tqdm

from digit_keras.environment import in_notebook
from digit_keras.records.checkpoint import Checkpoint

_FORMAT = "Training {percentage:3.0f}%|{bar:30}| {elapsed}, {remaining} left{postfix}"


class _NotebookLine:
    """Takes tqdm's writes and shows them in place, so the notebook stores only the last."""

    encoding = "utf-8"

    def __init__(self) -> None:
        from IPython.display import display

        self._handle = display({"text/plain": ""}, raw=True, display_id=True)

    def write(self, text: str) -> None:
        if line := text.strip():
            self._handle.update({"text/plain": line}, raw=True)


class ProgressBar:
    """One bar for all of a run's members."""

    def __init__(self, done: list[float]) -> None:
        """`done` is the share of each member's training that is already behind it."""
        self._done = done
        file: Any = _NotebookLine() if in_notebook() else sys.stderr
        self._bar = tqdm(
            total=len(done),
            initial=sum(done),
            file=file,
            bar_format=_FORMAT,
            miniters=0,
            mininterval=0.25 if in_notebook() or sys.stderr.isatty() else 10,  # spare a log file
        )

    def show(self, member: int, progress: Checkpoint) -> None:
        self._done[member] = progress.share_done
        if progress.history:
            self._bar.set_postfix_str(f"loss {progress.history[-1]['loss']:.3f}", refresh=False)
        self._bar.update(min(sum(self._done), len(self._done)) - self._bar.n)

    def close(self) -> None:
        self._bar.close()
