import keras
import numpy as np
import pandas as pd
import pytest

import digit_keras as dk
from digit_keras.engine import fitting
from digit_keras.records.checkpoint import Checkpoint


@pytest.fixture
def settings(mnist, tmp_path, no_reports):
    return {
        "arch": "tiny",
        "data": (mnist["x_train"][:500], mnist["y_train"][:500]),
        "test_data": mnist["x_test"][:600],
        "epochs": 6,
        "pseudo_labels": True,
        "reports_dir": tmp_path,
    }


@pytest.fixture
def jobs(monkeypatch):
    """Every job that is trained, in order."""
    seen, fit_member = [], fitting.fit_member
    monkeypatch.setattr(
        fitting, "fit_member", lambda job, *a: seen.append(job) or fit_member(job, *a)
    )
    return seen


def test_it_trains_again_on_guesses_that_are_mostly_right_and_says_so(
    settings, jobs, mnist, capsys
):
    run = dk.train(**settings)
    first, again = jobs
    rows = again.guesses.rows - 500
    assert first.guesses is None and 300 < len(rows) < 600
    assert np.mean(again.guesses.labels == mnist["y_test"][rows]) > 0.95
    assert again.recipe.epochs == 6
    assert np.array_equal(first.train_rows, again.train_rows)
    said = f"guesses for {len(rows)} of the 600 test pictures"
    assert said in capsys.readouterr().err and said in run.sections["summary"]._repr_html_()
    assert run.record["seconds"]["train"] > run.record["members"][0]["seconds"]
    both, reports = [run, dk.train(**settings | {"pseudo_labels": False})], run.path.parent
    assert "pseudo_labels" in dk.blend(both, reports_dir=reports).record["notes"][0]
    assert "Trained with pseudo_labels" in dk.compare(both, reports_dir=reports)._repr_html_()


def test_the_test_pictures_never_pass_for_unseen_afterwards(settings, mnist):
    run = dk.train(**settings)
    assert run.evaluate((mnist["x_test"][:700], mnist["y_test"][:700])).score["count"] == 100


def test_test_labels_play_no_part(settings, mnist):
    right, wrong = (
        dk.train(**settings | {"test_data": (settings["test_data"], labels)}).predictions
        for labels in (mnist["y_test"][:600], mnist["y_train"][:600])
    )
    pd.testing.assert_frame_equal(right.drop(columns="label"), wrong.drop(columns="label"))


def test_a_fold_learns_nothing_from_the_folds_that_trained_on_its_validation_pictures(
    settings, jobs
):
    dk.train(**settings, folds=2)
    assert [job.fold for job in jobs] == [0, 1, 0, 1]
    assert not np.array_equal(jobs[2].guesses.rows, jobs[3].guesses.rows)


def test_a_stop_in_the_second_round_loses_nothing(settings, jobs, monkeypatch):
    unbroken, save = dk.train(**settings), Checkpoint.save

    def stop_at_the_second(checkpoint, path):
        if path.name.startswith("again"):
            raise KeyboardInterrupt
        save(checkpoint, path)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "save", stop_at_the_second)
        dk.train(**settings, run_name="stopped")
    jobs.clear()
    resumed = dk.train(**settings, run_name="stopped")
    assert len(jobs) == 1 and resumed.record["notes"] == unbroken.record["notes"]
    pd.testing.assert_frame_equal(resumed.predictions, unbroken.predictions)


def test_a_callback_meets_the_second_round_afresh(settings):
    class Watcher(keras.callbacks.Callback):
        trainings = 0

        def on_train_begin(self, logs=None):
            self.trainings += 1

    dk.train(**settings | {"epochs": 2}, callbacks=[watcher := Watcher()])
    assert watcher.trainings == 1


def test_it_is_refused_without_test_pictures(settings):
    with pytest.raises(dk.DigitKerasError, match="Give test_data"):
        dk.train(**settings | {"test_data": None})
    assert not any(settings["reports_dir"].iterdir())
