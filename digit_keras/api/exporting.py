"""Exporting a run's model: all that can be refused without Keras, then the conversion."""

from dataclasses import asdict
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from digit_keras.api.run import Run
from digit_keras.errors import SettingError, unknown
from digit_keras.numbers.lines import stacked
from digit_keras.records.destinations import OVERWRITE_ADVICE, file_destination
from digit_keras.records.exports import Description
from digit_keras.records.outputs import refuse_overwriting, remember

if TYPE_CHECKING:
    from digit_keras.engine.export import Export

# Each format's optional packages come with the extra of the same name.
_PACKAGES = {"onnx": ["tf2onnx", "onnxruntime"], "litert": ["ai_edge_litert"], "savedmodel": []}
_MOST_LINES = 300
_SAVED_MODEL_ENTRIES = {"saved_model.pb", "fingerprint.pb", "variables", "assets"}


def export(
    run: Run, format: str, out: str | PathLike[str], *, int8: bool, overwrite: bool
) -> "Export":
    if (name := format.strip().lower()) not in _PACKAGES:
        raise unknown("format", format, _PACKAGES)
    if int8 and name != "litert":
        raise SettingError(f"int8 is for the litert format, not {name}. Leave it out.")
    if missing := [package for package in _PACKAGES[name] if not find_spec(package)]:
        raise SettingError(
            f"Exporting to {name} needs {' and '.join(missing)}, from digit_keras's `{name}` "
            f'extra. In the project\'s folder, run: pip install ".[{name}]"'
        )
    if name == "savedmodel":
        path = _folder_destination(out, overwrite)
    else:
        path = file_destination(out, [run.folder.model_path], overwrite=overwrite)
    evidence = run.folder.arrays("evidence")
    samples = [*evidence["sample_pixels"], *evidence["hard_pixels"]]
    pictures = stacked(samples[:_MOST_LINES]) if run.decoder else np.array(samples)
    description: Description = {
        "classes": run.classes,
        "preparation": run.preparation.record(),
        "numbers": asdict(run.decoder) if run.decoder else None,
        "orientation": run.orientation_sample.tolist(),
    }
    model = run.model  # starts Keras quietly
    from digit_keras.engine.export import write_checked

    written = write_checked(model, "litert-int8" if int8 else name, path, pictures, description)
    remember(path)
    return written


def _folder_destination(out: str | PathLike[str], overwrite: bool) -> Path:
    path = Path(out).expanduser().resolve()
    names = {entry.name for entry in path.iterdir()} if path.is_dir() else set()
    replaceable = not names or ("saved_model.pb" in names and names <= _SAVED_MODEL_ENTRIES)
    if path.is_file() or not replaceable or path == Path.cwd().resolve():
        raise SettingError(
            f"{out} is in use, and a SavedModel needs a folder of its own. Name a new folder."
        )
    if not overwrite:
        refuse_overwriting(path, OVERWRITE_ADVICE)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
