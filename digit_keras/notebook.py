"""What the notebooks need: their settings, and the steps that they leave to the package."""

import ast
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from digit_keras.config import SETTINGS
from digit_keras.environment import load_keras
from digit_keras.errors import SettingError, unknown
from digit_keras.lazy import lazy_names
from digit_keras.messages import print_notes
from digit_keras.status import notebook_shell

if TYPE_CHECKING:
    from digit_keras.api.lesson import Lesson
    from digit_keras.api.predicting import predict_and_save

__all__ = ["SETTINGS", "Lesson", "Settings", "load_keras", "parameters", "predict_and_save"]
__getattr__, __dir__ = lazy_names(
    __name__, {"Lesson": "api.lesson", "predict_and_save": "api.predicting"}
)

_PAPERMILLS_HEADING = "# Parameters\n"
_PAPERMILLS_OWN = ("PAPERMILL_INPUT_PATH", "PAPERMILL_OUTPUT_PATH")
_TEXTS = {"run_name", "run", "runs", "data", "test_data", "inputs", "start_from", "reports_dir"}
# A notebook may well have an array of labels, or NumPy's functions of these names.
_EVERYDAY_NAMES = {"labels", "pseudo_labels", "invert", "transpose"}


class Settings:
    """A notebook's settings: what one cell assigns, with papermill's `-p` over it.

    No variable from any other cell is a setting.

    Args:
        names: The settings that may be assigned; by default, those of `dk.train`.

    Example, in three cells, of which the second has the tag `parameters`:

        settings = dk.notebook.Settings()

        settings.read_this_cell()
        arch = "big"

        run = dk.train(**settings.checked())
    """

    def __init__(self, names: Collection[str] = SETTINGS) -> None:
        self._names, self._shell = names, notebook_shell()
        if not self._shell:
            raise SettingError("Settings needs a notebook. In a script, name them in the call.")
        self._assigned: dict[str, Any] | None = None
        self._used: dict[str, Any] = {}
        """The variables from other cells that the settings were made of."""
        self._cells_since: int | None = None
        self._shell.events.register("post_run_cell", self._after_cell)

    def read_this_cell(self) -> None:
        """Take what this cell assigns, once it has run, in place of any earlier settings."""
        self._assigned, self._cells_since = None, 0

    def _after_cell(self, result: Any) -> None:
        if self._cells_since is None or result is None or not result.info.raw_cell.strip():
            return
        source, variables = result.info.raw_cell, self._shell.user_ns
        if self._cells_since == 0 and result.success:
            assigned, used = _names_in(self._shell.transform_cell(source))
            self._assigned = {name: variables[name] for name in assigned if name in variables}
            self._used = {name: variables[name] for name in used - assigned if name in variables}
        elif self._cells_since == 1 and self._assigned is not None:
            injected = _names_in(source)[0] if _is_papermills(source) and result.success else ()
            self._assigned |= {name: variables[name] for name in injected}
        self._cells_since += 1

    def checked(self) -> dict[str, Any]:
        """The settings that are not None. A misspelt or outdated one is an error."""
        if (assigned := self._assigned) is None:
            raise SettingError(
                "There are no settings yet. Run their cell, which starts with "
                "settings.read_this_cell(), and then this one."
            )
        _refuse_unknown(assigned, self._names)
        variables = self._shell.user_ns
        for name, value in self._used.items():
            if variables.get(name) is not value:
                raise SettingError(
                    f"{name} has changed since the settings' cell ran. Run it again."
                )
        values = {name: assigned[name] for name in self._names if assigned.get(name) is not None}
        print_notes(
            f"The variable {name} was set outside the settings' cell, so it is not a setting."
            for name in self._names
            if name in assigned and variables.get(name, assigned[name]) is not assigned[name]
        )
        return _with_numbers_noted(values)


def parameters(namespace: Mapping[str, Any], names: Collection[str] = SETTINGS) -> dict[str, Any]:
    """The variables called `names` in a notebook's `globals()`, with papermill's `-p` over them.

    For a notebook without a settings' cell: any variable of such a name counts.
    """
    values = {name: namespace.get(name) for name in names}
    for name in _EVERYDAY_NAMES & values.keys():
        values[name] = values[name] if isinstance(values[name], str | int | Path) else None
    injected: dict[str, Any] = {}
    for before, cell in pairwise(namespace.get("In", ())):
        if _is_papermills(cell) and not _names_in(before)[0].isdisjoint(names):
            injected = {line.targets[0].id: line.value for line in _assignments(cell)}
    _refuse_unknown(injected, names)
    for name in injected.keys() & names:
        with suppress(ValueError):  # papermill writes only literals, so this cell is the user's
            values[name] = ast.literal_eval(injected[name])
    return _with_numbers_noted({name: v for name, v in values.items() if v is not None})


def _is_papermills(source: str) -> bool:
    return source.startswith(_PAPERMILLS_HEADING)


def _assignments(source: str) -> list[Any]:
    return [line for line in ast.parse(source).body if isinstance(line, ast.Assign)]


def _names_in(source: str) -> tuple[set[str], set[str]]:
    """The variables that a cell assigns, and those that it reads, outside its definitions."""
    definitions = ast.FunctionDef | ast.ClassDef
    lines = [line for line in ast.parse(source).body if not isinstance(line, definitions)]
    nodes = [node for line in lines for node in ast.walk(line)]
    targets = [n.targets if isinstance(n, ast.Assign) else [n.target] for n in _assigning(nodes)]
    stored = [node for each in targets for target in each for node in ast.walk(target)]
    return _variables(stored, ast.Store), _variables(nodes, ast.Load)


def _assigning(nodes: list[ast.AST]) -> list[ast.Assign | ast.AnnAssign]:
    return [node for node in nodes if isinstance(node, ast.Assign | ast.AnnAssign)]


def _variables(nodes: list[ast.AST], use: type) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, use)}


def _refuse_unknown(assigned: Collection[str], names: Collection[str]) -> None:
    """papermill only warns of an unknown parameter, and a default would take its place."""
    for name in sorted(assigned):
        if name not in (*names, *_PAPERMILLS_OWN) and not name.startswith("_"):
            advice = "A variable of your own goes in another cell, or starts with _."
            raise SettingError(f"{unknown('parameter', name, names)} {advice}")


def _with_numbers_noted(values: dict[str, Any]) -> dict[str, Any]:
    print_notes(
        f"{name} is the number {value}. papermill's -p reads 007 as 7; -r keeps the text."
        for name, value in values.items()
        if name in _TEXTS and type(value) in (int, float)
    )
    return values
