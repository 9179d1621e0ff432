"""A run's saved model and exports give its own predictions, on the pixels that the user gave."""

import shutil

import keras
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import digit_keras as dk
from digit_keras.errors import RunError


def resized(pixels, width, height):
    return np.array([Image.fromarray(each).resize((width, height)) for each in pixels])


FORMS = {
    "white paper": lambda x: 255 - x,
    "grey paper, column by column": lambda x: 120 - x.transpose(0, 2, 1) // 3,
    "16×20, from -1 to 1": lambda x: resized(x, 16, 20) / 127.5 - 1,
}


@pytest.fixture(scope="module", params=FORMS)
def trained(request, mnist, tmp_path_factory):
    form = FORMS[request.param]
    data, test = (
        (form(mnist["x_train"][:1500]), mnist["y_train"][:1500]),
        form(mnist["x_test"][:200]),
    )
    reports = tmp_path_factory.mktemp("reports")
    settings = {"arch": "tiny", "epochs": 3, "augment": 0.5, "reports_dir": reports}
    return dk.train(data=data, test_data=(test, mnist["y_test"][:200]), **settings), test


def test_every_way_in_gives_the_runs_own_predictions(trained, tmp_path):
    run, pixels = trained
    assert run.scores["test"]["accuracy"] > 0.9
    own = run.predictions.query("split == 'test'").filter(like="p_").to_numpy()
    inputs = pixels[..., None].astype("float32")
    pytest.importorskip("tf2onnx")
    onnxruntime = pytest.importorskip("onnxruntime")
    session = onnxruntime.InferenceSession(run.export("onnx", tmp_path / "m.onnx").path)
    for found in (
        keras.saving.load_model(run.folder.model_path)(inputs),
        session.run(None, {"pixels": inputs})[0],
        run.probabilities(pixels),
    ):
        np.testing.assert_allclose(found, own, atol=2e-3)
    np.testing.assert_allclose(run.predict(pixels)["confidence"], own.max(axis=1), atol=1e-5)
    assert run.export("litert", tmp_path / "m.tflite", int8=True).mean_difference < 0.02


def test_photos_are_still_read(trained, mnist):
    photos = resized(255 - mnist["x_test"][:50], 90, 90)
    assert np.mean(trained[0].predict(photos)["label"] == mnist["y_test"][:50]) > 0.8


def test_the_report_says_how_pictures_are_taken(trained):
    html = trained[0].sections["data"].html
    assert all(words in html for words in trained[0].preparation.describe().values())
    assert "so inverted" in html or "resized to 28×28" in html


@pytest.mark.usefixtures("no_reports")
def test_a_blend_takes_pictures_as_its_runs_do(trained, shared_run, tmp_path):
    run, pixels = trained
    blend = dk.blend([run, shutil.copytree(run.path, tmp_path / "twin")], reports_dir=tmp_path)
    np.testing.assert_allclose(blend.probabilities(pixels), run.probabilities(pixels), atol=1e-5)
    assert blend.network.count_params() == run.network.count_params()
    with pytest.raises(RunError, match="polarity or orientation"):
        dk.blend([run, shared_run], reports_dir=tmp_path)


@pytest.mark.usefixtures("no_reports")
def test_a_sample_that_was_added_later_never_gets_the_old_submission(
    kaggle_folder, tmp_path, capsys
):
    folder = shutil.copytree(kaggle_folder, tmp_path / "data")
    shutil.copy(folder / "test.csv", folder / "extra.csv")
    settings = {"arch": "tiny", "epochs": 0.1, "run_name": "a", "reports_dir": tmp_path}
    run = dk.train(data=folder, **settings)
    assert "Note: Passed over in reading" in capsys.readouterr().err
    assert dk.train(data=folder, **settings).scores == run.scores
    pd.DataFrame({"id": range(300), "label": 0}).to_csv(
        folder / "sample_submission.csv", index=False
    )
    with pytest.raises(RunError, match="the submission's ids"):
        dk.train(data=folder, **settings)
