import keras
import numpy as np
import pandas as pd
import pytest

import digit_keras as dk
from digit_keras.data import sources
from digit_keras.errors import DataError, RunError, SettingError


@pytest.fixture(scope="module")
def data(small_data):
    return dk.load_dataset(small_data)


def fitted(data, change=lambda pixels: pixels):
    keras.utils.set_random_seed(0)
    hidden = [keras.layers.Dense(32, "relu"), keras.layers.BatchNormalization(momentum=0.7)]
    model = keras.Sequential([keras.Input((784,)), *hidden, keras.layers.Dense(10, "softmax")])
    model.compile(
        "adam", "sparse_categorical_crossentropy", metrics=["sparse_categorical_accuracy"]
    )
    train, validation = (
        (change(x).reshape(-1, 784), y) for x, y in map(data.arrays, ("train", "validation"))
    )
    return model, model.fit(*train, validation_data=validation, epochs=3, verbose=0)


@pytest.mark.parametrize("scale", [1, 255])
def test_a_recorded_run_is_whole_and_gives_the_models_own_answers(
    data, shared_run, tmp_path, scale
):
    model, history = fitted(data, lambda pixels: scale * pixels)
    run = dk.record(model, data, history, run_name="mine", reports_dir=tmp_path)
    assert {p.name for p in run.path.iterdir()} == {p.name for p in shared_run.path.iterdir()}
    own = model.predict(scale * data.arrays("test")[0].reshape(-1, 784), verbose=0).argmax(axis=1)
    assert pd.read_csv(run.folder.submission_path)["Label"].tolist() == own.tolist()
    assert run.predict(data.test.pixels)["label"].astype(int).tolist() == own.tolist()
    accuracies = history.history["val_sparse_categorical_accuracy"]
    np.testing.assert_allclose(run.history["val_accuracy"], accuracies)
    assert run.scores["validation"]["accuracy"] == pytest.approx(accuracies[-1])
    assert "Not trained by digit_keras" in run.folder.report_path.read_text("utf-8")
    assert not run.record["notes"] and "mine" in (tmp_path / "index.html").read_text("utf-8")


def test_it_needs_no_history_and_goes_wherever_a_run_goes(data, small_data, shared_run, tmp_path):
    model, _ = fitted(data)
    place = {"run_name": "bare", "reports_dir": tmp_path}
    run = dk.record(model, data, **place)
    assert len(dk.compare([run, shared_run], reports_dir=tmp_path).pairs) == 1
    child = dk.train(start_from=run, data=small_data, epochs=0.1, reports_dir=tmp_path)
    assert child.record["scores_before"]["test"]["errors"] == run.scores["test"]["errors"]

    assert dk.record(model, data, **place).record == run.record
    model.layers[-1].bias.assign_add(np.arange(10, dtype="float32"))
    with pytest.raises(RunError, match="differs in: the model"):
        dk.record(model, data, **place)


def test_a_model_that_was_scaled_twice_is_recorded_as_it_was_trained(data, tmp_path, no_reports):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.layers.Rescaling(1 / 255), dk.models.mlp()])
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    history = model.fit(
        *data.arrays(), validation_data=data.arrays("validation"), epochs=4, verbose=0
    )
    run = dk.record(model, data, history, reports_dir=tmp_path)
    assert run.scores["validation"]["accuracy"] == pytest.approx(
        history.history["val_accuracy"][-1]
    )


def test_a_model_that_was_given_other_pixels_is_doubted(data, tmp_path, capsys, no_reports):
    model, history = fitted(data, lambda pixels: 1 - pixels)
    dk.record(model, data, history, reports_dir=tmp_path)
    assert "If you changed the pixels outside the model" in capsys.readouterr().err


def test_what_cannot_be_recorded_is_refused(data, mnist, tmp_path):
    model, pair = dk.models.mlp(), (mnist["x_train"][:99], mnist["y_train"][:99])
    with pytest.raises(DataError, match="Some test pictures are also training pictures"):
        dk.record(model, sources.load_dataset(pair, pair[0][:5]), reports_dir=tmp_path)
    with pytest.raises(SettingError, match="history must be"):
        dk.record(model, data, "history.csv", reports_dir=tmp_path)
    with pytest.raises(SettingError, match=r"what dk\.load_dataset returns"):
        dk.record(model, pair, reports_dir=tmp_path)
    assert not list(tmp_path.iterdir())
