"""What to tell a user whose NVIDIA card goes unused, or is known not to work."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress

_WITH_CUDA = {
    "tensorflow": "Install digit_keras's `gpu` extra, which brings the CUDA libraries",
    "jax": 'Install "jax[cuda12]"',
    "torch": "Install a build of PyTorch for CUDA",
}
_NO_KERNELS_FROM = 12


def why_unused(backend: str) -> str | None:
    """For a backend that finds no GPU: the likeliest cause, if the machine does have one."""
    if not (program := shutil.which("nvidia-smi")):
        return None
    with suppress(OSError, subprocess.SubprocessError):
        query = [program, "--query-gpu=name", "--format=csv,noheader"]
        answer = subprocess.run(query, capture_output=True, text=True, timeout=10)
        said = answer.stdout.strip().partition("\n")[0]
        if answer.returncode == 0 and said:
            return (
                f"This machine has a GPU ({said}), but {backend} does not use it. {_fix(backend)}."
            )
        if "mismatch" in said:  # Any other failure is likelier to mean that there is no card.
            return f"NVIDIA's driver does not start ({said}). Restart the machine."
    return None


def _fix(backend: str) -> str:
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) in ("", "-1"):
        return f"CUDA_VISIBLE_DEVICES={visible} hides it"
    if sys.platform == "win32" and backend != "torch":
        return "On Windows, that takes WSL2"
    return f"{_WITH_CUDA[backend]}, and see any native message above"


def known_trouble(backend: str, name: str, capability: tuple[int, int], cudnn: str) -> str | None:
    """`cudnn` is the version of that package, or empty if none is installed."""
    if backend == "tensorflow" and capability[0] >= _NO_KERNELS_FROM:
        return (
            f"TensorFlow ships no kernels for the {name}. If training fails with a CUDA error, "
            "use KERAS_BACKEND=torch or jax, or device=cpu."
        )
    if cudnn and (1, 0) < capability < (7, 5) and (*map(int, cudnn.split(".")[:2]),) >= (9, 11):
        return (
            f"cuDNN {cudnn} no longer supports the {name}. If training fails, install "
            '"nvidia-cudnn-cu12<9.11", or use device=cpu.'
        )
    return None
