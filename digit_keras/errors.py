"""The errors that a user can act on. Each message names the cause and the fix."""

import difflib
from collections.abc import Collection


class DigitKerasError(Exception):
    """The base of all our errors. The command line prints these without a traceback."""

    def _render_traceback_(self) -> list[str]:
        """IPython's hook: a notebook, too, shows the message alone."""
        return [f"{type(self).__name__}: {self}"]


class SettingError(DigitKerasError, ValueError):
    """A setting is unknown or impossible."""


class DataError(DigitKerasError, ValueError):
    """A file or array is missing, broken, ambiguous or past a limit."""


class RunError(DigitKerasError):
    """A run folder cannot be used as asked."""


class TrainingError(DigitKerasError):
    """Training went wrong and gave no model."""


def unknown(kind: str, name: object, choices: Collection[str]) -> SettingError:
    """The error for a name that is not among `choices`, with the nearest one."""
    nearest = difflib.get_close_matches(str(name).lower(), choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return SettingError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")
