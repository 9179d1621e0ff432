"""One member's training: how far it has come, and in the end what it arrived at."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from digit_keras.files import whole_file

_ARRAY_LISTS = ("weights", "variables", "sampler")


@dataclass
class Checkpoint:
    step: int = 0
    steps: int = 0
    """How many steps the whole training takes, unless a callback stops it."""
    finished: bool = False
    images: int = 0
    seconds: float = 0
    history: list[dict[str, float]] = field(default_factory=list)
    kept_epoch: float = 0
    weights: list[np.ndarray] = field(default_factory=list)
    """The network's weights as they were at `kept_epoch`."""
    variables: list[np.ndarray] = field(default_factory=list)
    """The latest weights, random seeds and optimiser's state. Empty once finished."""
    sampler: list[np.ndarray] = field(default_factory=list)
    worker: dict[str, Any] = field(default_factory=dict)
    device: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def progress(self) -> tuple[float, float | None]:
        """The share that is done, and the latest loss."""
        share = 1 if self.finished else self.step / max(self.steps, 1)
        return share, self.history[-1]["loss"] if self.history else None

    def save(self, path: Path) -> None:
        facts = {name: value for name, value in vars(self).items() if name not in _ARRAY_LISTS}
        arrays = {
            f"{name}/{index}": array
            for name in _ARRAY_LISTS
            for index, array in enumerate(getattr(self, name))
        }
        with whole_file(path) as draft:
            np.savez(draft, facts=json.dumps(facts).encode(), **arrays)

    @classmethod
    def load(cls, path: Path | None, *, arrays: bool = True) -> Self:
        """The checkpoint at `path`, or the start if there is none."""
        if path is None or not path.exists():
            return cls()
        with np.load(path) as saved:
            lists: dict[str, Any] = {
                name: [saved[key] for key in saved if key.startswith(f"{name}/")]
                for name in _ARRAY_LISTS
                if arrays
            }
            return cls(**json.loads(saved["facts"].item()), **lists)
