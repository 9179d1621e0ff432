"""Looking at a network's layers: checking a user's own, describing them, setting precision."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import keras

from digit_keras.errors import SettingError
from digit_keras.network.models import INPUT_SHAPE, Architecture
from digit_keras.records.model_file import foreign_parts


def _leaves(model: keras.Model) -> Iterator[keras.Layer]:
    for layer in model.layers:
        if isinstance(layer, keras.Model):
            yield from _leaves(layer)
        elif not isinstance(layer, keras.layers.InputLayer):
            yield layer


def build(arch: Architecture, classes: int) -> keras.Model:
    """The network that `arch` returns, if it can be trained and saved as a run promises."""
    name = getattr(arch, "__name__", "arch")
    try:
        network = arch(classes)
        if not isinstance(network, keras.Model):
            raise TypeError(f"it returned {type(network).__name__}")
        shape = network.output_shape if network.built else network(keras.Input(INPUT_SHAPE)).shape
        if tuple(network.input_shape[1:]) != INPUT_SHAPE:
            raise ValueError(f"its input has shape {network.input_shape[1:]}")
    except (TypeError, ValueError, AttributeError) as error:
        raise SettingError(
            f"{name}(classes) must return a Sequential or Functional Keras model that takes "
            f"pictures of shape {INPUT_SHAPE}, but: {error}"
        ) from error
    if tuple(shape[1:]) != (classes,):
        raise SettingError(
            f"{name} gives outputs of shape {tuple(shape[1:])}, but the data has {classes} "
            "classes. End it with Flatten() and Dense(classes)."
        )
    return network


def check_own(network: keras.Model) -> None:
    """Refuse what would train badly without a word, or would not load in plain Keras."""
    for layer in reversed(list(_leaves(network))):
        activation = getattr(layer, "activation", None)
        if isinstance(layer, keras.layers.Softmax) or activation is keras.activations.softmax:
            raise SettingError(
                "arch ends in a softmax, but must give logits: training and the saved model add "
                "their own. End it with Dense(classes) and no activation."
            )
        if layer.weights:
            break
    for layer in _leaves(network):
        if foreign_parts(json.dumps(keras.saving.serialize_keras_object(layer))):
            raise SettingError(
                f"arch's layer {layer.name!r} runs code of your own, so plain Keras could not "
                "load the saved model. Use Keras's built-in layers and activations, not Lambda."
            )
        if type(layer).__name__.startswith("Random"):
            raise SettingError(
                f"arch has a {type(layer).__name__} layer, which would stay random in the saved "
                "model. Take it out, and set the strength of the warp with `augment`."
            )
    if not network.trainable_weights:
        raise SettingError("arch has no weights to train. End it with Dense(classes).")


def describe(network: keras.Model) -> list[dict[str, Any]]:
    """The kind, output shape and parameters of each layer."""
    return [
        {
            "name": layer.name,
            "kind": type(layer).__name__,
            "shape": list(keras.tree.flatten(layer.output)[0].shape[1:]),
            "parameters": int(layer.count_params()),
        }
        for layer in _leaves(network)
    ]


def fingerprint(network: keras.Model) -> str:
    """A hash of the layers' settings, less their names, which Keras numbers as it goes."""
    layers = [
        [type(layer).__name__, layer.get_config() | {"name": ""}] for layer in _leaves(network)
    ]
    return hashlib.sha256(json.dumps(layers, sort_keys=True, default=str).encode()).hexdigest()[:16]


def set_precision(network: keras.Model, policy: str) -> None:
    """Have every layer compute in a Keras dtype policy. The weights stay float32."""
    for layer in (network, *_leaves(network)):
        layer.dtype_policy = policy


def keep_statistics_fresh(network: keras.Model, steps: int) -> None:
    """Batch normalisation's usual momentum, 0.99, leaves its averages stale after a short run."""
    for layer in _leaves(network):
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = min(layer.momentum, max(1 - 30 / steps, 0.5))
