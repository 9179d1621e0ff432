"""Train, compare, explain and ship handwritten-digit classifiers with Keras."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from digit_keras import notebook as notebook
    from digit_keras import plots as plots
    from digit_keras.api.comparing import compare as compare
    from digit_keras.api.exploring import explore as explore
    from digit_keras.api.run import Run as Run
    from digit_keras.api.run import open_run as open_run
    from digit_keras.api.sweeping import sweep as sweep
    from digit_keras.api.training import train as train
    from digit_keras.config import Config as Config
    from digit_keras.errors import DigitKerasError as DigitKerasError

# Each name is imported on first use, so that `--help` does not wait for pandas.
_HOMES = {
    "Config": "config",
    "DigitKerasError": "errors",
    "Run": "api.run",
    "compare": "api.comparing",
    "explore": "api.exploring",
    "notebook": "notebook",
    "open_run": "api.run",
    "plots": "plots",
    "sweep": "api.sweeping",
    "train": "api.training",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_HOMES[name]}")
    return module if name == _HOMES[name] else getattr(module, name)


def __dir__() -> list[str]:
    return __all__
