import keras
import numpy as np
import pytest

import digit_keras as dk
from digit_keras.network.assembly import Member, logits_model, named_members
from digit_keras.network.interface import Interface
from digit_keras.recipes import ARCHITECTURES


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("mlp", 79_510), ("small", 203_434), ("medium", 592_074), ("big", 203_933)],
)
def test_the_textbook_models_are_exact(name, parameters):
    assert getattr(dk.models, name)().count_params() == parameters


@pytest.mark.parametrize("name", [name for name in ARCHITECTURES if name != "numbers"])
def test_each_architecture_is_a_sequential_that_ends_in_a_softmax(name):
    model = getattr(dk.models, name)(classes=47)
    outputs = keras.ops.convert_to_numpy(model(np.ones((2, 28, 28, 1), "float32")))
    assert isinstance(model, keras.Sequential) and outputs.shape == (2, 47)
    np.testing.assert_allclose(outputs.sum(axis=1), 1, rtol=1e-5)


def test_the_ensemble_averages_its_members_over_five_views():
    members = named_members([Member(dk.models.mlp(3), Interface()) for _ in range(2)])
    pixels = np.zeros((1, 28, 28, 1), "float32")
    pixels[0, 5:20, 9] = 255
    views = [np.roll(pixels, move, (1, 2)) for move in [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)]]
    expected = [np.log(network(view / 255)) for network, _ in members for view in views]
    got = logits_model(members, tta=True)(pixels)
    np.testing.assert_allclose(got, np.mean(expected, axis=0), atol=1e-5)
