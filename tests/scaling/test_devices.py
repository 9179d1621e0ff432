"""The path that a GPU takes, compiled by XLA for the CPU. `.ci/backends` also runs this file."""

import os
import re
import sys

import keras
import pytest

import digit_keras as dk
from digit_keras.engine import fitting
from digit_keras.errors import SettingError
from digit_keras.network import devices
from digit_keras.network.devices import Device, find_device
from digit_keras.network.nvidia import known_trouble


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


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_the_gpu_path_learns_and_leaves_a_float32_network(
    small_data, tmp_path, monkeypatch, no_reports, dtype
):
    fitted, fit = [], keras.Model.fit

    def watched_fit(model, *arguments, **options):
        fitted.append(model)
        return fit(model, *arguments, **options)

    monkeypatch.setattr(keras.Sequential, "fit", watched_fit)
    monkeypatch.setattr(fitting, "find_device", lambda _: Device("gpu", "stand-in", dtype))
    run = dk.train(arch=every_kind_of_layer, data=small_data, epochs=8, reports_dir=tmp_path)

    [model] = fitted
    assert model.layers[1].compute_dtype == dtype
    assert model.jit_compile or keras.backend.backend() == "torch"
    assert isinstance(model.optimizer, keras.optimizers.LossScaleOptimizer) == (dtype == "float16")
    assert {layer.dtype_policy.name for layer in run.network.layers} == {"float32"}
    assert run.scores["test"]["accuracy"] > 0.88


@pytest.mark.parametrize(
    ("card", "dtype"),
    [(("P100", (6, 0)), "float32"), (("T4", (7, 5)), "float16"), (("A100", (8, 0)), "bfloat16")],
)
def test_a_gpu_is_used_in_the_precision_that_it_gains_from(monkeypatch, card, dtype):
    monkeypatch.setattr(devices, "gpus", lambda: [card])
    assert find_device("auto") == find_device("gpu") == Device("gpu", card[0], dtype)
    assert find_device("cpu").kind == "cpu"


def test_a_missing_gpu_is_refused_before_a_folder_is_made(monkeypatch, small_data, tmp_path):
    monkeypatch.setattr(devices, "gpus", list)
    with pytest.raises(SettingError, match="finds no GPU"):
        dk.train(device="gpu", data=small_data, reports_dir=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="The stand-in is a shell script")
def test_a_gpu_that_goes_unused_is_explained(monkeypatch, small_data, tmp_path, capsys, no_reports):
    monkeypatch.setattr(devices, "gpus", list)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    (program := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho NVIDIA GeForce RTX 3060")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    devices.advise_once_on_gpu.cache_clear()
    dk.train(arch="mlp", data=small_data, epochs=0.2, reports_dir=tmp_path / "reports")
    assert re.search(r"has a GPU \(NVIDIA GeForce RTX 3060\).* Install", capsys.readouterr().err)
    devices.advise_once_on_gpu("auto"), devices.advise_once_on_gpu("cpu")
    assert capsys.readouterr().err == ""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    with pytest.raises(SettingError, match="CUDA_VISIBLE_DEVICES=-1 hides it"):
        find_device("gpu")


@pytest.mark.parametrize(
    ("capability", "cudnn", "said"),
    [
        ((7, 0), "9.29.0.1", "nvidia-cudnn-cu12<9.11"),
        ((12, 0), "9.29.0.1", "no kernels"),
        ((7, 0), "9.10.2.21", None),
        ((7, 5), "9.29.0.1", None),
        ((6, 0), "", None),
    ],
)
def test_cards_that_are_known_to_fail_are_named(capability, cudnn, said):
    note = known_trouble("tensorflow", "card", capability, cudnn)
    assert said in note if said else note is None
