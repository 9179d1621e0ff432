"""Notebooks for Kaggle with the internet off: our own, each carrying a copy of the package."""

import ast
import base64
import hashlib
import io
import json
import os
import re
import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from digit_keras.environment import kaggle_root, on_kaggle
from digit_keras.errors import RunError, SettingError, unknown
from digit_keras.files import whole_file, write_text
from digit_keras.notebook_files import notebooks_folder
from digit_keras.records.outputs import is_replaceable, remember

Json = dict[str, Any]

# For each notebook: the variable that it leaves its result in, and that result's submission.
_OF_THE_LEADER = "comparison.folders[comparison.table.run.iloc[0]].submission_path"
_SUBMISSIONS = {
    "train": ("run", "run.folder.submission_path"),
    "compare": ("comparison", _OF_THE_LEADER),
    "build_your_own": ("comparison", _OF_THE_LEADER),
    "from_scratch": ("submission_path", "submission_path"),
}
_CARRIED = (".py", ".j2", ".css", ".js", "ink_finder.npz")
_LEFT_OUT = {"cli.py", "__main__.py"}
_NO_USER = "your-user-name"

_UNPACK = """\
# The digit_keras package, zipped, because Kaggle may be offline. There is nothing to edit here.
import atexit, base64, io, shutil, sys, tempfile, zipfile

if "digit_keras" not in sys.modules:
    sys.path.insert(0, tempfile.mkdtemp())
    atexit.register(shutil.rmtree, sys.path[0], ignore_errors=True)
    zipfile.ZipFile(io.BytesIO(base64.b64decode("{package}"))).extractall(sys.path[0])
from digit_keras.kaggle import hand_in"""

_ON_KAGGLE = """

**On Kaggle:** add the Digit Recognizer competition as an input, and run all cells. The folded \
cell carries the code, so the internet can stay off. The guesses go to `submission.csv`."""


@dataclass(frozen=True)
class Kernel:
    """A folder that `kaggle kernels push` takes."""

    notebook_path: Path
    metadata_path: Path
    id: str

    def __str__(self) -> str:
        lacks_user = self.id.startswith(f"{_NO_USER}/")
        first = f"put your Kaggle user name in the `id` of {self.metadata_path.name} and "
        return (
            f"Wrote {self.notebook_path} and {self.metadata_path}.\n"
            f"Import the notebook on Kaggle, or {first if lacks_user else ''}give its folder to "
            "`kaggle kernels push -p`."
        )


def write_kernel(folder: str | Path, *, notebook: str = "train", user: str | None = None) -> Kernel:
    """Write a self-contained notebook and its kernel-metadata.json, keeping a user's edits."""
    name = notebook.strip().lower().removesuffix(".ipynb").replace("-", "_")
    if name not in _SUBMISSIONS:
        raise unknown("notebook", notebook, _SUBMISSIONS)
    if user is not None and not re.fullmatch(r"[\w.-]+", user):
        raise SettingError(f"user must be the name in your Kaggle profile's address, not {user!r}.")
    folder = Path(folder).expanduser()
    notebook_path, metadata_path = folder / f"{name}.ipynb", folder / "kernel-metadata.json"
    if notebook_path.exists() and not _is_as_generated(notebook_path):
        raise RunError(f"{notebook_path} has changes of your own. Move it, or name another folder.")
    metadata = _metadata(name, user, metadata_path)
    folder.mkdir(parents=True, exist_ok=True)
    write_text(notebook_path, json.dumps(_notebook(name), indent=1) + "\n")
    write_text(metadata_path, json.dumps(metadata, indent=2) + "\n")
    return Kernel(notebook_path, metadata_path, metadata["id"])


def hand_in(submission: Path | None) -> None:
    """Copy a submission to where Kaggle collects it; away from Kaggle, to the working folder."""
    folder = kaggle_root() / "working" if on_kaggle() else Path.cwd()
    path = folder / "submission.csv"
    if submission is None or not submission.exists():
        older = f" {path} is an older one." * path.exists()
        print(f"This run has no test data, so it wrote no submission.csv.{older}")
        return
    folder.mkdir(exist_ok=True)
    # On Kaggle, running the notebook is asking for that very file.
    if not (on_kaggle() or is_replaceable(path)):
        print(f"Submission: {submission}. {path} is a file of your own, so it was left as it is.")
        return
    with whole_file(path) as draft:
        shutil.copyfile(submission, draft)
    remember(path)
    print(f"Submission: {path}, from {submission.parent}")


def _notebook(name: str) -> Json:
    notebook = json.loads((notebooks_folder() / f"{name}.ipynb").read_bytes())
    cells = notebook["cells"]
    for cell in cells:
        cell["source"] = "".join(cell["source"])
    cells[0]["source"] += _ON_KAGGLE
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    _add_hand_in(code, *_SUBMISSIONS[name])
    first_use = next(cell for cell in code if "digit_keras" in cell["source"])
    cells.insert(cells.index(first_use), _package_cell())
    notebook["metadata"]["generated_cells"] = _fingerprint(cells)
    return notebook


def _add_hand_in(code: list[Json], variable: str, submission: str) -> None:
    """Hand in right where the result is made, so that running that cell again does so too."""
    cell, statement = next(
        (cell, statement)
        for cell in reversed(code)
        for statement in ast.parse(cell["source"]).body
        if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == variable
    )
    lines = cell["source"].split("\n")
    lines.insert(statement.end_lineno, f"hand_in({submission})")
    cell["source"] = "\n".join(lines)


def _package_cell() -> Json:
    return {
        "cell_type": "code",
        "execution_count": None,
        "id": "package",
        "metadata": {"_kg_hide-input": True, "jupyter": {"source_hidden": True}},
        "outputs": [],
        "source": _UNPACK.format(package=base64.b64encode(_zipped_package()).decode()),
    }


def _zipped_package() -> bytes:
    package, content = Path(__file__).parent, io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path in sorted(package.rglob("*")):
            if path.name.endswith(_CARRIED) and path.name not in _LEFT_OUT:
                # A ZipInfo of our own has no file's date, so the same source gives the same bytes.
                entry = zipfile.ZipInfo(path.relative_to(package.parent).as_posix())
                archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _fingerprint(cells: list[Json]) -> str:
    content = [["".join(cell["source"]), cell.get("outputs")] for cell in cells]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def _is_as_generated(path: Path) -> bool:
    try:
        notebook = json.loads(path.read_bytes())
        return notebook["metadata"]["generated_cells"] == _fingerprint(notebook["cells"])
    except (ValueError, KeyError, TypeError):
        return False


def _slug(name: str) -> str:
    return f"digit-keras-{name.replace('_', '-')}"


def _metadata(name: str, user: str | None, path: Path) -> Json:
    """Kaggle's settings for the notebook. Whatever the user has set in `path` stays."""
    try:
        kept = json.loads(path.read_bytes()) if path.exists() else {}
        owner, _, slug = kept.get("id", "").partition("/")
    except (ValueError, AttributeError) as error:
        raise RunError(f"{path} is damaged ({error}). Mend it, or delete it.") from None
    identity = {"title": _slug(name).replace("-", " "), "code_file": f"{name}.ipynb"}
    if kept and kept.get("code_file") != identity["code_file"]:
        if slug not in map(_slug, _SUBMISSIONS):
            raise RunError(f"{path} belongs to another notebook. Name another folder.")
        kept, slug = kept | identity, ""
    owner = user or owner or os.environ.get("KAGGLE_USERNAME") or _NO_USER
    defaults = {
        "language": "python",
        "kernel_type": "notebook",
        "is_private": True,
        "enable_gpu": False,
        "enable_internet": False,
        "competition_sources": ["digit-recognizer"],
    }
    if kept.get("enable_gpu") in (True, "true"):  # Left to Kaggle, it may be an old card.
        defaults["machine_shape"] = "NvidiaTeslaT4"
    return {"id": ""} | identity | defaults | kept | {"id": f"{owner}/{slug or _slug(name)}"}
