"""The few things that `keras.ops` leaves to each backend: devices, gradients and compiling."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import keras

from digit_keras.environment import cpu_has_bfloat16, native_output_hidden
from digit_keras.errors import SettingError
from digit_keras.recipes import Recipe

Tensor = Any
Loss = Callable[[list[Tensor]], tuple[Tensor, Any]]
"""From the weights to the loss, and whatever else the caller wants back."""


@dataclass(frozen=True)
class Device:
    kind: str  # "cpu" or "gpu"
    name: str
    fastest_precision: str  # a Keras dtype policy

    def scope(self) -> AbstractContextManager[Any]:
        # Each backend takes an accelerator by default, even one that `gpus` leaves out.
        # Not "cpu:0": PyTorch would copy each variable to it, and Keras then fails on dropout.
        return keras.device("cpu") if self.kind == "cpu" else nullcontext()

    def precision(self, recipe: Recipe) -> str:
        return self.fastest_precision if recipe.low_precision else "float32"

    def describe(self, recipe: Recipe) -> dict[str, str]:
        return {
            "backend": keras.backend.backend(),
            "kind": self.kind,
            "device": self.name,
            "precision": self.precision(recipe),
        }


class _TensorFlow:
    def __init__(self) -> None:
        import tensorflow

        self.tf = tensorflow

    def gpus(self) -> list[tuple[str, int]]:
        """Each GPU's name and CUDA generation."""
        if not self.tf.test.is_built_with_gpu_support():
            return []  # XLA cannot compile for a plug-in's GPU, such as Apple's
        with native_output_hidden():
            found = self.tf.config.get_visible_devices("GPU")
        details = map(self.tf.config.experimental.get_device_details, found)
        return [(d.get("device_name", "GPU"), d.get("compute_capability", [0])[0]) for d in details]

    def cpu_gains_from_bfloat16(self) -> bool:
        # Without oneDNN, which only this private function tells of, bfloat16 is far slower.
        from tensorflow.python.util._pywrap_util_port import IsMklEnabled

        return cpu_has_bfloat16() and bool(IsMklEnabled())

    def gradients(self, loss: Loss, weights: list[Tensor]) -> tuple[list[Tensor], Any]:
        with self.tf.GradientTape() as tape:
            tape.watch(weights)
            value, extras = loss(weights)
        return tape.gradient(value, weights, unconnected_gradients="zero"), extras

    def compile(self, function: Callable[..., Any], *, xla: bool) -> Callable[..., Any]:
        return self.tf.function(function, autograph=False, jit_compile=xla, reduce_retracing=True)


class _Jax:
    def __init__(self) -> None:
        import jax

        self.jax = jax

    def gpus(self) -> list[tuple[str, int]]:
        cards = [device for device in self.jax.local_devices() if device.platform == "gpu"]
        majors = [getattr(card, "compute_capability", "").split(".")[0] for card in cards]
        return [
            (card.device_kind, int(major) if major.isdigit() else 0)
            for card, major in zip(cards, majors, strict=True)
        ]

    def cpu_gains_from_bfloat16(self) -> bool:
        return False

    def gradients(self, loss: Loss, weights: list[Tensor]) -> tuple[list[Tensor], Any]:
        return self.jax.grad(loss, has_aux=True)(weights)

    def compile(self, function: Callable[..., Any], *, xla: bool) -> Callable[..., Any]:
        return self.jax.jit(function)


class _Torch:
    def __init__(self) -> None:
        import torch

        self.torch = torch

    def gpus(self) -> list[tuple[str, int]]:
        cuda = self.torch.cuda
        cards = range(cuda.device_count() if cuda.is_available() else 0)
        return [(cuda.get_device_name(i), cuda.get_device_capability(i)[0]) for i in cards]

    def cpu_gains_from_bfloat16(self) -> bool:
        return False

    def gradients(self, loss: Loss, weights: list[Tensor]) -> tuple[list[Tensor], Any]:
        watched = [weight.detach().requires_grad_() for weight in weights]
        with self.torch.enable_grad():
            value, extras = loss(watched)
        gradients = self.torch.autograd.grad(value, watched, materialize_grads=True)
        return list(gradients), keras.tree.map_structure(keras.ops.stop_gradient, extras)

    def compile(self, function: Callable[..., Any], *, xla: bool) -> Callable[..., Any]:
        return self.torch.no_grad()(function)


_BACKENDS: dict[str, type[_TensorFlow | _Jax | _Torch]] = {
    "tensorflow": _TensorFlow,
    "jax": _Jax,
    "torch": _Torch,
}
if keras.backend.backend() not in _BACKENDS:
    raise SettingError(
        f"Keras's {keras.backend.backend()} backend cannot train. "
        f"Set KERAS_BACKEND to one of: {', '.join(_BACKENDS)}."
    )
backend = _BACKENDS[keras.backend.backend()]()


def gpu_precision(generation: int) -> str:
    """Tensor cores came with float16 in generation 7 (the T4), and gained bfloat16 in 8."""
    return (
        "mixed_bfloat16" if generation >= 8 else "mixed_float16" if generation == 7 else "float32"
    )


def find_device(choice: str) -> Device:
    """The device for the setting `auto`, `cpu` or `gpu`."""
    if choice != "cpu" and (gpus := backend.gpus()):
        name, generation = gpus[0]
        return Device("gpu", name, gpu_precision(generation))
    if choice == "gpu":
        raise SettingError(
            f"device is 'gpu', but {keras.backend.backend()} finds no GPU. Use device 'auto', "
            "or install the CUDA libraries with digit_keras's `gpu` extra."
        )
    return Device(
        "cpu", "CPU", "mixed_bfloat16" if backend.cpu_gains_from_bfloat16() else "float32"
    )
