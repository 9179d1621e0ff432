import numpy as np
import pytest

from digit_keras.config import Config
from digit_keras.engine.plan import make_plan


def recipe(pixels, **settings):
    return make_plan(Config(data=(pixels, np.arange(len(pixels)) % 2), **settings)).recipe


def test_filled_shapes_train_longer_and_are_warped_less_than_writing(mnist):
    writing = mnist["x_train"][:200]
    filled = np.maximum(writing, np.pad(np.full((18, 18), 180, "uint8"), 5))
    assert recipe(filled).epochs == pytest.approx(3 * recipe(writing).epochs, rel=0.01)
    assert recipe(filled).augment == pytest.approx(recipe(writing).augment / 3, rel=0.02)
    assert recipe(filled, epochs=2).epochs == 2
    assert recipe(filled, recipe="classic") == recipe(writing, recipe="classic")


def test_continental_strokes_are_drawn_on_the_bundled_mnist_alone(mnist):
    assert make_plan(Config()).recipe.continental
    assert not recipe(mnist["x_train"][:200]).continental
