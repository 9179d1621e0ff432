"""What a run and an exported file have in common: they read a user's pictures."""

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

    def predict(
        self, *inputs: "Source", invert: bool | None = None, transpose: bool | None = None
    ) -> pd.DataFrame:
        """`id`, `label`, `confidence` and `note` for pictures in files, folders, arrays or tables.

        Where a label is empty, the note says why. A reader of numbers gives a row for each line,
        with its `left`, `top`, `right` and `bottom`. A file that cannot be read is named in a
        warning. `invert` and `transpose` speak of these pictures, as in `dk.train`.
        """
        from digit_keras.api.predicting import predict

        guesses = predict(self, *inputs, invert=invert, transpose=transpose)
        if guesses.failures:
            warnings.warn("\n".join(guesses.failures), stacklevel=2)
        return guesses.table

    def demo(self, port: int | None = None) -> "gradio.Blocks":
        """Serve a page, to this machine alone, that reads what you draw, upload or photograph.

        A notebook shows it inline. It needs the `demo` extra. `.close()` on the result stops it.
        """
        from digit_keras.api.demo import launch

        return launch(self, port)
