"""The one form that every source of pictures is brought to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

SIDE = 28
INPUT_SHAPE = (SIDE, SIDE, 1)
UNIT_BELOW = 2
"""A picture whose brightest value is below this runs from 0 to 1."""
OVERSHOOT = 0.45
"""How far past its scale resampling may take a value. Under a half, or -0.5 to 0.5 would pass."""
FAINTEST_INK = 0.2
"""As a share of the scale. Anything fainter is on another one."""


def as_inputs(pixels: np.ndarray) -> np.ndarray:
    """uint8 pictures as networks take them: float32 from 0 to 1, shape (n, 28, 28, 1)."""
    return pixels[..., None] / np.float32(255)


def compact(numbers: np.ndarray) -> np.ndarray:
    """`numbers` as uint8 if that changes none of them, else as float32."""
    with np.errstate(invalid="ignore", over="ignore"):
        small = numbers.astype(np.uint8, copy=False)
        exact = small is numbers or (small == numbers).all()
        return small if exact else numbers.astype(np.float32, copy=False)


@dataclass(frozen=True, eq=False)
class Pictures:
    """Prepared pictures, in the order of their source."""

    pixels: np.ndarray
    """uint8, shape (n, 28, 28), light ink on dark. For lines of numbers, an array of n arrays."""
    labels: np.ndarray | None
    """Each picture's class name as text, or None if the source has no labels."""
    ids: np.ndarray
    """Text: each picture's path, the table's own id, or else the row's number from 1."""
    source: str
    """Where they came from, in words for a message or a report."""
    flaws: pd.DataFrame | None = None
    """What a reading with `strict=False` had to mend, if anything: `row` (in the source, from 0),
    `column`, `kind` ("missing" or "out of range") and `value`."""

    def __len__(self) -> int:
        return len(self.pixels)

    @property
    def are_lines(self) -> bool:
        return self.pixels.dtype == object

    def class_numbers(self, classes: Sequence[str]) -> np.ndarray:
        """Each label's place in `classes`, or -1 if it is not among them."""
        return pd.Index(classes).get_indexer(self.labels).astype("int32")

    def take(self, rows: np.ndarray) -> "Pictures":
        """The pictures at `rows`, which are positions or a mask."""
        labels = None if self.labels is None else self.labels[rows]
        return replace(self, pixels=self.pixels[rows], labels=labels, ids=self.ids[rows])

    def joined(self, other: "Pictures") -> "Pictures":
        """These pictures, then the others. Both must have labels."""
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)])
            for name in ("pixels", "labels", "ids")
        }
        return replace(self, **arrays)
