"""One member's training, finished or not, as a file."""

import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from digit_keras.files import whole_file

_ARRAY_LISTS = ("variables", "state", "position")


@dataclass
class Checkpoint:
    step: int = 0
    steps: int = 0
    """How many steps the whole training takes."""
    images: int = 0
    seconds: float = 0
    history: list[dict[str, float]] = field(default_factory=list)
    kept_epoch: float = 0
    variables: list[np.ndarray] = field(default_factory=list)
    """The weights to keep, as they were at `kept_epoch`."""
    state: list[np.ndarray] = field(default_factory=list)
    """The latest weights and the optimiser's averages. Empty once finished, like `position`."""
    position: list[np.ndarray] = field(default_factory=list)
    worker: dict[str, Any] = field(default_factory=dict)
    device: dict[str, str] = field(default_factory=dict)

    @property
    def finished(self) -> bool:
        return 0 < self.steps == self.step

    @property
    def share_done(self) -> float:
        return self.step / self.steps if self.steps else 0

    @property
    def loss(self) -> float | None:
        return self.history[-1]["loss"] if self.history else None

    def save(self, path: Path) -> None:
        facts = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in _ARRAY_LISTS}
        arrays = {
            f"{name}/{index}": array
            for name in _ARRAY_LISTS
            for index, array in enumerate(getattr(self, name))
        }
        with whole_file(path) as draft:
            np.savez(draft, facts=json.dumps(facts).encode(), **arrays)

    @classmethod
    def load(cls, path: Path | None) -> Self:
        """The checkpoint at `path`, or the start if there is none."""
        if path is None or not path.exists():
            return cls()
        with np.load(path) as saved:
            lists: dict[str, Any] = {
                name: [saved[key] for key in saved if key.startswith(f"{name}/")]
                for name in _ARRAY_LISTS
            }
            return cls(**json.loads(saved["facts"].item()), **lists)
