"""The path that a GPU takes, compiled by XLA for the CPU. `.ci/backends` also runs this file."""

import keras
import numpy as np
import pytest

import digit_keras as dk
from digit_keras.engine import training
from digit_keras.engine.learner import Learner
from digit_keras.errors import SettingError
from digit_keras.network import backend
from digit_keras.network.backend import Device, find_device


def every_kind_of_layer(classes):
    layers = keras.layers
    return keras.Sequential(
        [
            keras.Input((28, 28, 1)),
            layers.Rescaling(3.25, -0.42),
            layers.Conv2D(8, 6, strides=2, activation="relu"),
            layers.MaxPooling2D(),
            layers.BatchNormalization(momentum=0.8),
            layers.Dropout(0.1),
            layers.Flatten(),
            layers.Dense(classes),
        ]
    )


@pytest.mark.parametrize("precision", ["mixed_float16", "mixed_bfloat16"])
def test_the_gpu_path_learns_and_leaves_a_float32_network(mnist, monkeypatch, precision):
    computed_in = []

    def learner(network, *arguments, **options):
        computed_in.append(network.layers[1].dtype_policy.name)
        return Learner(network, *arguments, **options)

    monkeypatch.setattr(training, "Learner", learner)
    monkeypatch.setattr(training, "find_device", lambda _: Device("gpu", "stand-in", precision))
    recipe = dk.Config(arch=every_kind_of_layer, epochs=2, batch_size=64).recipe_for()
    rows = np.arange(2000), np.arange(2000, 2250)
    job = training.Job(every_kind_of_layer, 10, recipe, 0, None, *rows, False, "gpu", None)
    trained = training.train_member(job, training.Examples(mnist["x_train"], mnist["y_train"]))

    assert computed_in == [precision]
    network = training.trained_network(job, trained)
    assert {layer.dtype_policy.name for layer in network.layers} == {"float32"}
    logits = network(mnist["x_test"][:500, ..., None].astype("float32") / 255)
    assert np.mean(keras.ops.convert_to_numpy(logits).argmax(1) == mnist["y_test"][:500]) > 0.88


@pytest.mark.parametrize(
    ("card", "precision"),
    [(("P100", 6), "float32"), (("T4", 7), "mixed_float16"), (("A100", 8), "mixed_bfloat16")],
)
def test_a_gpu_is_used_in_the_precision_that_it_gains_from(monkeypatch, card, precision):
    monkeypatch.setattr(backend.backend, "gpus", lambda: [card])
    assert find_device("auto") == find_device("gpu") == Device("gpu", card[0], precision)
    assert find_device("cpu").kind == "cpu"


def test_a_missing_gpu_is_refused_before_a_folder_is_made(monkeypatch, small_data, tmp_path):
    monkeypatch.setattr(backend.backend, "gpus", list)
    with pytest.raises(SettingError, match="finds no GPU"):
        dk.train(device="gpu", data=small_data, reports_dir=tmp_path)
    assert not list(tmp_path.iterdir())
