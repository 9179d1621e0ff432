"""Converting a model, and keeping the result only if it answers as Keras does."""

import io
import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import keras
import numpy as np

from digit_keras.data.preparing.preparation import Preparation
from digit_keras.engine.inference import predictor
from digit_keras.errors import RunError, SettingError
from digit_keras.files import DRAFT_PREFIX, whole_file
from digit_keras.native_output import routine_lines_hidden
from digit_keras.network.assembly import without_preparation
from digit_keras.numbers.decoding import best_texts
from digit_keras.records.exports import Description, carried

if TYPE_CHECKING:
    from digit_keras.engine.runtimes import Format

_FLOAT_TOLERANCE = 1e-3
# Rounding to eight bits may tip a close call, so it is judged by the mean over the pictures.
_INT8_MEAN_TOLERANCE = 0.05
_BATCH = 100


@dataclass(frozen=True)
class Export:
    """A written export, and how its answers compared with Keras's."""

    path: Path
    format: str
    runtime: str
    size: int
    """In bytes."""
    pictures: int
    same_guesses: int
    mean_difference: float
    largest_difference: float

    def __str__(self) -> str:
        return (
            f"Wrote {self.path} ({self.format}, {self.size / 1000:,.0f} kB).\n"
            f"Checked in {self.runtime} against Keras on {self.pictures:,} of the run's pictures, "
            f"its hardest among them: the same guess for {self.same_guesses:,}; probabilities "
            f"differ by {self.mean_difference:.1g} on average and {self.largest_difference:.1g} "
            "at most."
        )


def write_checked(
    model: keras.Model, name: str, path: Path, pictures: np.ndarray, description: Description
) -> Export:
    """Export `model` to `path`, if the export answers as the model does for prepared `pictures`."""
    if keras.backend.backend() != "tensorflow":
        raise SettingError(
            f"Exporting needs Keras's tensorflow backend, not {keras.backend.backend()}. Set "
            "KERAS_BACKEND=tensorflow: it also exports a model that another backend trained."
        )
    from digit_keras.engine.runtimes import FORMATS

    form, inner = FORMATS[name], without_preparation(model)
    preparation = Preparation.from_record(description["preparation"])
    pixels = pictures if inner is model else preparation.undo(pictures)
    with (_whole_folder if name == "savedmodel" else whole_file)(path) as draft:
        found, expected = _written(form, model, draft, pixels)
        if form.attach:
            with tempfile.TemporaryDirectory() as scratch:
                (second := Path(scratch, "prepared")).touch()
                if inner is not model:  # Framed photos cannot be turned back exactly.
                    _written(form, inner, second, pictures)
                form.attach(draft, carried(description, second.read_bytes()))
        size = sum(file.stat().st_size for file in [draft, *draft.rglob("*")] if file.is_file())
    differences = np.abs(found - expected).max(axis=-1)
    guesses = best_texts if description["numbers"] else lambda outputs: outputs.argmax(axis=1)
    return Export(
        path=path,
        format=form.title,
        runtime=form.runtime,
        size=size,
        pictures=len(pixels),
        same_guesses=int(np.sum(guesses(found) == guesses(expected))),
        mean_difference=float(differences.mean()),
        largest_difference=float(differences.max()),
    )


def _written(
    form: "Format", model: keras.Model, path: Path, pictures: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Write the model, and return what its runtime and Keras give for `pictures`, if alike."""
    pixels = pictures[..., None].astype("float32")
    # One picture alone, then batches: an export has to take any number.
    batches = np.split(pixels, range(1, len(pixels), _BATCH))
    try:
        # A GPU's float32 is too coarse to compare with.
        with _quiet(), keras.device("cpu:0"):
            expected = np.concatenate([*map(predictor(model), batches)])
            form.write(model, path, pixels)
            found = np.concatenate([*map(form.load(path), batches)])
    except OSError:
        raise
    except Exception as error:  # the converters and runtimes share no class of error
        raise RunError(
            f"The model does not convert to {form.title}, so nothing was written: "
            f"{' '.join(str(error).split())[:300]} Try another format, or plainer layers."
        ) from error
    _refuse_if_unlike(np.abs(found - expected).max(axis=-1), form.title, quantised=form.quantised)
    return found, expected


def _refuse_if_unlike(differences: np.ndarray, title: str, *, quantised: bool) -> None:
    difference = differences.mean() if quantised else differences.max()
    if not difference <= (_INT8_MEAN_TOLERANCE if quantised else _FLOAT_TOLERANCE):  # or NaN
        raise RunError(
            f"As {title}, the model's probabilities differ from Keras's by {difference:.2g}, so "
            f"nothing was written. {'Leave int8 out' if quantised else 'Try another format'}."
        )


@contextmanager
def _whole_folder(path: Path) -> Iterator[Path]:
    """Yield a draft folder's path; the draft replaces `path` if the block succeeds."""
    with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=path.parent) as scratch:
        yield (draft := Path(scratch, "new"))
        if path.exists():
            path.rename(Path(scratch, "old"))
        draft.rename(path)


@contextmanager
def _quiet() -> Iterator[None]:
    """The converters print, log and warn of every step."""
    level, sink = logging.root.manager.disable, io.StringIO()
    logging.disable(logging.ERROR)
    try:
        with (
            routine_lines_hidden(),
            redirect_stdout(sink),
            redirect_stderr(sink),
            warnings.catch_warnings(action="ignore"),
        ):
            yield
    finally:
        logging.disable(level)
