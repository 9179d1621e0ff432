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
from digit_keras.notebook_cells import Cell
from digit_keras.status import notebook_shell

if TYPE_CHECKING:
    from digit_keras.api.lesson import Lesson
    from digit_keras.api.predicting import predict_and_save

__all__ = ["SETTINGS", "Lesson", "Settings", "load_keras", "parameters", "predict_and_save"]
__getattr__, __dir__ = lazy_names(
    __name__, {"Lesson": "api.lesson", "predict_and_save": "api.predicting"}
)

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
        self._variables: dict[str, Any] = self._shell.user_ns
        self._assigned: dict[str, Any] | None = None
        self._injected: dict[str, Any] = {}
        self._used: dict[str, tuple[Any, object]] = {}
        """The variables from other cells that the settings were made of, and their states."""
        self._hidden: dict[str, Any] = {}
        self._cell = Cell("")
        self._cells_since: int | None = None
        # Where no cell has the tag `parameters`, papermill puts its own first.
        first = Cell("".join(self._variables["In"][1:2]))
        if first.has_papermills_heading and first.assigned == first.resembling(names):
            self._injected = self._values_of(first.assigned)
        self._shell.events.register("pre_run_cell", self._before_cell)
        self._shell.events.register("post_run_cell", self._after_cell)

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            raise SettingError(f"To set {name}, write `{name} = ...` in the settings' cell.")
        super().__setattr__(name, value)

    def read_this_cell(self) -> None:
        """Take what this cell assigns, once it has run, in place of any earlier settings."""
        earlier = (self._assigned or {}) | self._injected
        if self._cells_since is not None:
            self._injected = {}
        self._assigned, self._cells_since = None, 0
        # With these out of the way, any that is there afterwards was set here, by whatever means.
        for name in (self._variables.keys() & self._names) - self._cell.used:
            value = self._variables.pop(name)
            if name not in earlier or earlier[name] is not value:
                self._hidden[name] = value

    def _before_cell(self, info: Any) -> None:
        self._cell = Cell(info.raw_cell)

    def _after_cell(self, result: Any) -> None:
        if self._cells_since is None or result is None or not result.info.raw_cell.strip():
            return
        cell = Cell(result.info.raw_cell)
        if self._cells_since == 0:
            if result.success:
                self._take_settings(cell)
            while self._hidden:
                self._variables.setdefault(*self._hidden.popitem())
        elif result.success and (
            (self._cells_since == 1 and cell.has_papermills_heading)
            or cell.is_papermills_for(self._names)
        ):
            self._injected |= self._values_of(cell.assigned)
        self._cells_since += 1

    def _take_settings(self, cell: Cell) -> None:
        self._assigned = self._values_of(cell.assigned | ({*self._names} - cell.used))
        used = self._values_of(cell.used - cell.assigned)
        self._used = {name: (value, _state_of(value)) for name, value in used.items()}

    def _values_of(self, names: Collection[str]) -> dict[str, Any]:
        return {name: self._variables[name] for name in names if name in self._variables}

    def checked(self) -> dict[str, Any]:
        """The settings that are not None. A misspelt or outdated one is an error."""
        if self._assigned is None:
            raise SettingError(
                "There are no settings yet. Run their cell, which starts with "
                "settings.read_this_cell(), and then this one."
            )
        given = self._assigned | self._injected
        _refuse_unknown(given, self._names)
        for name, (_, state) in self._used.items():
            if _state_of(self._variables.get(name)) != state:
                raise SettingError(
                    f"{name} has changed since the settings' cell ran. Run it again."
                )
        print_notes(
            f"The variable {name} was set outside the settings' cell, so it is not a setting."
            for name, value in self._values_of(self._names).items()
            if (name in given or isinstance(value, str | int | float))
            and all(value is not each.get(name) for each in (self._assigned, self._injected))
        )
        return _with_numbers_noted({n: given[n] for n in self._names if given.get(n) is not None})


def _state_of(value: object) -> object:
    """Plain data counts by its content, and anything else by its identity."""
    return repr(value) if type(value) in (str, int, float, tuple, list, dict) else id(value)


def parameters(namespace: Mapping[str, Any], names: Collection[str] = SETTINGS) -> dict[str, Any]:
    """The variables called `names` in a notebook's `globals()`, with papermill's `-p` over them.

    For a notebook without a settings' cell: any variable of such a name counts.
    """
    values = {name: namespace.get(name) for name in names}
    for name in _EVERYDAY_NAMES & values.keys():
        values[name] = values[name] if isinstance(values[name], str | int | Path) else None
    injected: dict[str, ast.expr] = {}
    for before, cell in pairwise(map(Cell, namespace.get("In", ()))):
        if cell.has_papermills_heading and not before.assigned.isdisjoint(names):
            injected = cell.values
    _refuse_unknown(injected, names)
    for name in injected.keys() & names:
        with suppress(ValueError):  # papermill writes only literals, so this cell is the user's
            values[name] = ast.literal_eval(injected[name])
    return _with_numbers_noted({name: v for name, v in values.items() if v is not None})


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
