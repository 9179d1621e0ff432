import sys

import numpy as np
import pytest
from matplotlib.figure import Figure

import digit_keras as dk
from digit_keras.cli import main
from digit_keras.errors import DataError


def test_new_pictures_are_scored_and_those_trained_on_are_not(shared_run, small_data, mnist):
    seen = dk.load_dataset(small_data).train
    pixels, labels = mnist["x_test"][500:800], mnist["y_test"][500:800]
    evaluation = shared_run.evaluate(
        (np.concatenate([seen.pixels[:30], pixels]), [*seen.labels[:30], *labels])
    )
    wrong = shared_run.model.predict(pixels[..., None], verbose=0).argmax(axis=1) != labels
    assert (evaluation.score["count"], evaluation.score["errors"]) == (300, wrong.sum())
    assert sorted(evaluation.mistakes["id"].astype(int)) == (31 + np.flatnonzero(wrong)).tolist()
    assert str(evaluation).endswith("trained on them: 30 pictures.")
    assert list(evaluation.sections) == ["summary", "classes", "errors", "labels"]

    assert "labels out of order" in str(shared_run.evaluate((pixels, np.roll(labels, 1))))

    for data, message in [
        (seen, "trained on every"),
        (pixels, "no labels"),
        ((pixels, labels + 1), "'10'"),
    ]:
        with pytest.raises(DataError, match=message):
            shared_run.evaluate(data)


def test_the_command_writes_a_page(shared_run, small_data, tmp_path, monkeypatch, capsys):
    words = ["evaluate", shared_run.path, small_data, "--out", tmp_path / "page.html"]
    monkeypatch.setattr(sys, "argv", ["digit-keras", *map(str, words)])
    with pytest.raises(SystemExit, match="0"):
        main()
    headline = str(shared_run).partition(", trained")[0]
    assert headline in capsys.readouterr().out
    assert headline in (tmp_path / "page.html").read_text("utf-8")


def test_the_mistakes_and_the_network_lead_on_to_plots(shared_run, mnist):
    mistakes = shared_run.mistakes
    rows = mistakes["id"].astype(int) - 1
    assert len(mistakes) == shared_run.scores["test"]["errors"]
    np.testing.assert_array_equal(np.stack(mistakes["pixels"]), mnist["x_test"][rows])
    outputs = shared_run.network.predict(mnist["x_test"][rows, ..., None] / 255, verbose=0)
    assert outputs.argmax(axis=1).tolist() == mistakes["guess"].tolist()

    ax = dk.plots.picture_grid(mistakes, ax=Figure().subplots())
    assert ax.texts[0].get_text() == f"{mistakes['label'][0]}→{mistakes['guess'][0]}"
    assert not dk.plots.picture_grid(mistakes[:0], ax=Figure().subplots()).images


def test_the_models_summary_shows_its_layers(shared_run, capsys):
    shared_run.model.summary(line_length=120)
    assert capsys.readouterr().out.count("(Conv2D)") == 2


def test_labels_compare_with_the_users_own(shared_run, kaggle_folder, mnist, tmp_path, no_reports):
    right = shared_run.predict(mnist["x_test"][:500])["label"] == mnist["y_test"][:500]
    assert right.mean() == shared_run.scores["test"]["accuracy"]

    run = dk.train(arch="mlp", data=kaggle_folder, epochs=2, reports_dir=tmp_path)
    table = run.predictions
    wrong = table[table["label"] != table["guess"]]
    assert len(wrong) == run.scores["validation"]["errors"] > 0
    scored = table.dropna()
    for columns in (scored, table):
        ax = dk.plots.label_counts(columns["label"], ax=Figure().subplots())
        assert sum(bar.get_height() for bar in ax.patches) == len(scored)
        ax = dk.plots.confusion_matrix(columns["label"], columns["guess"], ax=Figure().subplots())
        assert [label.get_text() for label in ax.get_xticklabels()] == run.classes
