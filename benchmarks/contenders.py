"""Running one contender once, in a process of its own, so that each pays for its own tracing."""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

Result = dict[str, Any]
Contender = Callable[[int], Result]
"""From a seed to `seconds`, `accuracy` and whatever else was measured."""

_PEERS = Path(__file__).parent / "peers"

ORDINARY = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}
"""The environment that holds TensorFlow and PyTorch to AVX2, and so to float32."""

_OURS = """
import json, resource, sys
import digit_keras as dk

settings, runs = json.loads(sys.argv[1]), int(sys.argv[2])
run = [dk.train(**settings) for _ in range(runs)][-1]
unit = 1 if sys.platform == "darwin" else 1024
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
print(json.dumps(run.record | {"peak_bytes": peak}))
"""


def json_from(*command: object) -> Result:
    """Run a command whose last line of output is JSON."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command[:3]} failed:\n{done.stderr[-3000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def timed(work: Callable[[], object]) -> Contender:
    def measure(seed: int) -> Result:
        start = time.perf_counter()
        work()
        return {"seconds": time.perf_counter() - start}

    return measure


def python_process(*arguments: object) -> Contender:
    command = [sys.executable, *map(str, arguments)]
    return timed(lambda: subprocess.run(command, check=True, capture_output=True))


@contextmanager
def on_this_processor() -> Iterator[None]:
    """Let the contenders that start meanwhile use every instruction that the processor has."""
    with mock.patch.dict(os.environ):
        for name in ORDINARY:
            os.environ.pop(name, None)
        yield


def ours(*, warm: bool = False, **settings: object) -> Contender:
    """`dk.train`. With `warm`, the second of two runs in one process."""

    def measure(seed: int) -> Result:
        with tempfile.TemporaryDirectory() as scratch:
            given = {"seed": seed, "reports_dir": scratch, **settings}
            record = json_from(
                sys.executable, "-c", _OURS, json.dumps(given, default=str), 1 + warm
            )
        score = record["scores"]["test"]
        return {
            "seconds": record["seconds"]["train"],
            "other_seconds": sum(record["seconds"].values()) - record["seconds"]["train"],
            "accuracy": score["accuracy"],
            "calibration_error": score["calibration_error"],
            "images_per_second": record["images_per_second"],
            "gflops": _flops_per_picture(record["layers"]) * record["images_per_second"] / 1e9,
            "wrong_labels": (record["wrong_labels"] or {}).get("share", math.nan),
            "peak_gb": record["peak_bytes"] / 1e9,
        }

    return measure


def _flops_per_picture(layers: list[Result]) -> int:
    """Two per multiply-add, three times over: forward, back to the weights, back to the inputs."""
    products = [
        layer["parameters"] * math.prod(layer["shape"][:-1])
        for layer in layers
        if layer["kind"] in ("Conv2D", "Dense")
    ]
    return 2 * (3 * sum(products) - products[0])  # the pixels need no gradient


def _script(name: str, variable: str) -> list[object]:
    """uv gives the script its own environment, unless `variable` names a Python that suits it."""
    python = os.environ.get(variable)
    return [*([python] if python else ["uv", "run", "--quiet", "--script"]), _PEERS / name]


def torch_peer(peer: str, data: Path, *options: object) -> Contender:
    command = [*_script("torch_peers.py", "PEER_PYTHON"), peer, "--data", data, *options]
    return lambda seed: json_from(*command, "--seed", seed)


def ocr_peer(labels: Path, folder: Path, *options: object) -> Contender:
    return lambda seed: json_from(*_script("ocr_peer.py", "OCR_PYTHON"), labels, folder, *options)


def plain_adam(data: Path, seconds: float) -> Contender:
    command = [sys.executable, _PEERS / "plain_adam.py", "--data", data, "--seconds", seconds]
    return lambda seed: json_from(*command, "--seed", seed)


def keras_peer(data: Path) -> Contender:
    command = [sys.executable, _PEERS / "keras_peer.py", "--data", data]
    return lambda seed: json_from(*command, "--seed", seed)
