from dataclasses import replace

import keras
import numpy as np
import pytest
from keras import ops

from digit_keras.network.optimizer import Optimizer, orthogonalise
from digit_keras.recipes import recipe_for


@pytest.mark.parametrize("shape", [(200, 16), (16, 200), (3, 3, 8, 16)])
def test_orthogonalising_applies_newton_schulz_to_each_singular_value(shape):
    kernel = np.random.default_rng(0).normal(size=shape).astype("float32")
    left, values, right = np.linalg.svd(kernel.reshape(-1, shape[-1]), full_matrices=False)
    values /= np.linalg.norm(values)
    for _ in range(3):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    got = orthogonalise(ops.convert_to_tensor(kernel))
    np.testing.assert_allclose(got, (left * values @ right).reshape(shape), atol=1e-4)
    assert 0.6 < values.min() < values.max() < 1.25


def test_a_zero_gradient_moves_nothing():
    assert not np.any(orthogonalise(ops.zeros((4, 4))))


def after(recipe, weights, gradient_steps, rate):
    weights = [ops.convert_to_tensor(weight, "float32") for weight in weights]
    optimizer = Optimizer(recipe, weights)
    slots = optimizer.first_slots()
    for count, gradients in enumerate(gradient_steps, 1):
        tensors = [ops.convert_to_tensor(gradient, "float32") for gradient in gradients]
        weights, slots = optimizer.update(weights, tensors, slots, rate, float(count))
    return weights


def test_the_classic_adam_is_keras_adam():
    gradients = np.random.default_rng(0).normal(size=(5, 1, 3, 2)).astype("float32")
    variable, adam = keras.Variable(np.ones((3, 2), "float32")), keras.optimizers.Adam(0.001)
    for (gradient,) in gradients:
        adam.apply([ops.convert_to_tensor(gradient)], [variable])
    (ours,) = after(recipe_for("big", "classic"), [np.ones((3, 2))], gradients, 0.001)
    np.testing.assert_allclose(ours, variable.numpy(), atol=1e-6)


def test_the_classic_mlp_descends_on_a_moving_average():
    (weight,) = after(recipe_for("mlp", "classic"), [[0.0]], [[[1.0]], [[1.0]]], 0.5)
    assert float(weight[0]) == pytest.approx(-0.5 * (0.1 + 0.19))


def test_muon_takes_convolution_kernels_and_leaves_the_head_to_adam():
    random = np.random.default_rng(0)
    gradients = [random.normal(size=shape).astype("float32") for shape in [(3, 3, 2, 4), (4, 2)]]
    recipe = replace(recipe_for("fast", "tuned"), weight_decay=0)
    kernel, head = after(recipe, [0 * gradient for gradient in gradients], [gradients], 1.0)
    np.testing.assert_allclose(-kernel, orthogonalise(ops.array(gradients[0])), atol=1e-4)
    np.testing.assert_allclose(head / np.abs(head).max(), -np.sign(gradients[1]), atol=1e-4)
