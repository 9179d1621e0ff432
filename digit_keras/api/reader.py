"""What a run and an exported file have in common: they read a user's pictures."""

import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from digit_keras.data.preparing.preparation import Preparation
from digit_keras.numbers.decoding import Decoder

if TYPE_CHECKING:
    import gradio

    from digit_keras.data.readers.given import Source


class Reader(ABC):
    path: Path
    name: str

    @property
    @abstractmethod
    def classes(self) -> list[str]:
        """The class names, in the order of the model's outputs."""

    @property
    @abstractmethod
    def preparation(self) -> Preparation:
        """How pictures are taken: their scale, polarity, orientation, size and framing."""

    @property
    @abstractmethod
    def decoder(self) -> Decoder | None:
        """For a reader of numbers, how its outputs become text."""

    @property
    @abstractmethod
    def of_prepared(self) -> Callable[[np.ndarray], np.ndarray]:
        """From prepared pictures, such as `run.mistakes` holds, to probabilities."""

    @property
    @abstractmethod
    def orientation_sample(self) -> np.ndarray:
        """What tells whether pictures lie as the training pictures did."""

    @property
    def links(self) -> dict[str, Path]:
        """The pages that tell of this reader, by a link's text."""
        return {}

    @property
    def _has_integer_classes(self) -> bool:
        return not self.decoder and all(re.fullmatch(r"0|-?[1-9]\d{0,17}", c) for c in self.classes)

    def with_typed_labels(self, table: pd.DataFrame) -> pd.DataFrame:
        """`label` and `guess` as integers if the classes are. An unknown label is missing."""
        kind = "Int64" if self._has_integer_classes else "string"
        labels = table["label"].astype("string").replace("", pd.NA).astype(kind)
        guesses = table["guess"].astype("int64") if self._has_integer_classes else table["guess"]
        return table.assign(label=labels, guess=guesses)

    def predict(
        self, *inputs: "Source", invert: bool | None = None, transpose: bool | None = None
    ) -> pd.DataFrame:
        """`id`, `label`, `confidence` and `note` for pictures in files, folders, arrays or tables.

        Labels are integers if the classes are. Where one is "", the note says why. A reader of
        numbers gives text, and a row for each line with its `left`, `top`, `right` and `bottom`. A
        file that cannot be read is named in a warning. `invert` and `transpose` speak of these
        pictures, as in `dk.train`.
        """
        from digit_keras.api.predicting import predict

        guesses = predict(self, *inputs, invert=invert, transpose=transpose)
        if guesses.failures:
            warnings.warn("\n".join(guesses.failures), stacklevel=2)
        if not self._has_integer_classes:
            return guesses.table
        # A missing value would be passed over by `(label == y).mean()`, and flatter the score.
        return guesses.table.assign(label=[text and int(text) for text in guesses.table["label"]])

    def demo(self, port: int | None = None) -> "gradio.Blocks":
        """Serve a page, to this machine alone, that reads what you draw, upload or photograph.

        A notebook shows it inline. It needs the `demo` extra. `.close()` on the result stops it.
        """
        from digit_keras.api.demo import launch

        return launch(self, port)
