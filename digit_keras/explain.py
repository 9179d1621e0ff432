"""The numbers behind the plots, for a model of your own. Only `look_inside` needs Keras."""

from typing import TYPE_CHECKING

from digit_keras.analysis.explanation import flatten_to_map, occlusion
from digit_keras.analysis.robustness import robustness
from digit_keras.lazy import lazy_names

if TYPE_CHECKING:
    from digit_keras.engine.inside import look_inside

__all__ = ["flatten_to_map", "look_inside", "occlusion", "robustness"]
__getattr__, __dir__ = lazy_names(
    __name__, {"look_inside": "engine.inside"}, with_keras=["look_inside"]
)
