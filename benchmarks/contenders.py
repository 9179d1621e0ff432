"""Running one contender once, in a process of its own, so that each pays for its own tracing."""

import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

Result = dict[str, Any]
Contender = Callable[[int], Result]
"""From a seed to `seconds`, `accuracy` and whatever else was measured."""

_PEERS = Path(__file__).parent / "peers"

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


def torch_peer(peer: str, data: Path, *options: object) -> Contender:
    """uv gives the script its own environment, unless PEER_PYTHON names one with PyTorch."""
    python = os.environ.get("PEER_PYTHON")
    runner = [python] if python else ["uv", "run", "--quiet", "--script"]
    command = [*runner, _PEERS / "torch_peers.py", peer, "--data", data, *options]
    return lambda seed: json_from(*command, "--seed", seed)


def keras_peer(data: Path) -> Contender:
    command = [sys.executable, _PEERS / "keras_peer.py", "--data", data]
    return lambda seed: json_from(*command, "--seed", seed)
