"""Finding the finished runs that a user names."""

from os import PathLike
from pathlib import Path
from typing import Any

from digit_keras.api.arguments import comma_separated, one_or_many
from digit_keras.errors import RunError
from digit_keras.records.run_folder import RunFolder, find_run


def find_runs(runs: Any, reports: Path) -> list[Path]:
    """`runs` are `Run`s, paths, or names inside `reports`: one, a list, or text with commas."""
    return [folder for run in one_or_many(runs) for folder in _find(run, reports)]


def _find(run: Any, reports: Path) -> list[Path]:
    """The finished run that `run` names or, if it is a list with commas, each of them."""
    path = Path(run if isinstance(run, PathLike) else str(run)).expanduser()
    if found := find_run(path, reports):
        return [RunFolder(found).finished().path]
    if path.is_file():  # `reports/*` brings pages and tables along
        return []
    if "," in str(path):
        return [folder for part in comma_separated(str(path)) for folder in _find(part, reports)]
    raise RunError(
        f"There is no run '{path}', either as a path from {Path.cwd()} or inside {reports}. "
        "Name a folder that has a run.json, or set reports_dir."
    )
