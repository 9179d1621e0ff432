"""Whole runs through the Python interface."""

import inspect
import pydoc
import subprocess
import sys

import keras
import numpy as np
import pandas as pd
import pytest

import digit_keras as dk
from digit_keras.config import SETTINGS
from digit_keras.errors import RunError, SettingError, TrainingError


@pytest.fixture
def train(small_data, tmp_path):
    quick = {"arch": "tiny", "data": small_data, "epochs": 2, "reports_dir": tmp_path}
    return lambda **settings: dk.train(**quick | settings)


def probabilities(run, split):
    return run.predictions.query("split == @split").filter(like="p_").to_numpy()


def test_a_run_leaves_the_whole_folder(shared_run):
    assert {path.name for path in shared_run.path.iterdir()} == {
        *("report.html", "run.json", "model.keras", "history.csv", "predictions.csv"),
        *("submission.csv", "evidence.npz", "seen.npz"),
    }
    record = shared_run.record
    assert (record["format"], record["status"], record["resumed_from_step"]) == (4, "done", 0)
    assert set(record["seconds"]) == {"load", "train", "evaluate", "report"}
    assert record["data"]["counts"]["validation"] == 200
    assert record["scores"]["test"]["accuracy"] > 0.93
    assert len(shared_run.history) >= 3 * 4
    submission = pd.read_csv(shared_run.folder.submission_path)
    assert list(submission) == ["ImageId", "Label"]
    assert submission["ImageId"].tolist() == list(range(1, 501))


PLAIN_KERAS = """
import sys, keras, numpy as np
sys.modules["digit_keras"] = None
model, data = keras.saving.load_model(sys.argv[1]), np.load(sys.argv[2])
np.save(sys.argv[3], model.predict(data["x_test"][..., None].astype("float32"), verbose=0))
"""


def test_plain_keras_gives_exactly_the_predictions_of_an_ensemble(train, small_data, tmp_path):
    run = train(arch="big", members=2, tta=True)
    out = tmp_path / "plain.npy"
    command = [sys.executable, "-c", PLAIN_KERAS, run.folder.model_path, small_data, out]
    subprocess.run(command, check=True, capture_output=True)
    np.testing.assert_allclose(np.load(out), probabilities(run, "test"), atol=1e-4)
    right = np.load(out).argmax(axis=1) == np.load(small_data)["y_test"]
    assert right.mean() == run.scores["test"]["accuracy"]
    assert len({member["seed"] for member in run.record["members"]}) == 2


def test_the_seed_fixes_the_predictions_and_split_seed_the_split(train):
    first, again, other = (train(arch="medium", epochs=0.3, seed=seed) for seed in (3, 3, 4))
    assert first.predictions.equals(again.predictions)
    assert not first.predictions.equals(other.predictions)
    assert first.predictions["id"].equals(other.predictions["id"])


def test_a_finished_run_is_returned_or_refused_but_never_overwritten(shared_run, mnist):
    before = {path: path.read_bytes() for path in shared_run.path.iterdir()}
    assert dk.train(**shared_run.config).path == shared_run.path
    with pytest.raises(RunError, match=r"seed \(0 there, 1 now\)"):
        dk.train(**shared_run.config | {"seed": 1})
    with pytest.raises(RunError, match="the test data"):
        dk.train(**shared_run.config | {"test_data": mnist["x_test"][:9]})
    assert before == {path: path.read_bytes() for path in shared_run.path.iterdir()}


def test_a_nan_loss_fails_the_run_and_yields_no_submission(train, tmp_path):
    with pytest.raises(TrainingError, match="NaN"):
        train(learning_rate=1e30, run_name="nan")
    with pytest.raises(RunError, match="its status is 'failed'"):
        dk.open_run(tmp_path / "nan")
    assert not list((tmp_path / "nan").glob("*.csv"))


def test_folds_score_each_picture_with_a_model_that_never_saw_it(train, mnist):
    # Random labels can be memorised but not predicted.
    labels = np.random.default_rng(0).integers(0, 2, 200)
    run = train(data=(mnist["x_train"][:200], labels), folds=2, epochs=60, augment=0)
    assert run.history.groupby("member")["accuracy"].last().min() > 0.95
    assert run.scores["validation"]["count"] == 200
    assert run.scores["validation"]["accuracy"] < 0.65
    assert [member["fold"] for member in run.record["members"]] == [0, 1]


def test_the_classic_mlp_keeps_the_weights_with_the_lowest_validation_loss(train, mnist):
    labels = np.where(np.arange(400) % 3, mnist["y_train"][:400], mnist["y_train"][400:800])
    run = train(
        arch="mlp",
        recipe="classic",
        data=(mnist["x_train"][:400], labels),
        epochs=300,
        validation=0.3,
    )
    lowest = run.history.loc[run.history["val_loss"].idxmin()]
    assert run.record["members"][0]["kept_epoch"] == pytest.approx(lowest["epoch"], rel=1e-4)
    assert lowest["val_accuracy"] != run.history["val_accuracy"].iloc[-1]
    assert run.scores["validation"]["accuracy"] == pytest.approx(lowest["val_accuracy"])


def test_an_own_architecture_trains_with_named_classes_and_no_validation(train, mnist):
    def mine(classes):
        pixels = keras.Input((28, 28, 1))
        hidden = keras.layers.Conv2D(8, 5, 2, kernel_regularizer=keras.regularizers.L2(1e-5))(
            pixels
        )
        hidden = keras.layers.ReLU()(keras.layers.BatchNormalization()(hidden))
        return keras.Model(pixels, keras.layers.Dense(classes)(keras.layers.Flatten()(hidden)))

    def named(part, count):
        return mnist[f"x_{part}"][:count], np.where(mnist[f"y_{part}"][:count] == 1, "one", "-b")

    run = train(arch=mine, data=named("train", 1000), test_data=named("test", 200), validation=0)
    assert (run.config["arch"], run.record["data"]["classes"]) == ("mine", ["-b", "one"])
    assert run.scores["validation"] is None and not run.record["calibration"]["fitted"]
    assert run.scores["test"]["accuracy"] > 0.95


def test_test_pictures_are_never_trained_on(train, mnist):
    pixels, labels = mnist["x_train"], mnist["y_train"]
    run = train(data=(pixels[:500], labels[:500]), test_data=pixels[400:600], validation=0)
    counts = run.record["data"]["counts"]
    assert (counts["train"], counts["test_copies"]) == (400, 100)
    assert len(run.folder.arrays("seen")["hashes"]) == 400


def test_fine_tuning_learns_a_new_hand_and_is_not_scored_on_what_its_parent_saw(
    shared_run, mnist, tmp_path
):
    sideways, labels = mnist["x_test"][:, ::-1, ::-1].transpose(0, 2, 1), mnist["y_test"]
    test = (
        np.concatenate([sideways[300:600], mnist["x_train"][:100]]),
        np.concatenate([labels[300:600], mnist["y_train"][:100]]),
    )
    settings = {"start_from": shared_run.path, "reports_dir": tmp_path}
    run = dk.train(data=(sideways[:300], labels[:300]), test_data=test, **settings)
    seen = run.record["data"]["counts"]["seen_before"]
    assert 80 < seen < 100 and run.scores["test"]["count"] == 400 - seen
    assert len(pd.read_csv(run.folder.submission_path)) == 400
    assert run.record["scores_before"]["test"]["accuracy"] < 0.4
    assert run.scores["test"]["accuracy"] > 0.75
    assert run.config["arch"] == "tiny"
    assert np.isin(*(r.folder.arrays("seen")["hashes"] for r in (shared_run, run))).all()


@pytest.mark.usefixtures("no_reports")
def test_fine_tuning_to_other_classes_gives_a_new_last_layer(shared_run, mnist, tmp_path, capsys):
    pixels, labels = mnist["x_test"][:900], mnist["y_test"][:900]
    settings = {"start_from": shared_run, "reports_dir": tmp_path, "validation": 0.3}
    some = np.isin(labels, [3, 7, 9])
    subset = dk.train(data=(pixels[some], labels[some]), epochs=0.01, **settings)
    assert subset.classes == ["3", "7", "9"] and subset.scores["validation"]["accuracy"] > 0.9
    assert "new last layer. It no longer reads 0, 1, 2, 4, 5, 6, 8." in capsys.readouterr().err

    letters = dk.train(data=(pixels, np.array(list("jihgfedcba"))[labels]), epochs=5, **settings)
    assert letters.classes == list("abcdefghij")
    assert letters.scores["validation"]["accuracy"] > 0.9
    assert "It adds a, b, c" in letters.sections["summary"].html


@pytest.mark.usefixtures("no_reports")
def test_fine_tuning_obeys_or_refuses_a_setting_that_equals_its_default(train, tmp_path):
    pair = train(members=2, epochs=0.1)
    config = dk.Config(data=pair.config["data"], epochs=0.1, reports_dir=tmp_path)
    assert len(dk.train(config, start_from=pair).record["members"]) == 2
    assert len(train(start_from=pair, members=1, epochs=0.1).record["members"]) == 1
    with pytest.raises(SettingError, match="arch is 'fast', but start_from names a run of 'tiny'"):
        train(start_from=pair, arch="fast", members=1)


@pytest.mark.usefixtures("no_reports")
def test_the_recorded_recipe_and_a_config_repeat_a_run(shared_run, small_data, tmp_path):
    config = dk.Config(arch="tiny", recipe=dk.Recipe(**shared_run.record["recipe"]))
    again = dk.train(config, data=small_data, reports_dir=tmp_path)
    assert again.predictions.equals(shared_run.predictions)


def test_help_shows_every_setting_and_its_meaning():
    assert list(inspect.signature(dk.train).parameters) == ["config", *SETTINGS]
    assert all(meaning in pydoc.render_doc(dk.train) for meaning in SETTINGS.values())
