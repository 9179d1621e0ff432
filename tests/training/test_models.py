import keras
import numpy as np
import pytest
from keras import layers

from digit_keras.errors import SettingError
from digit_keras.network import models, structure
from digit_keras.network.assembly import logits_model
from digit_keras.recipes import ARCHITECTURES


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("mlp", 79_510), ("small", 203_434), ("medium", 592_074), ("big", 203_933)],
)
def test_the_textbook_models_are_exact(name, parameters):
    assert models.BY_NAME[name](10).count_params() == parameters


def test_every_architecture_has_a_recipe_and_keeps_the_rules_for_a_users_own():
    assert tuple(models.BY_NAME) == ARCHITECTURES
    for arch in models.BY_NAME.values():
        network = structure.build(arch, 47)
        structure.check_own(network)
        assert isinstance(network, keras.Sequential)
        assert network.output_shape == (None, 47)


def stack(*middle, last=None):
    return lambda classes: keras.Sequential(
        [*middle, layers.Flatten(), *(last or [layers.Dense(classes)])]
    )


class Doubling(layers.Layer):
    def call(self, inputs):
        return 2 * inputs


@pytest.mark.parametrize(
    ("arch", "message"),
    [
        (stack(last=[layers.Dense(10, activation="softmax")]), "ends in a softmax"),
        (stack(last=[layers.Dense(10), layers.Softmax()]), "ends in a softmax"),
        (stack(last=[layers.Dense(10), layers.Activation("softmax")]), "ends in a softmax"),
        (stack(last=[layers.Dense(7)]), "the data has 10 classes"),
        (stack(layers.Lambda(lambda x: x)), "code of your own"),
        (stack(Doubling()), "code of your own"),
        (stack(layers.RandomRotation(0.1)), "would stay random"),
        (stack(keras.Input((784,))), "its input has shape"),
        (lambda classes: None, "returned NoneType"),
        (lambda: None, "must return"),
    ],
)
def test_an_own_architecture_that_would_go_wrong_is_refused(arch, message):
    with pytest.raises(SettingError, match=message):
        structure.check_own(structure.build(arch, 10))


def test_the_fingerprint_follows_the_layers_and_not_their_names():
    def prints(width):
        return structure.fingerprint(structure.build(stack(layers.Conv2D(width, 3)), 10))

    assert prints(4) == prints(4) != prints(5)


def test_the_ensemble_averages_its_members_over_five_views():
    members = [structure.build(stack(), 3) for _ in range(2)]
    pixels = np.zeros((1, 28, 28, 1), "float32")
    pixels[0, 5:20, 9] = 255
    moves = [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)]
    expected = [m(np.roll(pixels, move, (1, 2)) / 255) for m in members for move in moves]
    got = logits_model(members, tta=True)(pixels)
    np.testing.assert_allclose(got, np.mean(expected, axis=0), atol=1e-6)
