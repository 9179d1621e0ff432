"""One line in a notebook's cell that says what the package is busy with."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def notebook_shell() -> Any:
    """IPython's shell if this is a notebook's kernel; else None."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


class StatusLine:
    """Text that changes in place, so that the notebook stores only the last."""

    def __init__(self) -> None:
        from IPython.display import display

        self.cell = notebook_shell().execution_count
        self._handle = display({"text/plain": ""}, raw=True, display_id=True)

    def show(self, text: str) -> None:
        self._handle.update({"text/plain": text}, raw=True)


_line: StatusLine | None = None
_doing = [""]
_stops: dict[int, KeyboardInterrupt] = {}


def take_line() -> StatusLine:
    """The cell's status line, for text that is to stay. A later status gets a new one."""
    global _line
    line, _line = _current_line(), None
    return line


def _current_line() -> StatusLine:
    global _line
    if _line is None or _line.cell != notebook_shell().execution_count:
        _line = StatusLine()
    return _line


@contextmanager
def status(text: str) -> Iterator[None]:
    """In a notebook, show `text` until the block ends."""
    if not notebook_shell():
        yield
        return
    depth = len(_doing)
    try:
        _doing.append(f"{text}…")
        _current_line().show(_doing[-1])
        yield
        if stop := _stops.get(depth):
            raise stop
    finally:
        _stops.pop(depth, None)
        del _doing[depth:]
        if _line:
            _line.show(_doing[-1])


def insist_on(stop: KeyboardInterrupt) -> None:
    """If a library swallows `stop`, it is raised again as the current status ends."""
    _stops[len(_doing) - 1] = stop
