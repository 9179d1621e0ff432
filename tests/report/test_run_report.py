import base64
import io
import shlex
import shutil
import subprocess
import sys
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from browser import assert_legible_at_every_width, browser, visit  # noqa: F401
from made_runs import LABELS, PIXELS, make_run
from PIL import Image

from digit_keras.analysis import metrics
from digit_keras.errors import RunError
from digit_keras.records.run_folder import RunFolder
from digit_keras.report.run_report import sections, write_run_report
from digit_keras.report.run_sections.record import command
from digit_keras.report.run_sections.summary import most_confused_pair

# ruff: noqa: F811

KEYS = (
    "summary data augmentation model training classes errors labels calibration robustness inside "
    "submission record"
)
HOSTILE = ["<script>alert(1)</script>", "$\\frac{$", "=1+1", "NA", "07", "日本語", "a\x01" * 40]
BEFORE = {"accuracy": 0.5, "errors": 150, "count": 300, "interval": [0.44, 0.56], "loss": 1.0}
RUNS = {
    "digits": {"test": 1000},
    "many": {
        "classes": HOSTILE + [f"class {number}" for number in range(40)],
        "labels": (5 * LABELS.astype(int) + np.arange(len(LABELS)) % 5) % 47,
        "name_picture": lambda name: f'pictures/"><img src=x onerror=alert(1)>{name}.png',
        "members": 3,
        "config": {"folds": 3},
        "scores_before": {"test": BEFORE, "validation": None},
    },
    "unlabelled": {
        "classes": ["even", "odd"],
        "labels": LABELS % 2,
        "validation": 0,
        "test_labelled": False,
        "config": {"augment": 0},
    },
    "unscored": {"validation": 0, "test": 0},
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    folders = {name: make_run(root / name, **options) for name, options in RUNS.items()}
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        warnings.simplefilter("error", RuntimeWarning)
        for folder in folders.values():
            assert " ".join(section.key for section in write_run_report(folder)) == KEYS
    return folders


@pytest.mark.parametrize("name", RUNS)
def test_the_page_is_whole_small_and_fits_a_phone(name, runs, visit):
    assert_legible_at_every_width(visit, runs[name].report_path)
    page = visit(runs[name].report_path)
    assert runs[name].report_path.stat().st_size < 2_000_000
    assert page.evaluate("[...document.images].every(image => image.alt && image.naturalWidth)")
    targets = page.eval_on_selector_all("nav a", "links => links.map(a => a.hash.slice(1))")
    assert targets == page.eval_on_selector_all("section", "all => all.map(s => s.id)")
    assert not {"nan", "nan%", "None", "inf"} & {*page.inner_text("body").split()}


def test_it_leads_with_the_answer(runs, visit):
    headline = metrics.headline(runs["digits"].record["scores"]["test"], "test")
    page = visit(runs["digits"].report_path)
    assert page.inner_text("main p") == f"{headline}, trained in 2.0 s."


def test_the_surest_error_comes_first_with_its_own_picture_and_number(runs, visit):
    table = runs["digits"].predictions.query("split == 'test' and label != guess")
    surest = table.loc[table.filter(like="p_").max(axis=1).idxmax()]
    tile = visit(runs["digits"].report_path).locator("#errors .tile").first
    reading, _, place = tile.locator("div").all_inner_texts()
    assert (reading, place) == (f"{surest.label} → {surest.guess}", f"#{surest.id}")
    png = base64.b64decode(tile.locator("img").get_attribute("src").split(",")[1])
    np.testing.assert_array_equal(Image.open(io.BytesIO(png)), PIXELS[int(surest.id) - 1])


def test_evidence_keeps_every_misread_picture_by_its_row(runs):
    table, evidence = runs["digits"].predictions, runs["digits"].arrays("evidence")
    assert {*table.query("label != guess").index} < {*evidence["hard_rows"]}
    numbers = table["id"][evidence["hard_rows"]].astype(int)
    np.testing.assert_array_equal(evidence["hard_pixels"], PIXELS[numbers - 1])
    assert evidence["probe_split"] == "validation"
    # The probes' first step is the undistorted validation pictures.
    validation = runs["digits"].record["scores"]["validation"]
    assert evidence["robustness_accuracies"][0] == validation["accuracy"]
    assert evidence["map_wrong"].sum() == validation["errors"]


def test_only_bundled_mnist_is_told_that_it_is_not_the_competition(runs, visit):
    text = visit(runs["digits"].report_path).inner_text("#submission")
    assert "not the competition's" in text
    assert "--data digit-recognizer.zip" in text
    assert "competition" not in visit(runs["many"].report_path).inner_text("#submission")


def test_hostile_names_show_as_text(runs, visit):
    page = visit(runs["many"].report_path)
    assert page.locator("script, [onerror]").count() == 0
    assert page.locator("#data td:first-child").all_text_contents()[:7] == HOSTILE
    assert "<img src=x onerror=alert(1)>" in page.inner_text("#errors")


def test_fine_tuning_shows_before_and_after(runs, visit):
    page = visit(runs["many"].report_path)
    assert "Before fine-tuning: 50.00% on 300 test pictures" in page.inner_text("#summary")
    rows = page.locator("#summary td:first-child").all_inner_texts()
    assert rows == ["test, before fine-tuning", "test, after", "validation, out of fold"]


def test_without_labels_it_says_what_it_cannot_know(runs, visit):
    page = visit(runs["unlabelled"].report_path)
    assert "not scored" in page.inner_text(".lead")
    assert "recipe's fixed temperature" in page.inner_text("#calibration")
    assert "training pictures" in page.inner_text("#robustness")
    assert page.locator("#submission .tile").count() == 20
    assert page.locator(".warning").count() == 0


def test_redrawing_gives_the_same_page_without_keras(runs, tmp_path):
    copy = RunFolder(shutil.copytree(runs["digits"].path, tmp_path / "digits"))
    copy.report_path.unlink()
    script = (
        "import sys\n"
        "from digit_keras.report.run_report import RunFolder, write_run_report\n"
        "write_run_report(RunFolder(sys.argv[1]))\n"
        "assert not {'keras', 'tensorflow', 'seaborn'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", script, copy.path], check=True)
    before, after = (each.report_path.read_text("utf-8") for each in (runs["digits"], copy))
    assert after == before.replace(str(runs["digits"].path), str(copy.path))


def test_an_unfinished_run_gets_a_clear_error(shared_run, tmp_path):
    folder = RunFolder(tmp_path)
    folder.write_record(shared_run.record | {"status": "interrupted"})
    with pytest.raises(RunError, match="status is 'interrupted'"):
        sections(folder)


def test_the_command_is_quoted_for_the_shell():
    path = "my data/$(rm -r x); 'a'.csv"
    config = {"data": path, "test_data": None, "batch_size": 64, "tta": False, "run_name": "a"}
    words = shlex.split(command({"config": config, "arch_fingerprint": None}))
    assert words == ["digit-keras", "train", "--data", path, "--batch-size", "64", "--tta", "false"]


@pytest.mark.parametrize(
    ("config", "fingerprint", "expected"),
    [
        ({"arch": "mine", "data": "a.csv"}, "abc", "dk.train(arch=mine, data='a.csv')"),
        ({"arch": "big", "data": "<tuple>"}, None, "dk.train(arch='big', data=data)"),
        ({"arch": "mine", "start_from": "a"}, None, "digit-keras train --start-from a"),
    ],
)
def test_the_command_leaves_out_what_a_shell_cannot_give(config, fingerprint, expected):
    printed = command({"config": config, "arch_fingerprint": fingerprint})
    assert printed.removeprefix("import digit_keras as dk\n") == expected


def test_the_repeat_command_runs_as_printed(shared_run, visit, tmp_path):
    program, *words = shlex.split(visit(shared_run.folder.report_path).inner_text("#record pre"))
    assert program == "digit-keras"
    subprocess.run([sys.executable, "-m", "digit_keras", *words], cwd=tmp_path, check=True)
    [again] = tmp_path.glob("reports/*/predictions.csv")
    assert again.read_bytes() == (shared_run.path / "predictions.csv").read_bytes()


@pytest.mark.parametrize(
    ("mistakes", "expected"),
    [
        ("ab ab ba", "Most often confused: a read as b (2 times)."),
        ("ab ab ca ca bc", "Most often confused: a read as b, c read as a (2 times each)."),
        ("ab ba ca cb", "No mistake was made twice."),
    ],
)
def test_a_tie_for_the_commonest_mistake_names_each(mistakes, expected):
    confusion = metrics.confusion(*zip(*mistakes.split(), strict=True), [*"abc"])
    assert most_confused_pair(SimpleNamespace(confusion=confusion, reads_numbers=False)) == expected
