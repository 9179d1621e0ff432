"""A progress bar with the time left, for a terminal or a notebook."""

import sys
from collections.abc import Hashable, Mapping
from typing import Any

from tqdm import tqdm

from digit_keras.status import notebook_shell, take_line

_FORMAT = "Training {percentage:3.0f}%|{bar:30}| {elapsed}, {remaining} left{postfix}"


class _NotebookLine:
    """Takes tqdm's writes."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self._line = take_line()

    def write(self, text: str) -> None:
        if text := text.strip():
            self._line.show(text)


class ProgressBar:
    """One bar for all the jobs of a run or a sweep."""

    def __init__(self, done: Mapping[Any, float]) -> None:
        """`done` is the share of each job that is already behind it."""
        self._done = dict(done)
        file: Any = _NotebookLine() if notebook_shell() else sys.stderr
        self._bar = tqdm(
            total=len(done),
            initial=sum(done.values()),
            file=file,
            bar_format=_FORMAT,
            miniters=0,
            mininterval=0.25 if notebook_shell() or sys.stderr.isatty() else 10,  # spare a log
        )

    def update(self, job: Hashable, share: float, loss: float | None = None) -> None:
        """News that comes late does not move the bar back."""
        self._done[job] = max(self._done[job], share)
        if loss is not None and share < 1:
            self._bar.set_postfix_str(f"loss {loss:#.3g}", refresh=False)
        self._bar.update(min(sum(self._done.values()), len(self._done)) - self._bar.n)

    def close(self) -> None:
        self._bar.close()
