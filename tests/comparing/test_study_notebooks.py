"""compare.ipynb, explore.ipynb and from_scratch.ipynb."""

from types import SimpleNamespace

import nbformat
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from papermill import inspect_notebook
from scipy.special import expit

import digit_keras as dk
from digit_keras.api.lesson import Lesson
from digit_keras.config import SETTINGS
from digit_keras.errors import RunError, SettingError, TrainingError
from digit_keras.notebook_files import notebooks_folder
from digit_keras.recipes import named_recipe


def code_of(name):
    cells = nbformat.read(notebooks_folder() / f"{name}.ipynb", 4).cells
    return [cell for cell in cells if cell.cell_type == "code"]


def defaults_of(name):
    parameters = inspect_notebook(notebooks_folder() / f"{name}.ipynb")
    return {name: eval(about["default"]) for name, about in parameters.items()}


def test_the_parameters_follow_the_settings_and_the_classic_recipe():
    assert {*defaults_of("compare")} == {*SETTINGS, "archs", "runs", "out"} - {"arch", "start_from"}
    scratch, classic = defaults_of("from_scratch"), named_recipe("classic", "mlp")
    assert {*scratch} == {*Lesson.SETTINGS}
    for name in ("batch_size", "learning_rate", "validation"):
        assert scratch[name] == getattr(classic, name)


def test_compare_runs_under_papermill(run_notebook, variant, tmp_path):
    variant("a", test=range(20)), variant("b")
    assert "it beats a." in run_notebook("compare", runs="a,b")
    assert len([*tmp_path.glob("reports/compare-*.html")]) == 1


def test_explore_runs_under_papermill(run_notebook, small_data, tmp_path):
    assert "2,000 training pictures" in run_notebook("explore", data=str(small_data), out="e.html")
    assert (tmp_path / "e.html").exists()


def test_from_scratch_runs_under_papermill_and_keeps_the_best_epoch(run_notebook, mnist, tmp_path):
    # A fifth of the labels are wrong, so the network overfits and the last epoch is not the best.
    pixels, labels, test = mnist["x_train"][:630], mnist["y_train"][:630].copy(), mnist["x_test"]
    labels[::5] = np.random.default_rng(0).integers(0, 10, 126)
    np.savez(tmp_path / "noisy.npz", x_train=pixels, y_train=labels, x_test=test[:300])
    settings = {"data": "noisy.npz", "epochs": 40, "batch_size": 32, "validation": 0.2}
    shown = run_notebook("from_scratch", **settings, run_name="s")

    folder = tmp_path / "reports" / "s"
    history, weights = pd.read_csv(folder / "history.csv"), np.load(folder / "weights.npz")
    assert history["val_loss"].min() < 0.95 * history["val_loss"].iloc[-1]
    held_out = pd.read_csv(folder / "predictions.csv").query("split == 'validation'")
    of_label = held_out.filter(like="p_").to_numpy()[:, held_out["label"].astype(int)].diagonal()
    assert -np.log(of_label).mean() == pytest.approx(history["val_loss"].min(), rel=1e-4)

    hidden = expit(test[:300].reshape(300, -1) / 255 @ weights["W1"] + weights["b1"])
    guesses = (hidden @ weights["W2"] + weights["b2"]).argmax(axis=1)
    submission = pd.read_csv(folder / "submission.csv")
    assert submission.to_dict("list") == {"ImageId": [*range(1, 301)], "Label": guesses.tolist()}
    assert (guesses == mnist["y_test"][:300]).mean() > 0.65
    assert "79,510 weights" in shown and "differs from Keras" in shown
    assert "Gradient checks" in (folder / "report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def scratch(mnist, tmp_path_factory):
    """The names that from_scratch.ipynb defines, after one epoch on 105 pictures."""
    data, reports = (mnist["x_train"][:105], mnist["y_train"][:105]), tmp_path_factory.mktemp("r")
    values = defaults_of("from_scratch") | {"data": data, "epochs": 1, "reports_dir": reports}
    names = {"dk": dk, "settings": SimpleNamespace(checked=lambda: values)}
    for cell in code_of("from_scratch")[2:]:
        if "plt.show" in cell.source:  # The run under papermill draws.
            cell.source = cell.source.split("\n\n_, ")[0] if "import" in cell.source else ""
        exec(cell.source, names)
    assert not pyplot.get_fignums()
    return names


def test_softmax_and_the_loss_treat_each_picture_alone(scratch):
    probabilities = scratch["softmax"](np.array([[1000.0, 1000.0], [-1000.0, -1000.0]]))
    assert probabilities.tolist() == [[0.5, 0.5], [0.5, 0.5]]
    assert scratch["cross_entropy"](probabilities, np.eye(2)) == pytest.approx(np.log(2))


def test_an_epoch_uses_every_picture_once_and_the_seed_fixes_it(scratch, monkeypatch):
    batches, backward = [], scratch["backward"]
    monkeypatch.setitem(scratch, "backward", lambda *a: batches.append(a[1]) or backward(*a))
    first, again, other = (scratch["train"](1, 33, 0.5, seed)[0]["W1"] for seed in (1, 1, 2))
    assert [len(batch) for batch in batches[:4]] == [33, 33, 33, 1]
    assert len(np.unique(np.vstack(batches[:4]), axis=0)) == 100
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_the_gradient_checks_catch_a_wrong_gradient(scratch):
    names = dict(scratch)
    cells = [cell.source for cell in code_of("from_scratch")]
    backward, *checks = (c for c in cells if "def backward" in c or "assert " in c)
    exec(backward.replace("* (1 - H)", ""), names)
    assert len(checks) == 2
    for check in checks:
        with pytest.raises(AssertionError, match="backward"):
            exec(check, names)


def test_saving_again_makes_a_new_folder_and_a_nan_makes_none(scratch):
    lesson, first = scratch["lesson"], scratch["result"].path.parent
    arguments = [scratch[name] for name in ("predict", "best_weights", "history", "checks")]
    second = lesson.save(*arguments).path.parent
    with pytest.raises(TrainingError, match="NaN"):
        lesson.save(*arguments[:2], [{"loss": np.nan}], arguments[3])
    assert sorted(first.parent.iterdir()) == [first, second]
    assert scratch["submission_path"] is None


def test_the_lesson_refuses_before_it_trains(shared_run, small_data, tmp_path):
    with pytest.raises(RunError, match="earlier result"):
        Lesson(run_name=shared_run.name, reports_dir=shared_run.path.parent)
    for bad, message in ({"epochs": 0.5}, "whole number"), ({"validation": 0}, "held-out"):
        with pytest.raises(SettingError, match=message):
            Lesson(data=small_data, reports_dir=tmp_path, **bad)
