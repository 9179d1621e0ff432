import math

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

import digit_keras as dk
from digit_keras.analysis.sweep import rank_settings, verdict
from digit_keras.api import sweeping
from digit_keras.api.sweeping import parse_grid
from digit_keras.engine import executors
from digit_keras.errors import DigitKerasError, RunError, SettingError


def test_a_sweep_ranks_on_validation_survives_divergence_and_resumes(
    settings, tmp_path, monkeypatch, no_reports
):
    common = settings | {"folds": 0, "seeds": 2, "run_name": "rates", "reports_dir": tmp_path}
    first = dk.sweep({"learning_rate": [1e-5]}, **common)

    jobs, train = [], executors.fit_here
    monkeypatch.setattr(
        executors, "fit_here", lambda job, *rest: jobs.append(job) or train(job, *rest)
    )
    sweep = dk.sweep(parse_grid(["learning-rate=1e30, 1e-5,0.05"]), **common)
    assert [job.recipe.learning_rate for job in jobs] == [1e30, 1e30, 0.05, 0.05]
    assert sweep.path == first.path

    ranking, winners = sweep.ranking, sweep.runs["learning_rate=0.05"]
    assert sweep.best == {"learning_rate": 0.05}
    assert ranking["rank"].tolist()[:2] == [1, 2] and ranking["diverged"].tolist() == [0, 0, 2]
    assert [run.config["seed"] for run in winners] == [0, 1]
    mean = sum(run.scores["validation"]["accuracy"] for run in winners) / 2
    assert ranking["accuracy"][0] == pytest.approx(mean)
    assert f"learning_rate=0.05 leads with {mean:.2%}" in str(sweep)
    page = sweep.path.read_text(encoding="utf-8")
    assert "2 runs diverged" in page and "test pictures" not in page
    assert "<p>6 runs</p>" in page and "includes label smoothing" in page
    assert len(list(tmp_path.glob("*/submission.csv"))) == 4

    with pytest.raises(RunError, match=r"differs in: epochs"):
        dk.sweep({"learning_rate": [0.02, 0.05]}, **common | {"epochs": 1})
    assert len(jobs) == 4 and not list(tmp_path.glob("*0.02*"))


@pytest.mark.parametrize(
    ("grid", "others", "message"),
    [
        ({}, {}, "grid must give"),
        ({"epoch": [1]}, {}, "Did you mean 'epochs'"),
        ({"arch": ["tiny", "bgi"]}, {}, "Did you mean 'big'"),
        ({"epochs": []}, {}, "no values for epochs"),
        ({"epochs": [1, "1.0"]}, {}, "epochs=1 twice"),
        ({"epochs": [1]}, {"epochs": 2}, "both in the grid and set"),
        ({"epochs": [1]}, {"seeds": 0}, "seeds must be"),
        ({"epochs": range(1, 100)}, {}, "297 runs, and the limit is 200"),
        ({"epochs": [1]}, {"validation": 0}, "would have none"),
        ({"epochs": [1]}, {"out": "train.csv"}, "must name an HTML file"),
        ({"split_seed": [0, 1]}, {}, "changes the validation data"),
        ({"validation": [0.1, 0.2]}, {}, "changes the validation data"),
        ({"seed": [0, 1]}, {}, "`seeds` says how many"),
        ({"arch": ["tiny", lambda classes: None]}, {}, "must be a Keras model"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_trains(small_data, tmp_path, grid, others, message):
    with pytest.raises(DigitKerasError, match=message):
        dk.sweep(grid, data=small_data, reports_dir=tmp_path, **others)
    assert not list(tmp_path.iterdir())


def test_a_word_without_values_is_refused():
    with pytest.raises(SettingError, match="arch=tiny,fast, but got 'fast'"):
        parse_grid(["arch=tiny,", "fast"])


def record(validation_errors, loss=0.1):
    validation = {"errors": validation_errors, "count": 100, "loss": loss}
    validation["accuracy"] = 1 - validation_errors / 100
    scores = {"validation": validation, "test": {"accuracy": validation_errors / 100}}
    return {"scores": scores, "seconds": {"train": 1}}


def test_the_mean_decides_then_the_loss_and_never_the_test_score_or_a_lucky_seed():
    ranking = rank_settings(
        {
            "survivor": [record(0), None],
            "lucky": [record(1), record(9)],
            "unsure": [record(3, loss=0.2), record(5, loss=0.2)],
            "steady": [record(4), record(4)],
        }
    )
    assert ranking["settings"].tolist() == ["steady", "unsure", "lucky", "survivor"]
    assert ranking["rank"].tolist()[:3] == [1, 2, 3] and math.isnan(ranking["rank"][3])
    assert verdict(ranking, seeds=2).endswith("overlaps that of 2 of the others.")


@examples(derandomize=True, max_examples=30, deadline=None)
@given(st.text("ab", min_size=1, max_size=100), st.sets(st.floats(1e-9, 1e9), min_size=2))
def test_each_choice_gets_a_folder_name_of_its_own(name, rates):
    labels = sweeping._choices({"learning_rate": [*rates], "tta": [True, None]}, dk.Config())
    names = {dk.Config(run_name=sweeping._run_name(name, x, 2**32 - 1)).run_name for x in labels}
    assert len(names) == 2 * len(rates)
