"""Callbacks, optimisers, losses and layers, given as settings."""

import keras
import numpy as np
import pandas as pd
import pytest
from keras import callbacks, layers

import digit_keras as dk
from digit_keras.errors import RunError, SettingError


def test_early_stopping_acts_in_each_fold_and_its_best_weights_are_kept(train, mnist):
    data = mnist["x_train"][:200], np.random.default_rng(0).integers(0, 2, 200)
    stop = callbacks.EarlyStopping(patience=2, restore_best_weights=True)
    run = train("mlp", data=data, callbacks=[stop], folds=2, epochs=50, optimizer="adam")
    kept = []
    for number, history in run.history.groupby("member"):
        best = history.loc[history["val_loss"].idxmin()]
        assert history["epoch"].tolist() == list(range(1, int(best["epoch"]) + 3))
        assert run.record["members"][number]["kept_epoch"] == best["epoch"]
        kept.append(best["val_accuracy"])
    assert run.scores["validation"]["accuracy"] == pytest.approx(np.mean(kept))
    assert "A callback stopped it short" in run.sections["training"].html


def test_a_callback_takes_the_rate_over_from_the_schedule(train):
    rates = []

    class Watch(callbacks.Callback):
        def on_train_batch_end(self, batch, logs=None):
            rates.append(float(self.model.optimizer.learning_rate))

    never_better = callbacks.ReduceLROnPlateau(factor=0.5, patience=1, min_delta=100)
    run = train("tiny", callbacks=[never_better, Watch()], epochs=4, batch_size=180)
    by_epoch = np.reshape(rates, (4, 10))
    np.testing.assert_allclose(rates[:20], dk.OneCycle(0.1, 40)(np.arange(20)), rtol=1e-5)
    np.testing.assert_allclose(
        by_epoch[2:], by_epoch[1, -1] * np.outer([0.5, 0.25], np.ones(10)), 1e-5
    )
    assert "took the place of the recipe's schedule" in run.record["notes"][0]


def test_each_member_writes_to_places_of_its_own(train, tmp_path):
    pytest.importorskip("tensorboard")
    writers = [
        callbacks.TensorBoard(tmp_path / "logs"),
        callbacks.CSVLogger(tmp_path / "log.csv"),
        callbacks.ModelCheckpoint(tmp_path / "last.keras"),
    ]
    run = train("tiny", callbacks=writers, members=2)
    for member in range(2):
        assert list(tmp_path.glob(f"logs/member-{member}/validation/events*"))
        log = pd.read_csv(tmp_path / f"member-{member}-log.csv")
        np.testing.assert_allclose(log["loss"], run.history.query("member == @member")["loss"])
    saved = keras.saving.load_model(tmp_path / "member-0-last.keras")
    assert all(map(np.array_equal, saved.get_weights(), run.network.get_weights()))


def test_the_same_callback_object_finds_its_run_and_another_does_not(train):
    stop, named = callbacks.EarlyStopping(min_delta=0.01, patience=3), {"run_name": "one"}
    run = train("tiny", callbacks=stop, **named)
    assert train("tiny", callbacks=stop, **named).record == run.record
    with pytest.raises(RunError, match="the callbacks"):
        train("tiny", callbacks=callbacks.EarlyStopping(patience=4), **named)


@pytest.mark.filterwarnings("ignore:Learning rate reduction")
def test_a_callback_that_watches_nothing_is_named(train):
    run = train("tiny", callbacks=[callbacks.ReduceLROnPlateau("val_auc", mode="max")], epochs=1)
    assert "ReduceLROnPlateau did nothing: it watches 'val_auc'" in run.record["notes"][0]


@pytest.mark.parametrize("optimizer", ["adam", "sgd", keras.optimizers.RMSprop(), dk.Muon()])
def test_each_optimiser_learns_at_its_default_rate(train, optimizer):
    assert train("tiny", optimizer=optimizer, epochs=4).scores["test"]["accuracy"] > 0.87


def test_a_layer_augments_the_training_pictures_alone(train):
    class Blank(keras.Layer):
        def call(self, pixels, training=False):
            return pixels * 0 if training else pixels

    assert train("tiny", augment=Blank()).history["accuracy"].max() < 0.2
    stock = keras.Sequential([layers.RandomRotation(0.03), layers.RandomBrightness(0.1)])
    run = train("tiny", augment=stock, members=2, epochs=3)
    assert run.scores["test"]["accuracy"] > 0.9
    evidence = run.folder.arrays("evidence")
    change = evidence["augmentation_copies"].astype(float) - evidence["augmentation_originals"]
    assert 1 < np.abs(change).mean() < 40
    assert not run.record["own_code"] and "your Sequential" in run.sections["augmentation"].html


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"callbacks": [callbacks.EarlyStopping()], "validation": 0}, "nothing is held out"),
        ({"callbacks": [callbacks.BackupAndRestore("backup")]}, "keeps its own checkpoints"),
        ({"callbacks": callbacks.EarlyStopping}, "a list of Keras callbacks"),
        ({"augment": layers.Rescaling(1 / 255)}, "even outside training"),
        ({"loss": "crosentropy"}, "loss works neither"),
        ({"optimizer": "adamw"}, "Did you mean 'adam'"),
    ],
)
def test_what_cannot_be_honoured_is_refused(train, tmp_path, settings, message):
    with pytest.raises(SettingError, match=message):
        train("tiny", **settings)
    assert not list(tmp_path.iterdir())
