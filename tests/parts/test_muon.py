import subprocess
import sys

import keras
import numpy as np
import pytest
from keras import ops

import digit_keras as dk
from digit_keras.engine.compiling import optimizer_of
from digit_keras.optimizers import orthogonalise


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


def after(optimizer, weights, gradient_steps):
    variables = [keras.Variable(np.float32(value), name=name) for name, value in weights]
    for gradients in gradient_steps:
        optimizer.apply([ops.convert_to_tensor(each, "float32") for each in gradients], variables)
    return [variable.numpy() for variable in variables]


def test_it_takes_convolution_kernels_and_leaves_the_head_and_biases_to_adam():
    random, shapes = np.random.default_rng(0), [(3, 3, 2, 4), (4,), (4, 2)]
    gradients = [random.normal(size=shape).astype("float32") for shape in shapes]
    ones = zip(["kernel", "bias", "kernel"], map(np.ones, shapes), strict=True)
    kernel, bias, head = after(dk.Muon(1.0, weight_decay=0.25), ones, [gradients])
    np.testing.assert_allclose(0.75 - kernel, orthogonalise(ops.array(gradients[0])), atol=1e-4)
    np.testing.assert_allclose(1 - bias, 0.01 * np.sign(gradients[1]), atol=1e-5)
    np.testing.assert_allclose(1 - head, 0.035 * np.sign(gradients[2]), atol=1e-5)


def test_the_classic_mlp_descends_on_a_moving_average():
    optimizer = optimizer_of(dk.Config(arch="mlp", recipe="classic").recipe_for(), steps=2)
    [weight] = after(optimizer, [("bias", [0])], [[[1]], [[1]]])
    assert weight[0] == pytest.approx(-0.5 * (0.1 + 0.19))


def test_one_cycle_warms_up_and_falls_to_zero():
    rates = ops.convert_to_numpy(dk.OneCycle(0.1, 999)(np.arange(1100)))
    assert rates.argmax() == 49 and rates.max() == pytest.approx(0.1)
    assert 0 < rates[998] < 0.0002 and not rates[999:].any()


LOAD = """
import sys, digit_keras, keras
optimizer = keras.saving.load_model(sys.argv[1]).optimizer
print(type(optimizer).__name__, int(optimizer.iterations), round(float(optimizer.learning_rate), 3))
"""


def test_with_plain_fit_it_beats_adam_and_loads_wherever_the_package_is_imported(
    small_data, tmp_path
):
    data, accuracies = dk.load_dataset(small_data), []
    for optimizer in ("adam", dk.Muon(), dk.Muon(dk.OneCycle(0.1, 99))):
        keras.utils.set_random_seed(0)
        model = dk.models.tiny()
        model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
        model.fit(*data.arrays(), batch_size=60, epochs=2, verbose=0)
        accuracies.append(model.evaluate(*data.arrays("test"), verbose=0)[1])
    assert accuracies[1] > max(accuracies[0] + 0.03, 0.93)

    model.save(path := tmp_path / "model.keras")
    done = subprocess.run([sys.executable, "-c", LOAD, path], capture_output=True, text=True)
    assert done.stdout.split() == ["Muon", "60", "0.041"], done.stderr
