"""An exported ONNX or LiteRT file, which reads pictures without Keras or its run."""

from collections.abc import Callable
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from digit_keras.api.reader import Reader
from digit_keras.data.preparing.preparation import Preparation
from digit_keras.numbers.decoding import Decoder
from digit_keras.records.exports import open_file

_BATCH = 250


class Exported(Reader):
    """`predict` and `demo` work as they do for the run that it was exported from."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self.name = self.path.name
        self._run, self._description = open_file(self.path)

    @property
    def classes(self) -> list[str]:
        return self._description["classes"]

    @cached_property
    def preparation(self) -> Preparation:
        return Preparation.from_record(self._description["preparation"])

    @property
    def decoder(self) -> Decoder | None:
        return Decoder(**numbers) if (numbers := self._description["numbers"]) else None

    @property
    def of_prepared(self) -> Callable[[np.ndarray], np.ndarray]:
        def probabilities(pixels: np.ndarray) -> np.ndarray:
            batches = np.split(pixels[..., None], range(_BATCH, len(pixels), _BATCH))
            return np.concatenate([self._run(batch.astype("float32")) for batch in batches])

        return probabilities

    @property
    def orientation_sample(self) -> np.ndarray:
        return np.array(self._description["orientation"])

    def __repr__(self) -> str:
        return f"Exported({str(self.path)!r})"

    def __str__(self) -> str:
        return f"An exported reader of {'numbers' if self.decoder else 'single pictures'}"


def open_export(path: str | PathLike[str]) -> Exported:
    """An ONNX or LiteRT file that `run.export` wrote. It needs neither Keras nor TensorFlow.

    Example:

        dk.open_export("model.onnx").predict("photo.jpg")
    """
    return Exported(path)
