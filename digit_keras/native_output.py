"""Hiding the routine lines that TensorFlow's C++ writes to standard error, and no others."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_ROUTINE = "|".join(
    [
        r"^I\d{4} |^\S+ \S+: I |^INFO: ",
        r"^WARNING: All log messages before absl::InitializeLog",
        # TensorFlow 2.19 registers its own plug-ins twice.
        r"Unable to register cu\w+ factory|computation placer already registered",
        r"failed call to cuInit.*(NO_DEVICE|UNKNOWN ERROR \(303\))",
        r"^=== Source Location Trace|cuda_status\.cc:\d+$|^$",
        # LiteRT's converter, on every model.
        r"tf_tfl_flatbuffer_helpers.* Ignored |^fully_quantize: ",
    ]
)
_FILTER = """\
import os, re, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
for line in sys.stdin.buffer:
    if not re.search(sys.argv[1].encode(), line):
        os.write(2, line)
"""


@contextmanager
def routine_lines_hidden() -> Iterator[None]:
    """The filter is a process of its own, so it passes on the last words of one that aborts."""
    command = [sys.executable, "-I", "-S", "-c", _FILTER, _ROUTINE]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
    assert process.stdin
    saved = os.dup(2)
    try:
        with process.stdin as pipe:
            os.dup2(pipe.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        with suppress(subprocess.TimeoutExpired):  # a child that began meanwhile keeps it open
            process.wait(2)
