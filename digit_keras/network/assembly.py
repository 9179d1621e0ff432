"""The saved model: members, shifted views and the temperature, around the networks themselves."""

from collections.abc import Sequence
from typing import NamedTuple

import keras
from keras import layers, ops

from digit_keras.data.pictures import INPUT_SHAPE
from digit_keras.network.interface import Interface, Tensor

_SHIFTS = ((-1, 0), (1, 0), (0, -1), (0, 1))
_BRIGHTEST_FROM_0_TO_1 = 2  # resampling may overshoot 1
_MEMBER, _SHELL = "member_", "subclassed_member_"


class Member(NamedTuple):
    network: keras.Model
    interface: Interface


def named_members(members: Sequence[Member]) -> list[Member]:
    """Copies of one model would share a name, and `networks_in` goes by these."""
    named = []
    for number, (network, interface) in enumerate(members):
        if isinstance(network, keras.Sequential | keras.Function):
            network.name = f"{_MEMBER}{number}"
        else:  # a subclass's config may drop its name
            layers_in_shell = [keras.Input(interface.input_shape), network]
            network = keras.Sequential(layers_in_shell, name=f"{_SHELL}{number}")
        named.append(Member(network, interface))
    return named


def logits_model(members: Sequence[Member], *, tta: bool) -> keras.Model:
    """From pixels, 0 to 255 or 0 to 1, to the members' mean logits."""
    pixels = keras.Input(INPUT_SHAPE, name="pixels")
    views = [_from_0_to_1(pixels)]
    if tta:
        padded = layers.ZeroPadding2D(1, dtype="float32")(views[0])
        crops = [((1 + y, 1 - y), (1 + x, 1 - x)) for y, x in _SHIFTS]
        views += [layers.Cropping2D(crop, dtype="float32")(padded) for crop in crops]
    logits = []
    for network, interface in members:
        logits += [interface.logits(network(interface.inputs(v), training=False)) for v in views]
    return keras.Model(pixels, _mean(logits))


def probabilities_model(logits: keras.Model, temperature: float) -> keras.Model:
    """The model that a run saves."""
    scaled = layers.Rescaling(1 / temperature, name="temperature", dtype="float32")(logits.output)
    probabilities = layers.Softmax(name="probabilities", dtype="float32")(scaled)
    return keras.Model(logits.input, probabilities, name="digits")


def blended_model(models: Sequence[keras.Model]) -> keras.Model:
    """The mean of saved models' probabilities, for pixels on either scale."""
    pixels = keras.Input(INPUT_SHAPE, name="pixels")
    from_0_to_255 = layers.Rescaling(255, dtype="float32")(_from_0_to_1(pixels))
    for number, model in enumerate(models):
        model.name = f"run_{number}"
    return keras.Model(pixels, _mean([model(from_0_to_255) for model in models]), name="digits")


def networks_in(model: keras.Model) -> list[keras.Model]:
    """The networks inside a saved model, in the order of its members."""
    inner = [layer for layer in model.layers if isinstance(layer, keras.Model)]
    inner.sort(key=lambda layer: int(layer.name.rpartition("_")[2]))
    networks = []
    for each in inner:
        if each.name.startswith(_MEMBER):
            networks.append(each)
        else:
            networks += each.layers if each.name.startswith(_SHELL) else networks_in(each)
    return networks


def _from_0_to_1(pixels: Tensor) -> Tensor:
    """Each picture by its own brightest pixel, so that its neighbours in a batch do not count."""
    brightest = ops.max(pixels, axis=(1, 2, 3), keepdims=True)
    return ops.where(brightest < _BRIGHTEST_FROM_0_TO_1, pixels, pixels * (1 / 255))


def _mean(tensors: list[Tensor]) -> Tensor:
    return layers.Average(dtype="float32")(tensors) if len(tensors) > 1 else tensors[0]
