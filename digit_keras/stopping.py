"""Making a notebook's Stop button safe.

A library that is interrupted while it is imported stays half loaded, and fails until the kernel
restarts. So Stop waits for the import to end. The same goes for TensorFlow tracing a function.
"""

import _thread
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from traceback import walk_stack
from types import FrameType
from typing import Any

from digit_keras.status import insist_on, notebook_shell

_UNINTERRUPTIBLE = {"_find_and_load", "func_graph_from_py_func"}
_WITH_DEEP_STACKS = {"digit_keras", "keras"}
_PATIENCE_SECONDS = 30
"""An import may be the user's own long job. After so long, a second Stop is obeyed at once."""


def make_stop_safe() -> None:
    """The kernel puts Python's own handler back for each cell, so ours follows it."""
    if shell := notebook_shell():
        shell.events.register("pre_run_cell", _guard_this_cell)
        sys.unraisablehook = partial(_on_unraisable, sys.unraisablehook)
        _guard_this_cell()


def _on_unraisable(usual_hook: Callable[[Any], object], event: Any) -> None:
    """Python drops an error in a destructor, so a Stop that lands in one is pressed again."""
    if event.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, _thread.interrupt_main).start()
    else:
        usual_hook(event)


def _guard_this_cell(_: object = None) -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        with suppress(ValueError):  # only the main thread gets signals
            signal.signal(signal.SIGINT, _Stop().on_signal)


class _Stop:
    def __init__(self) -> None:
        self._waiting_since: float | None = None
        self._interrupt = KeyboardInterrupt()

    def on_signal(self, _: int, frame: FrameType | None) -> None:
        frames = [each for each, _ in walk_stack(frame)]
        packages = {str(each.f_globals.get("__name__")).partition(".")[0] for each in frames}
        self._interrupt = KeyboardInterrupt()
        if packages & _WITH_DEEP_STACKS:  # IPython's hook, in place of hundreds of lines
            vars(self._interrupt)["_render_traceback_"] = lambda: ["KeyboardInterrupt: Stopped."]
        held = [each for each in frames if each.f_code.co_name in _UNINTERRUPTIBLE]
        self._waiting_since = self._waiting_since or time.monotonic()
        if not held or time.monotonic() - self._waiting_since > _PATIENCE_SECONDS:
            self._stop()
        held[-1].f_trace = self._stop_on_return
        sys.settrace(lambda *_: None)  # without one, no frame is traced

    def _stop_on_return(self, frame: FrameType, event: str, _: object) -> Any:
        if event == "return":
            self._stop()  # Python ends the tracing as this raises
        return self._stop_on_return

    def _stop(self) -> None:
        self._waiting_since = None
        insist_on(self._interrupt)
        raise self._interrupt
