import subprocess
import sys
from math import comb
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
from browser import browser, visit  # noqa: F401
from hypothesis import given, settings
from hypothesis import strategies as st

import digit_keras as dk
from digit_keras.analysis.comparison import holm, mcnemar
from digit_keras.analysis.results import Results
from digit_keras.api.comparing import Comparison
from digit_keras.errors import RunError, SettingError
from digit_keras.report.page import Section
from digit_keras.report.run_sections.summary import summary

QUICK = settings(derandomize=True, max_examples=30, deadline=None)
ALL = range(500)


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@QUICK
@given(st.integers(0, 3000), st.integers(1, 60))
def test_mcnemar_is_the_exact_binomial_test(first, second):
    tosses = first + second
    tail = sum(comb(tosses, heads) for heads in range(min(first, second) + 1)) / 2**tosses
    expected = min(1, 2 * tail)
    assert mcnemar(first, second) == mcnemar(second, first) == pytest.approx(expected, abs=1e-12)


def test_p_values_that_can_be_checked_by_hand():
    assert mcnemar([0, 5], [0, 0]) == pytest.approx([1, 2 / 2**5])
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


@QUICK
@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_holm_keeps_the_order_and_lies_between_none_and_bonferroni(values):
    p, adjusted = np.array(values), holm(values)
    assert (p <= adjusted).all() and (adjusted <= np.minimum(1, len(p) * p)).all()
    assert (np.diff(adjusted[p.argsort()]) >= 0).all()


def test_runs_are_ranked_and_only_real_differences_are_claimed(variant):
    variant("far", test=range(40), seed=3)
    variant("top", test=[0, 1])
    variant("near", test=range(8))
    found = dk.compare("far, top,near")

    assert found.table[["run", "rank", "errors"]].values.tolist() == [
        ["top", 1, 2],
        ["near", 2, 8],
        ["far", 3, 40],
    ]
    close = found.pairs.iloc[0]
    assert close[:4].tolist() == ["top", "near", 6, 0]
    assert close["p"] == close["p_adjusted"] == pytest.approx(2 / 2**6)
    assert "top leads with 99.60% on 500 test pictures" in str(found)
    assert "it beats near and far" in str(found)
    assert found.rankings[0].disagreements.index.tolist() == [*range(2, 40)]
    assert "38 of the 38 pictures" in found._repr_html_()
    assert ">seed<" in found.sections["settings"].html
    assert ">epochs<" not in found.sections["settings"].html
    assert found.path.parent == Path("reports")


def test_a_difference_that_many_pairs_could_give_by_luck_is_not_claimed(variant):
    found = dk.compare([variant("a"), variant("b", range(6)), variant("c", range(6))])
    assert found.pairs["p"][0] < 0.05 < found.pairs["p_adjusted"][0]
    assert "cannot be told apart from b and c" in str(found)
    assert found.table["rank"].tolist() == [1, 2, 2]


def test_runs_scored_on_different_data_are_not_ranked_together(variant):
    other = {"validation": "other"}
    runs = [
        variant("elsewhere", fingerprints=other | {"test": "other"}),
        variant("a", test=[1]),
        variant("fine-tuned", unlabelled={"test": [7]}, fingerprints={"validation": "third"}),
        variant("unscored", unlabelled={"test": ALL, "validation": ALL}),
        variant("b", test=[1, 2]),
    ]
    found = dk.compare(runs)
    assert [[*r.runs] for r in found.rankings] == [["a", "b"], ["elsewhere"], ["fine-tuned"]]
    assert len(found.pairs) == 1
    assert found.table["run"][found.table["rank"].isna()].tolist() == ["unscored"]
    assert "not ranked together" in found.path.read_text(encoding="utf-8")


def test_shared_validation_data_ranks_runs_whose_test_data_differs(variant):
    found = dk.compare([variant("a", validation=[1]), variant("b", unlabelled={"test": ALL})])
    assert found.table[["run", "split"]].values.tolist() == [
        ["b", "validation"],
        ["a", "validation"],
    ]


def test_runs_with_no_scores_still_get_a_page(variant):
    nothing = {"test": ALL, "validation": ALL}
    found = dk.compare([variant(name, unlabelled=nothing) for name in "ab"])
    assert str(found) == "Not ranked, for want of a score: a, b."


def test_validation_alone_can_rank_and_a_section_can_lead(variant, tmp_path):
    runs = {"A": variant("a", validation=[1]), "B": variant("b", test=range(50))}
    own = Section("own", "Own", ["First"])
    found = Comparison(runs, tmp_path / "page.html", validation_only=True, leading=[own])
    assert found.table["run"].tolist() == ["B", "A"]
    assert next(iter(found.sections)) == "own"
    assert "test pictures" not in found.path.read_text(encoding="utf-8")


def test_names_are_short_and_distinct(variant):
    names = ["x/a", "y/a", "big-20270102-093000", "compare-20270102-093000-ab12-small"]
    runs = [variant(name, unlabelled={"test": ALL, "validation": ALL}) for name in names]
    found = dk.compare([*runs, dk.open_run(runs[2])])
    assert found.table["run"].tolist() == ["x/a", "y/a", "big", "small", "big-2"]


def test_many_runs_read_on_a_phone_and_names_stay_text(variant, visit):  # noqa: F811
    name = "_$<img src=x>, #1"
    runs = [variant(name), *(variant(f"run-{n}", test=range(3 * n)) for n in range(1, 7))]
    page = visit(dk.compare(runs, out="pages/many.html").path.resolve(), width=390)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator("img:not([alt])").count() == 0
    assert page.locator("#confusion img").count() == 7
    assert page.locator("#pairs tbody tr:visible").count() == 6
    page.get_by_role("link", name=name).click()
    assert page.title() == "shared"


def test_the_command_compares_without_tensorflow(variant):
    variant("a"), variant("b", test=[1])
    command = ["-X", "importtime", "-m", "digit_keras", "compare", "reports/a", "b", "--out=c.html"]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "pandas" in imported and not imported & {"tensorflow", "keras"}
    assert "a leads" in done.stdout and Path("c.html").exists()


def linear(classes):
    layers = [keras.layers.Flatten(), keras.layers.Dense(classes)]
    return keras.Sequential([keras.Input((28, 28, 1)), *layers])


def test_archs_train_on_one_split_each_with_its_submission(kaggle_folder):
    found = dk.compare(archs=["mlp", linear], data=kaggle_folder, epochs=1, run_name="x")
    assert set(found.table["run"]) == {"x-mlp", "x-linear"}
    assert [(ranking.split, len(ranking.runs)) for ranking in found.rankings] == [("validation", 2)]
    for folder in found.folders.values():
        assert len(pd.read_csv(folder.submission_path)) == 300


def test_recipes_that_hold_out_different_shares_get_one_split(small_data, tmp_path, no_reports):
    settings = {"recipe": "classic", "epochs": 0.05, "data": small_data, "reports_dir": tmp_path}
    records = [f.record for f in dk.compare(archs="mlp,tiny", **settings).folders.values()]
    shares = [(r["data"]["counts"]["validation"], r["config"]["validation"]) for r in records]
    assert shares == [(400, 0.2)] * 2


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"archs": "tiny,bgi"}, SettingError, "Did you mean 'big'"),
        ({"archs": "tiny,big", "epoch": 1}, SettingError, "Did you mean 'epochs'"),
        ({"archs": "tiny,big", "arch": "mlp"}, SettingError, "takes archs"),
        ({"archs": "tiny,big", "start_from": "a"}, SettingError, "parent's architecture"),
        ({"archs": "tiny,big", "out": "train.csv"}, SettingError, "HTML file"),
        ({"archs": "tiny,big", "runs": "nowhere"}, RunError, "no run 'nowhere'"),
        ({"archs": "tiny,big", "run_name": "taken"}, RunError, "holds another run"),
        ({"archs": ["tiny", lambda classes: None]}, SettingError, "must be a Keras model"),
        ({"archs": "tiny"}, SettingError, "at least two"),
        ({"runs": "taken-big,taken-big", "epochs": 1}, SettingError, "epochs would have no effect"),
    ],
)
def test_all_is_checked_before_anything_trains(arguments, error, message, variant, small_data):
    taken = variant("taken-big")
    data = {"data": small_data} if "archs" in arguments else {}
    with pytest.raises(error, match=message):
        dk.compare(**data, **arguments)
    assert [*taken.parent.glob("*/run.json")] == [taken / "run.json"]


def test_a_name_that_fits_two_runs_is_refused(variant):
    variant("a"), variant("../a"), variant("b")
    with pytest.raises(RunError, match="whole path"):
        dk.compare("a,b")


def test_plain_files_are_skipped_and_only_a_comparison_is_replaced(variant):
    report = variant("a") / "report.html"
    variant("b")
    Path("mine.html").write_text("mine")
    before = report.read_bytes()
    for out in (report, "reports/index.html", "mine.html"):
        with pytest.raises(SettingError, match="Name another file"):
            dk.compare("a,b", out=out)
    assert report.read_bytes() == before
    for _ in range(2):
        found = dk.compare(sorted(Path("reports").glob("*")), out="reports/both.html")
    assert found.table["run"].tolist() == ["a", "b"]


def test_an_ensembles_card_counts_parameters_as_the_ranking_does(variant):
    run = dk.open_run(variant("a"))
    record = run.record
    total = 3 * record["parameters"]
    run.folder.write_record(record | {"members": record["members"] * 3, "total_parameters": total})
    results = Results(run.record, run.history, run.folder.predictions)
    assert f">{total:,}<" in summary(results, run.path).html
    assert dk.compare([run, variant("b")]).table["parameters"].max() == total
