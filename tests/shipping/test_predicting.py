import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import papermill
import pytest
from browser import browser, visit  # noqa: F401
from PIL import Image

import digit_keras as dk
from digit_keras.api.predicting import predict, predict_and_save
from digit_keras.errors import DataError, RunError, SettingError
from digit_keras.notebook_files import notebooks_folder
from digit_keras.report.prediction_report import MAX_PICTURES


@pytest.fixture
def photos(mnist, tmp_path, monkeypatch):
    """In the working folder: a 7 and a 2 in dark ink, a blank page, and a broken file."""
    monkeypatch.chdir(tmp_path)
    names = ["=seven.png", "two.png", "blank.png", "broken.png"]
    for name, pixels in zip(names, [*mnist["x_test"][:2], np.zeros((28, 28), "u1")], strict=False):
        Image.fromarray(255 - pixels).resize((140, 140), Image.Resampling.BICUBIC).save(name)
    Path("broken.png").write_text("no picture")
    return names


def test_answers_keep_the_order_and_an_unreadable_file_is_named(shared_run, photos):
    with pytest.warns(UserWarning, match=r"broken\.png"):
        table = shared_run.predict(photos[0], reversed(photos[1:]))
    assert list(table) == ["id", "label", "confidence", "note"]
    assert table["note"].tolist() == ["", "blank", ""]
    assert table["id"].tolist() == ["=seven.png", "blank.png", "two.png"]
    assert table["label"].tolist() == [7, "", 2]
    assert table["confidence"].isna().tolist() == [False, True, False]


def test_a_table_gets_the_runs_own_predictions(shared_run, kaggle_folder):
    table = shared_run.predict(kaggle_folder / "test.csv")
    own = shared_run.predictions.query("split == 'test'").head(300)
    assert table["id"].tolist() == [str(number) for number in range(1, 301)]
    assert table["label"].tolist() == own["guess"].tolist()
    np.testing.assert_allclose(table["confidence"], own.filter(like="p_").max(axis=1), atol=1e-5)


def test_probabilities_never_reshapes_other_pictures(shared_run):
    with pytest.raises(DataError, match=r"but got \(10, 28, 28, 3\)"):
        shared_run.probabilities(np.zeros((10, 28, 28, 3)))


def test_the_model_is_traced_once_for_any_number_of_pictures(shared_run, mnist, monkeypatch):
    run, traces = dk.open_run(shared_run), []
    call = run.model.call
    monkeypatch.setattr(run.model, "call", lambda *a, **k: traces.append(1) or call(*a, **k))
    assert [len(run.predict(mnist["x_test"][:count])) for count in (1, 7, 600)] == [1, 7, 600]
    assert len(traces) == 1


def test_output_never_replaces_an_input_or_a_file_of_the_run(shared_run, kaggle_folder, photos):
    run = dk.open_run(shutil.copytree(shared_run.path, "run"))
    table = Path(shutil.copy(kaggle_folder / "test.csv", "table.csv"))
    Path("link.csv").hardlink_to(table)
    Path("album").mkdir()
    shutil.copy("two.png", "album")
    Path("album/notes.html").write_text("mine")
    shutil.copy(table, "unrelated.csv")
    Path("run/guesses.html").touch()
    guesses = predict(run, table, "album")
    kept = [
        "unrelated.csv",
        "table.csv",
        "album/../link.csv",
        "album/notes.html",
        "two.png",
        "run/report.html",
    ]
    for name in kept:
        before = Path(name).read_bytes()
        for write in (guesses.write_csv, guesses.write_report):
            with pytest.raises(SettingError, match="Name a"):
                write(name)
        assert Path(name).read_bytes() == before
    with pytest.raises(SettingError, match="is a folder"):
        guesses.write_csv("album")
    for _ in range(2):  # an earlier result may be replaced, wherever it is
        guesses.write_csv("album/new/guesses.csv")
        guesses.write_report("run/guesses.html")
    assert len(pd.read_csv("album/new/guesses.csv")) == 301


def test_guesses_that_the_user_corrected_are_replaced_only_on_request(shared_run, photos):
    out, page = Path("guesses.csv"), Path("guesses.html")
    predict(shared_run, "two.png", out=out, report=page)
    out.write_text(corrected := out.read_text().replace(",2,", ",3,"))
    page.write_text(page.read_text("utf-8") + "<p>Checked", "utf-8")
    for place in ({"out": out}, {"report": page}):
        with pytest.raises(SettingError, match="set overwrite"):
            predict(shared_run, "two.png", **place)
    assert out.read_text() == corrected
    predict(shared_run, "two.png", out=out, overwrite=True)
    assert ",2," in out.read_text()


def test_pictures_on_their_side_are_refused_until_transpose_says_so(shared_run, mnist):
    pixels, labels = mnist["x_test"][:60], mnist["y_test"][:60]
    turned = pixels.transpose(0, 2, 1)
    with pytest.raises(DataError, match="Set transpose to true"):
        shared_run.predict(turned)
    with pytest.raises(DataError, match="Set transpose to true"):
        shared_run.evaluate((turned, labels))
    pd.testing.assert_frame_equal(
        shared_run.predict(turned, transpose=True), shared_run.predict(pixels)
    )
    assert shared_run.evaluate((turned, labels), transpose=False).accuracy < 0.5
    for digit in range(10):  # Upright pictures of one class alone are not mistaken.
        assert len(shared_run.predict(mnist["x_test"][mnist["y_test"] == digit][:100])) == 100


def test_the_page_shows_each_picture_and_names_as_text(shared_run, photos, visit):  # noqa: F811
    hostile = shutil.copy("two.png", "a&amp;b.png")
    predict(shared_run, photos, hostile).write_report("page.html")
    page = visit(Path("page.html").resolve(), width=400)
    lines = [tile.splitlines() for tile in page.locator(".tile").all_inner_texts()]
    answers = {original[-1]: seen for original, seen in zip(lines[::2], lines[1::2], strict=True)}
    assert [len(answers[name]) for name in [*photos[:3], hostile]] == [3, 3, 1, 3]
    assert answers[photos[0]][0].startswith("7: ") and answers["blank.png"] == ["blank"]
    assert "broken.png" in page.inner_text("#summary")
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_a_long_page_keeps_to_the_least_sure(shared_run, mnist):
    guesses = predict(shared_run, mnist["x_test"][:1000])
    html, by_confidence = guesses._repr_html_(), guesses.table.sort_values("confidence")["id"]
    assert html.count("<img") == 2 * MAX_PICTURES
    assert f">#{by_confidence.iloc[0]}<" in html and f">#{by_confidence.iloc[-1]}<" not in html


def test_by_default_the_newest_run_reads_its_own_samples(shared_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(RunError, match="no finished run"):
        predict_and_save()
    shutil.copytree(shared_run.path, "reports/older")
    shutil.copytree(shared_run.path, "reports/newer", copy_function=shutil.copy)
    guesses = predict_and_save()
    assert guesses.run.name == "newer"
    assert guesses.table["label"].nunique() == 10
    assert Path("reports/guesses.html").exists()


def test_bad_input_is_refused_before_keras_is_imported(shared_run, photos):
    shutil.copytree(shared_run.path, "cut")
    Path("cut/model.keras").write_bytes(b"PK")
    script = f"""
import sys, pytest, digit_keras as dk
from digit_keras.api.predicting import predict
run = dk.open_run({str(shared_run.path)!r})
for attempt in [
    lambda: run.predict("broken.png", "absent.csv"),
    lambda: run.predict(),
    lambda: predict(run, "two.png", out="blank.png"),
    lambda: predict(run, "two.png", report=run.folder.report_path),
    lambda: predict(run, "two.png", out="both", report="./both"),
    lambda: run.export("onix", "model.onnx"),
    lambda: dk.open_run("cut").predict("two.png"),
]:
    with pytest.raises(dk.DigitKerasError):
        attempt()
assert not {{"keras", "tensorflow"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_notebook_saves_the_answers_and_then_fails_on_a_broken_file(shared_run, photos):
    given = {"run": str(shared_run.path), "inputs": ", ".join(photos), "out": "out/mine.csv"}
    notebook = notebooks_folder() / "predict.ipynb"
    with pytest.raises(papermill.PapermillExecutionError, match=r"broken\.png"):
        papermill.execute_notebook(notebook, "out.ipynb", given, progress_bar=False)
    rows = [line.split(",")[:2] for line in Path("out/mine.csv").read_text().splitlines()]
    assert rows == [["id", "label"], ["'=seven.png", "7"], ["two.png", "2"], ["blank.png", ""]]
    for name in ("out.ipynb", "out/mine.html"):
        assert "What the model saw of two.png" in Path(name).read_text(encoding="utf-8")


def test_columns_of_paths_and_labelled_pairs(shared_run, photos, mnist):
    for paths in (pd.Series(photos[:2]), np.array(photos[:2]), tuple(photos[:2])):
        assert shared_run.predict(paths)["label"].tolist() == [7, 2]
    pixels, labels = mnist["x_test"][:784], mnist["y_test"][:784]
    alone = shared_run.predict(pixels)
    for pair in [(pixels, labels), (pixels.reshape(784, 784), np.eye(10)[labels])]:
        pd.testing.assert_frame_equal(shared_run.predict(pair), alone)
    assert len(shared_run.predict((pixels[:28], pixels[0]))) == 29


def test_a_run_is_found_by_name_and_gives_its_score_before_fine_tuning(shared_run, photos):
    shutil.copytree(shared_run.path, "reports/a")
    run = dk.open_run("a")
    assert run.path == Path("reports/a") and "Before" not in str(run)
    run.folder.write_record(run.record | {"scores_before": {"test": {"accuracy": 0.98}}})
    assert str(run).endswith("Before fine-tuning: 98.00%.")
