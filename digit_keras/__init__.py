"""Train, compare, explain and ship handwritten-digit classifiers with Keras."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import wrapt

from digit_keras.environment import configure_backends
from digit_keras.lazy import lazy_names
from digit_keras.stopping import make_stop_safe

if TYPE_CHECKING:
    from digit_keras import explain as explain
    from digit_keras import models as models
    from digit_keras import notebook as notebook
    from digit_keras import plots as plots
    from digit_keras import report as report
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
    from digit_keras.data.inputs import read_inputs as read_inputs
    from digit_keras.errors import DigitKerasError as DigitKerasError
    from digit_keras.input_pipeline import to_tf_dataset as to_tf_dataset
    from digit_keras.layers import RandomWarp as RandomWarp
    from digit_keras.optimizers import Muon as Muon
    from digit_keras.optimizers import OneCycle as OneCycle
    from digit_keras.recipes import Recipe as Recipe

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
    "explain": "explain",
    "explore": "api.exploring",
    "load_dataset": "api.training",
    "notebook": "notebook",
    "open_export": "api.exported",
    "open_run": "api.run",
    "plots": "plots",
    "record": "api.training",
    "read_inputs": "data.inputs",
    "report": "report",
    "sweep": "api.sweeping",
    "train": "api.training",
}
__all__ = sorted(_HOMES)
__getattr__, __dir__ = lazy_names(__name__, _HOMES, with_keras=_KERAS_PARTS)


configure_backends()
make_stop_safe()


@wrapt.when_imported("keras")
def _register_with_keras(_: Any) -> None:
    """So that `import digit_keras` is enough for Keras to load a model that holds our parts."""
    for module in ("layers", "optimizers"):
        import_module(f"{__name__}.{module}")
