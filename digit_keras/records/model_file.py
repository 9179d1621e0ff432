"""Making sure, without Keras, that a model file is plain data.

Keras's safe mode refuses pickled functions. It still lets a file name most functions of Keras
for a layer to call, import packages such as keras_hub, and point a layer at other files.
"""

import json
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

from digit_keras.errors import RunError

_MEMBERS = {"config.json", "metadata.json", "model.weights.h5"}
_LARGEST_CONFIG = 200_000_000

_VALUES = {"__ellipsis__", "__keras_tensor__", "__numpy__", "__slice__", "__tensor__", "__tuple__"}
# "builtins" is how Keras marks its own losses and activations; it looks nowhere else for them.
_MODULES = re.compile(
    r"builtins|keras|keras\.(src\.)?(activations|constraints|dtype_policies|initializers|layers"
    r"|losses|metrics|ops|optimizers|regularizers)(\.\w+)*|keras\.src\.models\.functional"
)
_RUN_CODE = {"Lambda", "__lambda__", "FlaxLayer", "JaxLayer", "TFSMLayer", "TorchModuleWrapper"}
_READ_FILES = {"IndexLookup", "IntegerLookup", "StringLookup", "TextVectorization"}


def foreign_parts(config_json: str | bytes) -> list[str]:
    """The names of whatever in a serialised model or layer is more than plain, built-in Keras."""
    found = []

    def inspect(part: dict[str, Any]) -> None:
        name, module = str(part.get("class_name", "")), str(part.get("module"))
        if name in _RUN_CODE | _READ_FILES:
            found.append(name)
        elif name and name not in _VALUES and not _MODULES.fullmatch(module):
            found.append(f"{module}.{name}" if part.get("module") else name)

    json.loads(config_json, object_hook=inspect)
    return list(dict.fromkeys(found))


def check_model_file(path: Path) -> None:
    """Refuse a file that is not a Keras model of built-in layers and their weights."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open("config.json") as config:
            foreign = foreign_parts(config.read(_LARGEST_CONFIG))
            foreign += sorted(set(archive.namelist()) - _MEMBERS)
    except (OSError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise damaged(path, error) from error
    if foreign:
        raise RunError(
            f"{path} holds more than plain Keras layers and weights ({', '.join(foreign[:5])}), "
            "so loading it could run code. Use a model that digit_keras saved."
        )


def damaged(path: Path, error: Exception) -> RunError:
    cause = str(error).partition("\n")[0][:200]
    return RunError(f"{path} is missing or damaged ({cause}). Restore it, or train again.")
