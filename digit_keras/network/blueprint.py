"""Anyone's model as plain data, from which each member builds a copy of its own."""

import hashlib
import inspect
import json
import math
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import keras
import numpy as np
from keras import ops

from digit_keras.data.pictures import INPUT_SHAPE, SIDE
from digit_keras.errors import SettingError
from digit_keras.network.interface import UNTRAINED, Interface, find_interface, relative_loss
from digit_keras.network.own_code import Serialised, cannot_copy
from digit_keras.network.structure import sublayers


class LayerState(NamedTuple):
    """What a layer's config leaves out, or may."""

    variables: dict[str, np.ndarray]
    trainable: list[bool]
    """The layer's flag, then those of its own weights."""
    sublayers: list["LayerState"]


_NUMBER_OF_CLASSES = re.compile(
    r"((n|nb|no|num|number)_?(of_)?)?(classes|labels)|class_count", re.I
)
_SHAPES_TO_TRY = (INPUT_SHAPE, (SIDE * SIDE,), (SIDE, SIDE))


@dataclass(frozen=True, eq=False)
class Blueprint:
    layers: Serialised
    state: LayerState
    interface: Interface
    outputs: int
    """One for each class, or one alone for two classes."""
    trained: bool = False
    """Whether these weights already read the pictures."""

    @classmethod
    def of(cls, network: keras.Model, interface: Interface, outputs: int) -> Self:
        """The network's layers and weights as they are now. It is left as it was."""
        layers = Serialised.of("The model", network, _uncompiled)
        return cls(layers, _state_of(network), interface, outputs)

    def build(self) -> keras.Model:
        """A new, uncompiled network with these weights."""
        with warnings.catch_warnings(action="ignore"):  # the user has heard these of the original
            network = self.layers.copy()
            network(ops.zeros((1, *self.interface.input_shape)), training=False)
        _set_state(network, self.state)
        return network

    def has_trained_parts(self) -> bool:
        """Biases start out all alike."""
        weights = self.build().weights
        return self.trained or any(
            "bias" in w.name and len(np.unique(w.numpy())) > 2 for w in weights
        )

    def fingerprint(self) -> str:
        """A short hash of the layers, their wiring, their own code and what they have learnt."""
        digest = hashlib.sha256(json.dumps(self.layers.describe()).encode())
        # Random first kernels are left out, since a script that is run again draws others.
        # A part that was trained shows in its biases.
        for weight in self.build().weights:
            if self.trained or weight.ndim < 2 or not weight.trainable:
                digest.update(weight.numpy().tobytes())
        return digest.hexdigest()[:16]


def model_from(arch: Callable[..., Any], classes: int) -> keras.Model:
    """`arch` is a model, or a function of no arguments or of the number of classes."""
    if isinstance(arch, keras.Layer):
        model = arch
    else:
        parameters = list(inspect.signature(arch).parameters.values())
        required = [
            p.name for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL
        ]
        # As in `def build(input_shape, num_classes=10, dropout=0.2)`.
        given: dict[str, Any] = {name: INPUT_SHAPE for name in required if "shape" in name}
        given |= {p.name: classes for p in parameters if _NUMBER_OF_CLASSES.fullmatch(p.name)}
        others = [name for name in required if name not in given]
        if len(others) > 1 or (others and given):
            raise SettingError(
                f"arch takes {', '.join(required)}, but we can give it only the number of classes. "
                "Call it yourself, and give the model as arch."
            )
        model = arch(classes) if others else arch(**given)
    if not isinstance(model, keras.Model):
        raise SettingError(
            f"arch must be a Keras model, or return one, but gave {type(model).__name__}."
        )
    return model


def blueprint_of_own(
    model: keras.Model, classes: int, pictures: np.ndarray, labels: np.ndarray
) -> Blueprint:
    """Copy a user's model, and try the copy on some pictures (0 to 1) with their class numbers."""
    blueprint, network = _first_that_fits(model, classes)
    shape = blueprint.interface.input_shape
    interface = find_interface(network, shape, pictures, labels)
    if model.built and len(network.weights) > len(model.weights) > 0:
        raise SettingError(
            "A layer is shared by two models inside the model, and Keras's copy would untie it. "
            "Call that layer twice within one Functional model, or use model.fit yourself."
        )
    if model.built and blueprint.layers.config == Serialised.of("", model, _uncompiled).config:
        ours, theirs = (interface.run(each, pictures) for each in (network, model))
        if not np.allclose(ours, theirs, rtol=1e-2, atol=1e-3, equal_nan=True):
            raise cannot_copy("The model", "its copy gives other answers.")
    trained = relative_loss(network, interface, pictures, labels) < UNTRAINED
    return replace(blueprint, state=_state_of(network), interface=interface, trained=trained)


def compile_options_of(model: keras.Model) -> dict[str, Any]:
    """Copies of the arguments that `model` was compiled with, if it was."""
    if not model.compiled:
        return {}
    # The optimiser in use, whose rate may have been changed since.
    optimizer = getattr(model.optimizer, "inner_optimizer", model.optimizer)
    options = Serialised.of("The model's loss or metrics", model, keras.Model.get_compile_config)
    copied = options.copy()
    [loss] = keras.tree.flatten([copied["loss"]])  # the one output's, in a list or by its name
    return copied | {"optimizer": optimizer, "loss": loss}


def _first_that_fits(model: keras.Model, classes: int) -> tuple[Blueprint, keras.Model]:
    """A model without an Input layer may be meant for pictures, or for their rows of pixels."""
    blueprint, problems = Blueprint.of(model, Interface(), classes), []
    blueprint = replace(blueprint, layers=_never_forced_to_train(blueprint.layers))
    for shape in _input_shapes(model):
        fitting = replace(blueprint, interface=Interface(shape))
        try:
            network = fitting.build()
            outputs = keras.tree.flatten(network(ops.zeros((2, *shape)), training=False))
        except Exception as error:  # the user's layers may raise anything
            problems.append(f"A copy of the model fails on pictures of shape {shape}: {error}")
            continue
        found = [tuple(output.shape[1:]) for output in outputs]
        if found == [(classes,)] or (found == [(1,)] and classes == 2):
            return replace(fitting, outputs=found[0][0]), network
        problems.append(
            f"The model gives outputs of shape {', '.join(map(str, found))}, but the data has "
            f"{classes} classes. End it with one Dense({classes}), after Flatten() if need be."
        )
    raise SettingError(problems[0])


def _input_shapes(model: keras.Model) -> tuple[tuple[int, ...], ...]:
    built_for = model.get_build_config() or {}
    shape = getattr(model, "input_shape", None) or built_for.get("input_shape")
    if not shape:
        return _SHAPES_TO_TRY
    if isinstance(shape, tuple | list) and all(isinstance(size, int | None) for size in shape):
        shape = tuple(size or SIDE for size in shape[1:])
        if math.prod(shape) == SIDE * SIDE:
            return (shape,)
    raise SettingError(
        f"The model takes inputs of shape {shape}, but the pictures have {SIDE} × {SIDE} grey "
        f"pixels. Start it with Input({INPUT_SHAPE}), and resize or pad them inside it."
    )


def _uncompiled(network: keras.Model) -> Any:
    config = keras.saving.serialize_keras_object(network)
    return _without(config, lambda key, value: key == "compile_config")


def _never_forced_to_train(layers: Serialised) -> Serialised:
    """A layer that is called with `training=True` would stay random in the saved model."""
    config = _without(layers.config, lambda key, value: key == "training" and value is True)
    return replace(layers, config=config)


def _without(config: Any, unwanted: Callable[[str, Any], bool]) -> Any:
    return json.loads(
        json.dumps(config),
        object_hook=lambda part: {k: v for k, v in part.items() if not unwanted(k, v)},
    )


def _state_of(layer: keras.Layer) -> LayerState:
    """Layer by layer, because a model that is not built yet may hold parts that are trained."""
    own: dict[str, Any] = {}
    if layer.built:
        layer.save_own_variables(own)
    return LayerState(
        {name: np.array(ops.convert_to_numpy(value)) for name, value in own.items()},
        [each.trainable for each in (layer, *layer._trainable_variables)],
        [_state_of(each) for each in sublayers(layer, recursive=False)],
    )


def _set_state(layer: keras.Layer, state: LayerState) -> None:
    if state.variables:
        layer.load_own_variables(state.variables)
    for each, trainable in zip((layer, *layer._trainable_variables), state.trainable, strict=False):
        each.trainable = trainable
    for each, its_state in zip(sublayers(layer, recursive=False), state.sublayers, strict=False):
        _set_state(each, its_state)
