"""Saving and opening a run's model, and running it on many pictures."""

import warnings
import zipfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import keras
import numpy as np

from digit_keras.environment import retracing_unreported
from digit_keras.errors import DataError, RunError
from digit_keras.files import whole_file
from digit_keras.network import own_code
from digit_keras.network.assembly import Member, blended_model, networks_in, without_preparation
from digit_keras.network.interface import Interface
from digit_keras.records.model_file import check_model_file, damaged, in_order_of_use
from digit_keras.records.run_folder import RunFolder

_BATCH = 250

Predict = Callable[[np.ndarray], np.ndarray]


def predictor(model: keras.Model) -> Predict:
    """`model` as a function of an array of pictures. All batches have one size: one trace."""

    shape = tuple(model.input_shape[1:])
    if None in shape:
        return partial(_of_lines, model)

    @retracing_unreported()
    def predict(pixels: np.ndarray) -> np.ndarray:
        given = np.shape(pixels)
        if not {given, given[1:]} & {shape, shape[:2], (shape[0] * shape[1],)}:
            raise DataError(
                f"The model takes pixels of shape (n, {shape[0]}, {shape[1]}), but got {given}. "
                "run.predict takes pictures of any size and colour."
            )
        pixels, results = np.reshape(pixels, (-1, *shape)), []
        for start in range(0, max(len(pixels), 1), _BATCH):
            part, batch = (
                pixels[start : start + _BATCH],
                np.zeros((_BATCH, *shape), "float32"),
            )
            batch[: len(part)] = part
            results.append(model.predict_on_batch(batch))
        return np.concatenate(results)[: len(pixels)]

    return predict


@retracing_unreported()
def _of_lines(model: keras.Model, lines: np.ndarray) -> np.ndarray:
    height = model.input_shape[1]
    if np.ndim(lines) < 3 or np.shape(lines)[1] != height:
        raise DataError(
            f"The model takes lines of shape (n, {height}, width), but got {np.shape(lines)}. "
            "run.predict takes pictures of any size and colour."
        )
    # Fewer shapes to compile for; and with AVX2, oneDNN takes half a second over one line alone.
    batch = np.zeros((-(-len(lines) // 4) * 4, *np.shape(lines)[1:3], 1), "float32")
    batch[: len(lines)] = np.reshape(lines, (len(lines), *batch.shape[1:]))
    return model.predict_on_batch(batch)[: len(lines)]


def save_model(model: keras.Model, path: Path) -> dict[str, str]:
    """Write `model`, and return the name and digest of each piece of own code that it needs."""
    code = own_code.Serialised.of("The model", model).code
    with own_code.named_code(model), whole_file(path) as draft:
        model.save(draft)
    return own_code.remember(code)


def load_model(path: Path, needed: Mapping[str, str] | None = None) -> keras.Model:
    """Open a saved model. It runs no code but Keras's, and what this process has registered."""
    code = {name: own_code.recall(name, digest) for name, digest in (needed or {}).items()}
    check_model_file(path, code)
    if missing := [name for name, own in code.items() if own is None]:
        missing = in_order_of_use(path, missing)
        raise RunError(
            f"{path} uses code of its author's own ({', '.join(missing[:5])}), which a run never "
            "stores, so it opens only where that code is registered. The names are in the order "
            "of the layers. Define and register each, as in "
            f"keras.saving.get_custom_objects()[{missing[0]!r}] = ...; or call dk.train "
            "with the same settings, run_name and version of Python, which returns this run."
        )
    try:
        with own_code.code_in_scope(code), warnings.catch_warnings(action="ignore"):
            return keras.saving.load_model(path, compile=False, safe_mode=True)
    except (ValueError, TypeError, KeyError, OSError, zipfile.BadZipFile) as error:
        raise damaged(path, error) from error


def open_model(folder: RunFolder) -> keras.Model:
    """A run's model, which takes pixels in the form that its training data had."""
    record = folder.record
    model = load_model(folder.model_path, record["own_code"])
    return blended_model([model]) if record["format"] == 1 else model  # it took 0 to 255 alone


def open_prepared_model(folder: RunFolder) -> keras.Model:
    """A run's model, for pictures that are already prepared."""
    return without_preparation(open_model(folder))


def members_of(folder: RunFolder) -> list[Member]:
    """The networks inside a run's model."""
    interfaces = (Interface.from_record(member["interface"]) for member in folder.record["members"])
    return list(map(Member, networks_in(open_prepared_model(folder)), interfaces))
