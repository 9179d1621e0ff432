"""The machine that a run is on, and starting Keras there."""

import importlib
import logging
import os
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from digit_keras.errors import RunError

ONEDNN_SWITCH = "TF_ENABLE_ONEDNN_OPTS"
_REPORTED = ("digit-keras", "keras", "tensorflow", "jax", "torch", "numpy", "pandas")


def kaggle_root() -> Path:
    """The folder that holds Kaggle's `input` and `working` folders."""
    return Path(os.environ.get("DIGIT_KERAS_KAGGLE_ROOT", "/kaggle"))


def in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


@contextmanager
def native_output_hidden() -> Iterator[None]:
    """Hide what C++ libraries write to standard error. Python's exceptions are unaffected."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


@contextmanager
def retracing_unreported() -> Iterator[None]:
    """TensorFlow takes each new model's first trace for a retracing, and warns of it."""

    def is_news(record: logging.LogRecord) -> bool:
        return "triggered tf.function retracing" not in record.getMessage()

    logging.getLogger("tensorflow").addFilter(is_news)
    try:
        yield
    finally:
        logging.getLogger("tensorflow").removeFilter(is_news)


def ask_for_onednn() -> None:
    """TensorFlow leaves its fast kernels off without AVX-512. It reads this as it is imported."""
    if platform.machine().lower() in ("x86_64", "amd64"):
        os.environ.setdefault(ONEDNN_SWITCH, "1")


def load_keras() -> None:
    """Import Keras without TensorFlow's start-up lines. Call before importing what uses Keras."""
    if "keras" in sys.modules:
        return
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # GPU memory grows on demand.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    with native_output_hidden():  # some lines come before TensorFlow reads its log level
        try:
            importlib.import_module("keras")
        except ModuleNotFoundError as error:
            raise RunError(
                f"This needs Keras and its backend, but {error.name} is not installed. Install "
                "digit_keras whole, or predict with an exported file."
            ) from error


def _cpu_fact(name: str) -> str:
    """A line of Linux's description of the processor; empty elsewhere."""
    with suppress(OSError):
        if found := re.search(rf"^{name}\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M):
            return found[1]
    return ""


def cpu_has_bfloat16() -> bool:
    """Whether it has those instructions, and oneDNN is allowed them."""
    if not re.search("ALL|DEFAULT|16|AMX|AVX10", os.getenv("ONEDNN_MAX_CPU_ISA", "ALL"), re.I):
        return False
    return not {"avx512_bf16", "amx_bf16"}.isdisjoint(_cpu_fact("flags").split())


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def describe() -> dict[str, Any]:
    """Versions and hardware, for a run's record."""
    versions = {"python": platform.python_version()}
    for name in _REPORTED:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return {
        "versions": versions,
        "cpu": _cpu_fact("model name") or platform.processor() or platform.machine(),
        "cores": cores(),
        "platform": f"{platform.system()} {platform.machine()}",
    }
