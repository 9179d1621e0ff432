import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import pytest
from keras import layers

import digit_keras as dk
from digit_keras.engine.runtimes import FORMATS
from digit_keras.errors import RunError, SettingError

Interpreter = pytest.importorskip("ai_edge_litert.interpreter").Interpreter
pytest.importorskip("tf2onnx")


@pytest.fixture(scope="module")
def ensemble(small_data, tmp_path_factory):
    def normalised(classes):
        convolution = [layers.Conv2D(8, 5, strides=3), layers.BatchNormalization(momentum=0.7)]
        head = [layers.Activation("gelu"), layers.Dropout(0.2), layers.Flatten()]
        return keras.Sequential(
            [
                keras.Input((28, 28, 1)),
                layers.RandomRotation(0.01),
                *convolution,
                *head,
                layers.Dense(classes, "softmax"),
            ]
        )

    settings = {"members": 2, "tta": True, "epochs": 2, "augment": 0}
    reports = tmp_path_factory.mktemp("reports")
    return dk.train(arch=normalised, data=small_data, reports_dir=reports, **settings)


@pytest.mark.parametrize("name", FORMATS)
def test_an_ensemble_answers_as_its_run_did(ensemble, mnist, tmp_path, capfd, name):
    int8, out = name.endswith("int8"), tmp_path / "new földer" / "model"
    export = ensemble.export(name.removesuffix("-int8"), out, int8=int8)
    assert capfd.readouterr() == ("", "")
    assert str(out) in str(export) and "against Keras" in str(export)
    assert list(out.parent.iterdir()) == [out]

    pixels = mnist["x_test"][:333, ..., None].astype("float32")
    pixels[::2] /= 255
    found = FORMATS[name].load(out)(pixels)
    own = ensemble.predictions.query("split == 'test'").filter(like="p_").to_numpy()[:333]
    np.testing.assert_allclose(found, own, atol=0.15 if int8 else 1e-4)
    if name.startswith("litert"):
        tensors = Interpreter(model_content=out.read_bytes()).get_tensor_details()
        assert any(tensor["dtype"] == np.int8 for tensor in tensors) == int8
        assert b"Flex" not in out.read_bytes()


def test_the_examples_in_the_docs_read_a_one(shared_run, tmp_path, monkeypatch, capsys):
    docs = (Path(__file__).parents[2] / "docs" / "export.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    for format, out in re.findall(r"--format (\w+) --out (\S+)", docs):
        shared_run.export(format, out)
    exec("\n".join(re.findall(r"```python\n(.*?)```", docs, re.S)), {})
    assert capsys.readouterr().out.split() == ["[1]"] * 3


@pytest.mark.parametrize(("name", "error"), [("savedmodel", 0.002), ("litert-int8", np.nan)])
def test_an_export_that_answers_otherwise_is_not_kept(
    shared_run, tmp_path, monkeypatch, name, error
):
    real = FORMATS[name]

    def load_faulty(path):
        run = real.load(path)
        return lambda pixels: run(pixels) + error

    monkeypatch.setitem(FORMATS, name, replace(real, load=load_faulty))
    with pytest.raises(RunError, match="differ from Keras's"):
        shared_run.export(name.removesuffix("-int8"), tmp_path / "model", int8=real.quantised)
    assert not list(tmp_path.iterdir())


def test_only_our_own_untouched_export_is_replaced(shared_run, tmp_path):
    for _ in range(2):
        shared_run.export("savedmodel", tmp_path / "saved")
    theirs = shutil.copytree(tmp_path / "saved", tmp_path / "theirs")
    (tmp_path / "theirs.tflite").write_bytes(b"TFL3")
    for format, out in {"savedmodel": theirs, "litert": tmp_path / "theirs.tflite"}.items():
        with pytest.raises(SettingError, match="set overwrite"):
            shared_run.export(format, out)
    shared_run.export("savedmodel", theirs, overwrite=True)
    (tmp_path / "saved" / "notes.txt").write_text("mine")
    with pytest.raises(SettingError, match="a folder of its own"):
        shared_run.export("savedmodel", tmp_path / "saved")
    with pytest.raises(SettingError, match="would overwrite"):
        shared_run.export("onnx", shared_run.folder.model_path)


def test_what_cannot_be_exported_names_the_fix(shared_run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tf2onnx", None)
    with pytest.raises(SettingError, match=r'tf2onnx.*pip install "\.\[onnx\]"'):
        shared_run.export("ONNX", tmp_path / "model.onnx")
    with pytest.raises(SettingError, match="int8 is for the litert format"):
        shared_run.export("savedmodel", tmp_path / "model", int8=True)
    with pytest.raises(SettingError, match="Did you mean 'litert'"):
        shared_run.export("tflite", tmp_path / "model")
