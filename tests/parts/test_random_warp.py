import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from keras import ops
from scipy import ndimage

import digit_keras as dk
from digit_keras.layers import warp

STILL = {"rotation": 0, "zoom": 0, "shift": 0}
array = ops.convert_to_numpy


def dots(count, row, column):
    pictures = np.zeros((count, 28, 28, 1), "float32")
    pictures[:, row, column] = 1
    return pictures


def centres(pictures):
    """Each picture's centre of mass, as column + row × 1j from the middle."""
    found = np.array([ndimage.center_of_mass(each[..., 0]) for each in array(pictures)])
    return (found - 13.5) @ [1j, 1]


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(5, 40), st.integers(5, 40), st.integers(1, 3), st.integers(0, 99))
def test_each_picture_is_resampled_as_scipy_would(height, width, channels, seed):
    random = np.random.default_rng(seed)
    pictures = random.random((3, height, width, channels), "float32")
    amounts = np.pad(random.uniform(-0.4, 0.4, (3, 6)), ((0, 0), (0, 32))).astype("float32")
    found = array(warp(*map(ops.convert_to_tensor, (pictures, amounts)), False))
    middle = (np.array([height, width]) - 1) / 2
    for picture, got, row in zip(pictures, found.reshape(pictures.shape), amounts, strict=True):
        (cos, sin), (shear, wide, tall, left, top) = (np.cos(row[0]), np.sin(row[0])), row[1:6]
        wide, tall = 1 + wide, 1 + tall
        matrix = np.array([[tall * cos, tall * sin], [shear - wide * sin, wide * cos]])
        offset = middle - matrix @ middle + [top, left]
        expected = ndimage.affine_transform(
            picture[..., -1], matrix, offset, order=1, mode="grid-constant"
        )
        np.testing.assert_allclose(got[..., -1], expected, atol=1e-4)


def test_the_amounts_are_degrees_a_share_and_pixels():
    pictures = dots(500, 13, 22)
    start = centres(pictures)

    def moved(**amounts):
        return centres(dk.RandomWarp(**STILL | amounts, seed=0)(pictures))

    assert 19 < np.abs(np.angle(moved(rotation=20) / start, deg=True)).max() < 21
    assert np.ptp(np.abs(moved(zoom=0.2) / start)) == pytest.approx(1 / 0.8 - 1 / 1.2, abs=0.03)
    assert 2.9 < np.abs((moved(shift=3) - start).real).max() <= 3.001
    np.testing.assert_allclose(moved(), start, atol=1e-4)


@pytest.mark.parametrize("shape", [(4, 28, 28), (28, 28), (28, 28, 1), (2, 32, 160, 3)])
def test_it_keeps_the_shape_and_is_random_only_in_training(shape):
    pictures, layer = np.random.default_rng(0).integers(0, 256, shape, "uint8"), dk.RandomWarp()
    first, second = (array(layer(pictures, training=True)) for _ in range(2))
    assert first.shape == shape and not np.allclose(first, second)
    np.testing.assert_array_equal(array(layer(pictures, training=False)), pictures)


def test_in_tf_data_each_picture_comes_from_its_own_original():
    tf = pytest.importorskip("tensorflow")
    shades = np.linspace(0.1, 1, 10, dtype="float32")
    pictures = np.ones((10, 28, 28, 1), "float32") * shades[:, None, None, None]
    batches = tf.data.Dataset.from_tensor_slices(pictures).batch(4).map(dk.RandomWarp(bend=1))
    first, second = (np.concatenate([*batches.as_numpy_iterator()]) for _ in range(2))
    np.testing.assert_allclose(first[:, 14, 14, 0], shades, rtol=1e-5)
    assert first.min() == 0 and not np.allclose(first, second)


def test_it_trains_inside_a_model_under_xla_and_saves(tmp_path):
    layer = dk.RandomWarp(7, 0.2, 1, shear=0.1, bend=0.5, seed=3)
    head = [keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(2)]
    model = keras.Sequential([keras.Input((None, None, 1)), layer, *head])
    model.compile(keras.optimizers.SGD(0.0), "mse", jit_compile=keras.backend.backend() != "torch")
    pictures = np.ones((8, 20, 30, 1), "float32")
    losses = model.fit(pictures, np.zeros((8, 2)), epochs=2, verbose=0).history["loss"]
    assert losses[0] != losses[1]
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert loaded.layers[0].get_config() == layer.get_config()
    np.testing.assert_allclose(*(each.predict(pictures, verbose=0) for each in (model, loaded)))


def test_a_range_as_keras_takes_it_is_refused():
    with pytest.raises(ValueError, match="zoom must be one number from 0"):
        dk.RandomWarp(zoom=(-0.1, 0.1))
