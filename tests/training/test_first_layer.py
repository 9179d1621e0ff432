import keras
import numpy as np
import pytest
from keras import layers

import digit_keras as dk
from digit_keras.network.stem import learn_first_filters_from


def stack(*middle, **first):
    top = [keras.Input((28, 28, 1)), layers.Conv2D(4, 5, **first), layers.MaxPooling2D()]
    return keras.Sequential([*top, *middle, layers.Conv2D(4, 3), layers.Flatten(), layers.Dense(3)])


def summed_gradients(model, pixels):
    """Of the outputs' sum, read from one step of plain descent on a copy of the weights."""
    before = model.get_weights()
    model.compile(
        keras.optimizers.SGD(1.0), lambda _, outputs: len(pixels) * keras.ops.sum(outputs, -1)
    )
    model.train_on_batch(pixels, np.zeros(len(pixels)))
    gradients = [old - new for old, new in zip(before, model.get_weights(), strict=True)]
    model.set_weights(before)
    return gradients


@pytest.fixture
def pixels(mnist):
    return mnist["x_train"][:12, ..., None] / np.float32(255)


def test_only_the_first_layer_learns_from_part_of_the_batch(pixels):
    model = stack()
    outputs, whole, part = (
        model(pixels),
        *(summed_gradients(model, x) for x in (pixels, pixels[:4])),
    )
    learn_first_filters_from(4, model)
    np.testing.assert_allclose(model(pixels, training=True), outputs, atol=1e-5)
    np.testing.assert_allclose(model(pixels[:3], training=True), outputs[:3], atol=1e-5)
    for found, expected in zip(summed_gradients(model, pixels), part[:2] + whole[2:], strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize(
    "build",
    [
        lambda: stack(layers.BatchNormalization()),
        lambda: stack(kernel_regularizer="l2"),
        lambda: stack(activity_regularizer="l1"),
    ],
)
def test_a_network_that_would_change_in_other_ways_is_left_alone(build, pixels):
    model = build()
    whole = summed_gradients(model, pixels)
    learn_first_filters_from(4, model)
    np.testing.assert_allclose(summed_gradients(model, pixels)[0], whole[0], atol=1e-4)


def test_muon_moves_the_first_kernel_by_its_share_of_the_rate():
    def moves(**options):
        kernels = [keras.Variable(np.zeros((6, 4), "float32"), name="kernel") for _ in range(3)]
        dk.Muon(use_ema=False, **options).apply([np.eye(6, 4, dtype="float32")] * 3, kernels)
        return np.array([kernel.numpy()[0, 0] for kernel in kernels])

    np.testing.assert_allclose(moves(first_rate=0.4) / moves(), [0.4, 1, 1], rtol=1e-5)


@pytest.mark.parametrize("optimizer", ["sgd", keras.optimizers.SGD()])
def test_other_optimisers_get_every_gradient_whole(optimizer):
    recipe = dk.Config(arch="fast", optimizer=optimizer).recipe_for()
    assert (recipe.first_layer_batch, recipe.first_layer_rate) == (0, 1)
