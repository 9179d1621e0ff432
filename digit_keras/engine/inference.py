"""Running a trained model on many pictures."""

import zipfile
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
from keras import ops

from digit_keras.data.pictures import SIDE
from digit_keras.network.backend import Tensor, backend
from digit_keras.records.model_file import check_model_file, damaged

_BATCH = 250

Predict = Callable[[np.ndarray], np.ndarray]


def in_batches(function: Callable[..., Tensor], *arrays: np.ndarray) -> np.ndarray:
    """Apply a compiled function to batches of one size, so that it is traced once."""
    count, results = len(arrays[0]), []
    for start in range(0, max(count, 1), _BATCH):
        parts = [array[start : start + _BATCH] for array in arrays]
        if missing := _BATCH - len(parts[0]):
            parts = [np.concatenate([p, np.zeros((missing, *p.shape[1:]), p.dtype)]) for p in parts]
        results.append(ops.convert_to_numpy(function(*map(ops.convert_to_tensor, parts))))
    return np.concatenate(results)[:count]


def predictor(model: keras.Model) -> Predict:
    """`model` as a function of arrays of pixels, 0 to 255, shape (n, 28, 28)."""
    compiled = backend.compile(lambda batch: model(batch, training=False), xla=False)

    def on_batch(pixels: Tensor) -> Tensor:
        return compiled(ops.cast(pixels, "float32"))

    return lambda pixels: in_batches(on_batch, np.reshape(pixels, (-1, SIDE, SIDE, 1)))


def load_model(path: Path) -> keras.Model:
    """Open a saved model, unless that could run code."""
    check_model_file(path)
    try:
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except (ValueError, TypeError, KeyError, OSError, zipfile.BadZipFile) as error:
        raise damaged(path, error) from error
