"""Finding the device to train on, which `keras.ops` leaves to each backend."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

import keras

from digit_keras.environment import ONEDNN_SWITCH, cpu_has_bfloat16, installed_version
from digit_keras.errors import SettingError
from digit_keras.messages import print_notes
from digit_keras.native_output import routine_lines_hidden
from digit_keras.network import nvidia

_TOO_LATE_FOR_ONEDNN = (
    "Keras was imported before digit_keras, so TensorFlow left its fast kernels (oneDNN) off on "
    "this processor, and training takes up to twice as long. Put `import digit_keras` above "
    "`import keras` and `import tensorflow`, and restart Python or the notebook's kernel."
)

Gpu = tuple[str, tuple[int, int]]
"""Its name and CUDA's compute capability, which is (0, 0) for other makes."""


@dataclass(frozen=True)
class Device:
    kind: str  # "cpu" or "gpu"
    name: str
    fastest_dtype: str

    def scope(self) -> AbstractContextManager[Any]:
        # Each backend takes an accelerator by default, even one that `gpus` leaves out.
        # Not "cpu:0": PyTorch would copy each variable to it, and Keras then fails on dropout.
        return keras.device("cpu") if self.kind == "cpu" else nullcontext()


def find_device(choice: str) -> Device:
    """The device for the setting `auto`, `cpu` or `gpu`."""
    if (backend := keras.backend.backend()) not in _GPU_FINDERS:
        raise SettingError(
            f"Keras's {backend} backend cannot train. "
            f"Set KERAS_BACKEND to one of: {', '.join(_GPU_FINDERS)}."
        )
    if choice != "cpu" and (found := gpus()):
        name, (generation, _) = found[0]
        # Tensor cores came with float16 in generation 7 (the T4), and gained bfloat16 in 8.
        dtype = "bfloat16" if generation >= 8 else "float16" if generation == 7 else "float32"
        return Device("gpu", name, dtype)
    if choice == "gpu":
        raise SettingError(
            f"device is 'gpu', but {backend} finds no GPU. "
            + (nvidia.why_unused(backend) or "Use device 'auto', or install NVIDIA's driver.")
        )
    # Without oneDNN, bfloat16 is far slower.
    return Device("cpu", "CPU", "bfloat16" if cpu_has_bfloat16() and _has_onednn() else "float32")


@cache
def gpus() -> list[Gpu]:
    return _GPU_FINDERS[keras.backend.backend()]()


@cache
def advise_once_on_gpu(choice: str) -> None:
    """Say why a GPU that is there goes unused, or may fail."""
    if choice == "cpu":
        return
    backend, cudnn = keras.backend.backend(), installed_version("nvidia-cudnn-cu12")
    note = (
        nvidia.known_trouble(backend, *gpus()[0], cudnn) if gpus() else nvidia.why_unused(backend)
    )
    print_notes([note] if note else [])


def _tensorflow_gpus() -> list[Gpu]:
    import tensorflow as tf

    if not tf.test.is_built_with_gpu_support():
        return []  # XLA cannot compile for a plug-in's GPU, such as Apple's
    with routine_lines_hidden():
        found = tf.config.get_visible_devices("GPU")
    details = map(tf.config.experimental.get_device_details, found)
    return [(d.get("device_name", "GPU"), d.get("compute_capability") or (0, 0)) for d in details]


def _jax_gpus() -> list[Gpu]:
    import jax

    found = []
    for card in jax.local_devices():
        if card.platform == "gpu":
            major, _, minor = getattr(card, "compute_capability", "").partition(".")
            found.append(
                (card.device_kind, (int(major), int(minor)) if minor.isdigit() else (0, 0))
            )
    return found


def _torch_gpus() -> list[Gpu]:
    from torch import cuda

    cards = range(cuda.device_count() if cuda.is_available() else 0)
    return [(cuda.get_device_name(i), cuda.get_device_capability(i)) for i in cards]


_GPU_FINDERS = {"tensorflow": _tensorflow_gpus, "jax": _jax_gpus, "torch": _torch_gpus}


def _has_onednn() -> bool:
    if keras.backend.backend() != "tensorflow":
        return False
    # Only this private function tells of it.
    from tensorflow.python.util._pywrap_util_port import IsMklEnabled

    return bool(IsMklEnabled())


@cache
def advise_once_on_onednn() -> None:
    """We ask for it as we are imported, which is too late if TensorFlow came first."""
    asked = keras.backend.backend() == "tensorflow" and os.environ.get(ONEDNN_SWITCH) == "1"
    if asked and sys.platform != "darwin" and not _has_onednn():
        print_notes([_TOO_LATE_FOR_ONEDNN])
