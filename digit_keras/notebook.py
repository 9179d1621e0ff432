"""What the notebooks need of papermill, and copying them out of the package."""

import ast
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from digit_keras.config import SETTINGS
from digit_keras.errors import RunError, unknown
from digit_keras.files import write_text

_INJECTED_CELL = "# Parameters\n"
# A notebook may well have an array of labels, or NumPy's functions of these names.
_EVERYDAY_NAMES = {"labels", "pseudo_labels", "invert", "transpose"}
_PAPERMILLS_OWN = ("PAPERMILL_INPUT_PATH", "PAPERMILL_OUTPUT_PATH")


def parameters(namespace: Mapping[str, Any], names: Collection[str] = SETTINGS) -> dict[str, Any]:
    """The values of `names` in a notebook's `globals()`, less those that are None.

    papermill only warns of an unknown parameter, and the run would go on with a default in its
    place. Here it is an error.
    """
    injected = _injected_names(namespace)
    for name in injected:
        if name not in names and name not in _PAPERMILLS_OWN:
            raise unknown("parameter", name, names)
    values = {name: namespace[name] for name in names if namespace.get(name) is not None}
    for name in _EVERYDAY_NAMES & values.keys():
        if not isinstance(values[name], str | int | Path):
            del values[name]
    return values | {name: _as_typed(name, values[name]) for name in injected if name in values}


def _injected_names(namespace: Mapping[str, Any]) -> list[str]:
    """The names that papermill's cell assigns, found in IPython's history of cells."""
    cells = [cell for cell in namespace.get("In", []) if cell.startswith(_INJECTED_CELL)]
    statements = ast.parse(cells[-1]).body if cells else []
    return [ast.unparse(line.targets[0]) for line in statements if isinstance(line, ast.Assign)]


def _as_typed(name: str, value: Any) -> Any:
    """papermill reads `-p run_name 007` as 7. Its command line still has what the user typed."""
    if type(value) not in (int, float):
        return value
    with suppress(psutil.Error, ValueError):
        for parent in psutil.Process().parents():
            words = parent.cmdline()
            for flag, key, text in zip(words, words[1:], words[2:], strict=False):
                if flag in ("-p", "--parameters") and key == name and float(text) == value:
                    return value if text == str(value) else text
    return value


def notebooks_folder() -> Path:
    """A wheel has the notebooks inside the package, and a checkout has them beside it."""
    package = Path(__file__).parent
    return inside if (inside := package / "notebooks").is_dir() else package.parent / "notebooks"


def copy_notebooks(folder: str | Path) -> list[Path]:
    """Copy the notebooks into `folder`, unless that would overwrite someone's changes."""
    texts = {
        Path(folder) / source.name: source.read_text(encoding="utf-8")
        for source in sorted(notebooks_folder().glob("*.ipynb"))
    }
    for path, text in texts.items():
        if path.exists() and path.read_bytes() != text.encode():
            raise RunError(f"{path} exists and differs from ours. Move it, or name another folder.")
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path, text in texts.items():
        write_text(path, text)
    return list(texts)
