import keras
import pandas as pd
import pytest
from sheets import amounts

import digit_keras as dk
from digit_keras.engine import callbacks
from digit_keras.errors import DataError, SettingError

pytestmark = pytest.mark.usefixtures("small_default_data")


@pytest.fixture
def small_default_data(small_data, monkeypatch):
    monkeypatch.setattr("digit_keras.data.sources.BUNDLED_MNIST", small_data)


def test_fine_tuning_learns_the_labels_way_and_is_scored_on_real_lines(reader, pen, tmp_path):
    def folder(name, count, seed):  # The points are written, but no label has them.
        texts = amounts(count, seed)
        return pen.folder(tmp_path / name, [f"{t[:2]}.{t[2:]}" for t in texts], texts)

    data, test_data = folder("mine", 40, 1), folder("new", 20, 2)
    run = dk.train(
        start_from=reader, data=data, test_data=test_data, epochs=0.3, reports_dir=tmp_path
    )
    assert "on 20 test numbers" in str(run) and run.scores["test"]["accuracy"] >= 0.9
    assert run.record["scores_before"]["test"]["count"] == 20
    assert any("12.5 as 125" in note for note in run.record["notes"])
    assert run.predict(pen.crop("-30.25"))["label"].tolist() == ["-3025"]

    submission = pd.read_csv(run.folder.submission_path, dtype=str)
    assert submission["Label"].tolist() == run.predictions["guess"].tolist()
    with pytest.raises(DataError, match="trained on every picture"):
        run.evaluate(data)


@pytest.mark.usefixtures("no_reports")
def test_an_ensemble_resumes_to_the_same_predictions(pen, tmp_path, monkeypatch):
    data = pen.folder(tmp_path / "mine", amounts(20))
    settings = {"arch": "numbers", "data": data, "members": 2, "epochs": 0.02, "batch_size": 8}
    settings |= {"validation": 0.2, "reports_dir": tmp_path}
    whole = dk.train(**settings)
    assert whole.scores["validation"]["count"] == 4 and whole.model.output_shape[1] == 2

    monkeypatch.setattr(callbacks, "_FIRST_CHECKPOINT_SECONDS", 0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        begin = callbacks.Progress.on_epoch_begin

        def stop(self, epoch, logs=None):
            if epoch == 2:
                raise KeyboardInterrupt
            begin(self, epoch)

        patch.setattr(callbacks.Progress, "on_epoch_begin", stop)
        dk.train(**settings, run_name="stopped")
    resumed = dk.train(**settings, run_name="stopped")
    assert resumed.record["resumed_from_step"] > 0
    pd.testing.assert_frame_equal(resumed.predictions, whole.predictions)


@pytest.mark.usefixtures("no_reports")
def test_keras_objects_work_as_for_digits(small_data, tmp_path):
    seen = []
    run = dk.train(
        arch="numbers",
        epochs=0.01,
        optimizer=keras.optimizers.Adam(),
        augment=keras.layers.RandomTranslation(0.05, 0),
        callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=lambda _, logs: seen.append(logs))],
        reports_dir=tmp_path,
    )
    assert seen[-1]["val_loss"] == pytest.approx(run.history["val_loss"].iloc[-1])


@pytest.mark.parametrize(
    "setting",
    [
        {"folds": 3},
        {"balance": True},
        {"pseudo_labels": True},
        {"loss": "mse"},
        {"recipe": "classic"},
    ],
    ids=lambda setting: next(iter(setting)),
)
def test_what_cannot_work_is_refused_before_training(setting, tmp_path):
    with pytest.raises(SettingError, match=f"Leave (it|{next(iter(setting))}) out"):
        dk.train(arch="numbers", reports_dir=tmp_path, **setting)
    assert not list(tmp_path.iterdir())


def test_other_kinds_of_data_and_run_are_refused(mnist, shared_run, tmp_path):
    data = mnist["x_train"][:100], mnist["y_train"][:100] % 5
    with pytest.raises(DataError, match="composed from the ten digits"):
        dk.train(arch="numbers", data=data, reports_dir=tmp_path)
    with pytest.raises(SettingError, match="Train them apart"):
        dk.compare(archs="tiny,numbers", reports_dir=tmp_path)
    with pytest.raises(SettingError, match="names a run of 'tiny'"):
        dk.train(arch="numbers", start_from=shared_run, reports_dir=tmp_path)
