"""Making sure, without Keras, that a model file is plain data.

Keras's safe mode refuses pickled functions. It still lets a file name most functions of Keras
for a layer to call, import packages such as keras_hub, and point a layer at other files.
"""

import json
import re
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from digit_keras.errors import RunError

_MEMBERS = {"config.json", "metadata.json", "model.weights.h5"}
_LARGEST_CONFIG = 200_000_000

_VALUES = {"__ellipsis__", "__keras_tensor__", "__numpy__", "__slice__", "__tensor__", "__tuple__"}
# "builtins" is how Keras marks its own losses and activations; it looks nowhere else for them.
_MODULES = re.compile(
    r"builtins|keras|keras\.(src\.)?(activations|constraints|dtype_policies|initializers|layers"
    r"|losses|metrics|ops|optimizers|regularizers)(\.\w+)*|keras\.src\.models\.(functional|sequential)"
)
_RUN_CODE = {"__lambda__", "FlaxLayer", "JaxLayer", "TFSMLayer", "TorchModuleWrapper"}
_READ_FILES = {"IndexLookup", "IntegerLookup", "StringLookup", "TextVectorization"}


def foreign_parts(config_json: str | bytes, own_code: Collection[str] = ()) -> list[str]:
    """The names of whatever in a serialised model is neither built-in Keras nor `own_code`."""
    found = []

    def is_own(part: Any) -> bool:
        if not (isinstance(part, dict) and "module" in part):  # without, Keras takes it for legacy
            return False
        if part.get("class_name") == "function":
            return isinstance(part.get("config"), str) and part["config"] in own_code
        name = part.get("registered_name")
        return isinstance(name, str) and name in own_code

    def inspect(part: dict[str, Any]) -> dict[str, Any]:
        name, module = str(part.get("class_name", "")), str(part.get("module"))
        if name == "Lambda":
            config = part.get("config")
            if not (isinstance(config, dict) and is_own(config.get("function"))):
                found.append(name)
        elif name in _RUN_CODE | _READ_FILES:
            found.append(name)
        elif name and name not in _VALUES and not _MODULES.fullmatch(module) and not is_own(part):
            found.append(f"{module}.{name}" if part.get("module") else name)
        return part

    json.loads(config_json, object_hook=inspect)
    return list(dict.fromkeys(found))


def check_model_file(path: Path, own_code: Collection[str] = ()) -> None:
    """Refuse a file that is not a Keras model of built-in layers and their weights.

    It may also name `own_code`. The caller must hand each of those names to Keras as a custom
    object, or Keras would look for it where the file says.
    """
    try:
        with zipfile.ZipFile(path) as archive, archive.open("config.json") as config:
            foreign = foreign_parts(config.read(_LARGEST_CONFIG), own_code)
            foreign += sorted(set(archive.namelist()) - _MEMBERS)
    except (OSError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise damaged(path, error) from error
    if foreign:
        raise RunError(
            f"{path} holds more than plain Keras layers and weights ({', '.join(foreign[:5])}), "
            "so loading it could run code. Use a model that digit_keras saved."
        )


def in_order_of_use(path: Path, own_code: Collection[str]) -> list[str]:
    """These names as a checked model's layers come to them, which alone tells lambdas apart."""
    with zipfile.ZipFile(path) as archive:
        config = archive.read("config.json").decode()
    return sorted(own_code, key=lambda name: config.find(json.dumps(name)))


def damaged(path: Path, error: Exception) -> RunError:
    cause = str(error).partition("\n")[0][:200]
    return RunError(f"{path} is missing or damaged ({cause}). Restore it, or train again.")
