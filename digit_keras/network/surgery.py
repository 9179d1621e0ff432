"""Networks that differ from a given one in a few layers, and share the rest with it."""

from collections.abc import Callable, Sequence

import keras
import numpy as np

from digit_keras.errors import SettingError
from digit_keras.network.structure import leaves, sublayers

_AUGMENTING = {"AugMix", "CutMix", "MixUp", "RandAugment"}


def without_augmentation(network: keras.Model) -> keras.Model:
    """`network` less its Random... layers, which Keras leaves random in `model(x)` and exports."""
    idle = {layer for layer in leaves(network) if _only_augments(layer)}
    if not idle or not _is_graph(network):
        return network
    return _replaced(
        network, lambda layer: keras.layers.Identity(name=layer.name) if layer in idle else layer
    )


def with_new_head(network: keras.Model, old: Sequence[str], new: Sequence[str]) -> keras.Model:
    """`network` with a last layer for the `new` classes. Those that it knew keep their weights."""
    layers = leaves(network)
    sizes = [{"units", "filters"} & layer.get_config().keys() for layer in layers]
    head = max((place for place, size in enumerate(sizes) if size), default=None)
    if head is None or not _is_graph(network):
        raise SettingError(
            "The data has other classes than the run in start_from, whose last layer cannot be "
            "replaced. That takes a Sequential or Functional model that ends in Dense or Conv2D."
        )
    [size], fresh = sizes[head], {}
    for layer in layers[head:]:
        resized = {size: len(new)} if layer is layers[head] else {}
        fresh[layer] = type(layer).from_config(layer.get_config() | resized)
    changed = _replaced(network, lambda layer: fresh.get(layer, layer))
    known = [name for name in new if name in old]
    for layer, copy in fresh.items():
        weights = [np.array(weight) for weight in copy.get_weights()]
        for was, now in zip(layer.get_weights(), weights, strict=True):
            if was.shape[-1] == len(old):
                now[..., list(map(new.index, known))] = was[..., list(map(old.index, known))]
        copy.set_weights(weights)
    return changed


def _only_augments(layer: keras.Layer) -> bool:
    kind = type(layer)
    ours = kind.__module__.partition(".")[0] in ("keras", "digit_keras")
    random = kind.__name__.startswith("Random") or kind.__name__ in _AUGMENTING
    return ours and random and not isinstance(layer, keras.layers.RandomCrop)  # it also crops


def _is_graph(network: keras.Model) -> bool:
    models = [network, *(layer for layer in sublayers(network) if isinstance(layer, keras.Model))]
    return all(isinstance(model, keras.Sequential | keras.Function) for model in models)


def _replaced(network: keras.Model, swap: Callable[[keras.Layer], keras.Layer]) -> keras.Model:
    return keras.models.clone_model(network, clone_function=swap, recursive=True)
