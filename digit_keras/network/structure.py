"""Looking at a network's layers, whether it is sequential, functional, nested or subclassed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import keras

from digit_keras.layers import straight_through_relu
from digit_keras.records.schema import LayerRecord


class Call(NamedTuple):
    layer: keras.Layer
    inputs: Any
    outputs: Any


def sublayers(layer: keras.Layer, *, recursive: bool = True) -> list[keras.Layer]:
    """Keras has no public list of the layers inside a layer."""
    inside = layer._flatten_layers(include_self=False, recursive=recursive)
    return [each for each in inside if not isinstance(each, keras.layers.InputLayer)]


def leaves(model: keras.Model) -> list[keras.Layer]:
    """A model's layers, with those of the models inside it in their place."""
    found = []
    for layer in sublayers(model, recursive=False):
        found += leaves(layer) if isinstance(layer, keras.Model) else [layer]
    return list(dict.fromkeys(found))


@contextmanager
def recording(watched: Sequence[keras.Layer]) -> Iterator[list[Call]]:
    """Note each call of these layers, in order.

    Keras has no hooks on every backend, and its graph of layers does not reach into nested or
    subclassed models. So each layer's `call` is wrapped for the while.
    """
    calls: list[Call] = []

    def recorded(layer: keras.Layer, call: Callable[..., Any]) -> Callable[..., Any]:
        def record(*arguments: Any, **options: Any) -> Any:
            outputs = call(*arguments, **options)
            calls.append(Call(layer, [*arguments, *options.values()][0], outputs))
            return outputs

        return record

    for layer in watched:
        vars(layer)["call"] = recorded(layer, layer.call)
    try:
        yield calls
    finally:
        for layer in watched:
            del vars(layer)["call"]


def describe(network: keras.Model, inputs: Any) -> list[LayerRecord]:
    """The kind, output shape and parameters of each layer."""
    with recording(leaves(network)) as calls:
        network(inputs, training=False)
    outputs = {call.layer: keras.tree.flatten(call.outputs)[0] for call in calls}
    return [
        {
            "name": layer.name,
            "kind": type(layer).__name__,
            "shape": list(output.shape[1:]),
            "parameters": int(layer.count_params()),
        }
        for layer, output in outputs.items()
    ]


def set_precision(network: keras.Model, policy: str) -> None:
    """Have the layers compute in a Keras dtype policy. The weights and the head stay float32."""
    for layer in (network, *_body_and_head(network)[0]):
        layer.dtype_policy = policy


def fit_value_ranges(network: keras.Model, white: Any) -> None:
    """Keras's colour layers take pixels to run to 255, and would wash out those that run to 1."""
    if colouring := [
        x for x in sublayers(network) if list(getattr(x, "value_range", ())) == [0, 255]
    ]:
        with recording(colouring) as calls:
            network(white, training=False)
        for call in calls:
            if keras.ops.max(call.inputs) < 2:
                call.layer.value_range = (0, 1)


def keep_outputs_alive(network: keras.Model) -> None:
    """Under a final ReLU, a class whose output falls below zero would never be guessed again."""
    for layer in _body_and_head(network)[1]:
        if getattr(layer, "activation", None) is keras.activations.relu:
            layer.activation = straight_through_relu


def _body_and_head(network: keras.Model) -> tuple[list[keras.Layer], list[keras.Layer]]:
    """The head begins at the last layer that has weights."""
    layers = leaves(network)
    last = max((place for place, layer in enumerate(layers) if layer.weights), default=0)
    return layers[:last], layers[last:]


def keep_statistics_fresh(network: keras.Model, steps: int) -> None:
    """Batch normalisation's usual momentum, 0.99, leaves its averages stale after a short run."""
    for layer in sublayers(network):
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = min(layer.momentum, max(1 - 30 / steps, 0.5))
