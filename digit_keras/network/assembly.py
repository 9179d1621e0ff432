"""The saved model: members, shifted views and the temperature, around the networks themselves."""

from collections.abc import Sequence
from typing import NamedTuple

import keras
from keras import layers, ops

from digit_keras.data.pictures import INPUT_SHAPE, UNIT_BELOW
from digit_keras.data.preparing.preparation import Preparation
from digit_keras.network.interface import Interface, Tensor

_SHIFTS = ((-1, 0), (1, 0), (0, -1), (0, 1))
_MEMBER, _SHELL, _PREPARED = "member_", "subclassed_member_", "of_prepared_pixels"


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


def frames_model(members: Sequence[Member], shape: tuple[int | None, ...]) -> keras.Model:
    """The model that a run of numbers saves: each member's probabilities for each frame of a line.

    Members put a character in different frames, so only their readings can be averaged.
    """
    pixels = keras.Input(shape, name="pixels")
    inputs = _from_0_to_1(pixels)
    logits = ops.stack([network(inputs, training=False) for network, _ in members], axis=1)
    probabilities = layers.Softmax(name="probabilities", dtype="float32")(logits)
    return keras.Model(pixels, probabilities, name="numbers")


def blended_model(models: Sequence[keras.Model]) -> keras.Model:
    """The mean of saved models' probabilities, for pixels on either scale."""
    pixels = keras.Input(INPUT_SHAPE, name="pixels")
    from_0_to_255 = layers.Rescaling(255, dtype="float32")(_from_0_to_1(pixels))
    for number, model in enumerate(models):
        model.name = f"run_{number}"
    return keras.Model(pixels, _mean([model(from_0_to_255) for model in models]), name="digits")


def with_preparation(model: keras.Model, preparation: Preparation) -> keras.Model:
    """`model` for pixels in the form that the training data had. It is `Preparation.apply`."""
    if preparation.in_model == Preparation().in_model:
        return model
    pixels = keras.Input((*preparation.size, 1), name="pixels")
    if preparation.stretch:
        low, high = (end(pixels, axis=(1, 2, 3), keepdims=True) for end in (ops.min, ops.max))
        ink = (high - pixels if preparation.invert else pixels - low) / ops.maximum(
            high - low, 1e-12
        )
    else:
        ink = 1 - _from_0_to_1(pixels) if preparation.invert else _from_0_to_1(pixels)
    levels = _whole_levels(ink * 255)
    if preparation.transpose:
        levels = ops.transpose(levels, (0, 2, 1, 3))
    if preparation.size != INPUT_SHAPE[:2]:
        # Keras's Resizing differs between backends, and with antialiasing it does not export.
        levels = ops.squeeze(levels, -1)
        for matrix in preparation.resizing():
            resize = layers.Dense(len(matrix), use_bias=False, trainable=False, dtype="float32")
            levels = resize(ops.transpose(levels, (0, 2, 1)))
            resize.set_weights([matrix.T])
        levels = _whole_levels(ops.expand_dims(levels, -1))
    model.name = _PREPARED
    return keras.Model(pixels, model(levels), name="digits")


def without_preparation(model: keras.Model) -> keras.Model:
    """The part of a saved model that takes prepared pictures."""
    return next((layer for layer in model.layers if layer.name == _PREPARED), model)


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
    return ops.where(brightest < UNIT_BELOW, pixels, pixels * (1 / 255))


def _whole_levels(levels: Tensor) -> Tensor:
    return ops.round(ops.clip(levels, 0, 255))


def _mean(tensors: list[Tensor]) -> Tensor:
    return layers.Average(dtype="float32")(tensors) if len(tensors) > 1 else tensors[0]
