"""Train, compare, explain and ship handwritten-digit classifiers with Keras."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import wrapt

from digit_keras.environment import ask_for_onednn, load_keras

if TYPE_CHECKING:
    from digit_keras import models as models
    from digit_keras import notebook as notebook
    from digit_keras import plots as plots
    from digit_keras.api.comparing import compare as compare
    from digit_keras.api.exploring import explore as explore
    from digit_keras.api.exported import open_export as open_export
    from digit_keras.api.run import Run as Run
    from digit_keras.api.run import open_run as open_run
    from digit_keras.api.sweeping import sweep as sweep
    from digit_keras.api.training import blend as blend
    from digit_keras.api.training import load_dataset as load_dataset
    from digit_keras.api.training import record as record
    from digit_keras.api.training import train as train
    from digit_keras.config import Config as Config
    from digit_keras.errors import DigitKerasError as DigitKerasError
    from digit_keras.input_pipeline import to_tf_dataset as to_tf_dataset
    from digit_keras.layers import RandomWarp as RandomWarp
    from digit_keras.optimizers import Muon as Muon
    from digit_keras.optimizers import OneCycle as OneCycle
    from digit_keras.recipes import Recipe as Recipe

# Each name is imported on first use, so that `--help` waits for neither pandas nor Keras.
_KERAS_PARTS = {
    "Muon": "optimizers",
    "OneCycle": "optimizers",
    "RandomWarp": "layers",
    "models": "models",
    "to_tf_dataset": "input_pipeline",
}
_HOMES = _KERAS_PARTS | {
    "Config": "config",
    "DigitKerasError": "errors",
    "Recipe": "recipes",
    "Run": "api.run",
    "blend": "api.training",
    "compare": "api.comparing",
    "explore": "api.exploring",
    "load_dataset": "api.training",
    "notebook": "notebook",
    "open_export": "api.exported",
    "open_run": "api.run",
    "plots": "plots",
    "record": "api.training",
    "sweep": "api.sweeping",
    "train": "api.training",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name in _KERAS_PARTS:
        load_keras()
    module = import_module(f"{__name__}.{_HOMES[name]}")
    return module if name == _HOMES[name] else getattr(module, name)


def __dir__() -> list[str]:
    return __all__


ask_for_onednn()


@wrapt.when_imported("keras")
def _register_with_keras(_: Any) -> None:
    """So that `import digit_keras` is enough for Keras to load a model that holds our parts."""
    for module in ("layers", "optimizers"):
        import_module(f"{__name__}.{module}")
