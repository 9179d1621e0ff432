"""The machine that a run is on, and starting Keras there."""

import importlib
import logging
import os
import platform
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from digit_keras.errors import RunError
from digit_keras.native_output import routine_lines_hidden
from digit_keras.status import status

ONEDNN_SWITCH = "TF_ENABLE_ONEDNN_OPTS"
_REPORTED = ("digit-keras", "keras", "tensorflow", "jax", "torch", "numpy", "pandas")


def kaggle_root() -> Path:
    """The folder that holds Kaggle's `input` and `working` folders."""
    return Path(os.environ.get("DIGIT_KERAS_KAGGLE_ROOT", "/kaggle"))


def on_kaggle() -> bool:
    """Colab has a /kaggle folder too, so that proves nothing."""
    if "DIGIT_KERAS_KAGGLE_ROOT" in os.environ:
        return kaggle_root().is_dir()
    return "KAGGLE_KERNEL_RUN_TYPE" in os.environ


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


def configure_backends() -> None:
    """Set what Keras's backends read only as they start, unless the user has."""
    if platform.machine().lower() in ("x86_64", "amd64"):
        os.environ.setdefault(ONEDNN_SWITCH, "1")  # the fast kernels, else off without AVX-512
    # GPU memory grows on demand. TensorFlow reads this with its first tensor, not on import.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def load_keras() -> None:
    """Import Keras without TensorFlow's start-up lines. Call before importing what uses Keras."""
    if "keras" in sys.modules:
        return
    # Errors always show. With a GPU so do warnings, which say why it cannot be used.
    has_gpu = shutil.which("nvidia-smi") is not None
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "1" if has_gpu else "2")
    with status("Loading Keras"), routine_lines_hidden():  # some lines come before that is read
        try:
            importlib.import_module("keras")
        except ModuleNotFoundError as error:
            raise RunError(
                f"This needs Keras and its backend, but {error.name} is not installed. Install "
                "digit_keras whole, or predict with an exported file."
            ) from error
        if not has_gpu and (tensorflow := sys.modules.get("tensorflow")):
            tensorflow.config.list_physical_devices()  # The first look logs an error: no driver.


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


def installed_version(package: str) -> str:
    """Empty if it is not installed."""
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(package)
    return ""


def describe() -> dict[str, Any]:
    """Versions and hardware, for a run's record."""
    versions = {"python": platform.python_version()}
    versions |= {name: found for name in _REPORTED if (found := installed_version(name))}
    return {
        "versions": versions,
        "cpu": _cpu_fact("model name") or platform.processor() or platform.machine(),
        "cores": cores(),
        "platform": f"{platform.system()} {platform.machine()}",
    }
