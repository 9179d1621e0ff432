"""What users do with a trained reader of numbers."""

import shutil

import numpy as np
import pandas as pd
import pytest
from browser import assert_legible_at_every_width, browser, visit  # noqa: F401
from PIL import Image
from sheets import amounts

import digit_keras as dk
from digit_keras.api.predicting import predict, predict_and_save
from digit_keras.errors import DataError, RunError


def test_composed_lines_are_scored_and_called_so(reader):
    assert "on 100 composed test numbers" in str(reader)
    test = reader.predictions.query("split == 'test'")
    assert reader.scores["test"]["errors"] == (test["label"] != test["guess"]).sum()
    assert reader.scores["test"]["character_accuracy"] > reader.scores["test"]["accuracy"] > 0.3
    assert len(reader.mistakes) == reader.scores["test"]["errors"]
    assert "Scored on composed lines" in reader.folder.report_path.read_text("utf-8")
    assert reader.model(np.zeros((1, 32, 64, 1))).shape == (1, 1, 16, len(reader.classes))


def test_zeros_points_and_a_minus_stay_and_flourishes_go(reader, pen):
    written = {"007": "007", "12.5": "12.5", "-40": "-40", "300.-": "300", "25 60": "25 60"}
    assert reader.predict([*map(pen.crop, written)])["label"].tolist() == [*written.values()]


def test_a_sheet_gives_a_row_for_each_line(reader, pen, tmp_path):
    sheet, texts = Image.new("RGB", (700, 600), "white"), ["302", "56", "2030"]
    boxes = [pen.write(sheet, text, (200, 100 + 130 * row)) for row, text in enumerate(texts)]
    sheet.save(tmp_path / "sheet.jpg")
    Image.new("L", (300, 200), 240).save(tmp_path / "empty.png")
    (tmp_path / "broken.png").write_text("no picture")
    files = [tmp_path / name for name in ("sheet.jpg", "broken.png", "empty.png")]
    guesses = predict(reader, files, out=tmp_path / "guesses.csv")
    table = pd.read_csv(tmp_path / "guesses.csv", dtype=str, keep_default_na=False)
    assert table["label"].tolist() == [*texts, ""] and table["note"].iloc[-1] == "blank"
    assert table["id"].tolist() == [*[str(files[0])] * 3, str(files[2])]
    found = table[["left", "top", "right", "bottom"]][:3].to_numpy(float)
    np.testing.assert_allclose(found, boxes, atol=10)
    assert len(guesses.failures) == 1


def test_an_answer_does_not_depend_on_the_other_pictures(reader, pen):
    crops = [pen.crop(text) for text in ("4", "5050505050505", "62")]
    alone = pd.concat([reader.predict(crop) for crop in crops])
    np.testing.assert_allclose(reader.predict(crops)["confidence"], alone["confidence"], atol=1e-4)


def test_evaluate_ignores_the_marks_that_no_label_has(reader, pen, tmp_path):
    texts = [f"{text[:2]}.{text[2:]}" for text in amounts(30)]
    plain = reader.evaluate(pen.folder(tmp_path / "a", texts, [t.replace(".", "") for t in texts]))
    assert plain.accuracy > 0.8 and "Ignored in scoring" in str(plain) and "point" in str(plain)
    assert any(label.startswith("0") for label in plain.predictions["label"])

    moved = [f"{text[0]}.{text[1:].replace('.', '')}" for text in texts]
    assert reader.evaluate(pen.folder(tmp_path / "b", texts, moved)).accuracy == 0


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["12", "twelve"], r"1\.png.*'twelve' is not a number"),
        (["12", "12."], "is not a number"),
        ([f"{number}.0" for number in range(10)], "saved as floats"),
    ],
)
def test_a_label_that_is_no_number_is_named(reader, pen, tmp_path, labels, cause):
    with pytest.raises(DataError, match=cause):
        reader.evaluate(pen.folder(tmp_path / "lines", ["12"] * len(labels), labels))


def test_a_negative_amount_is_written_plainly_and_boxed_with_its_sign(reader, pen, tmp_path):
    sheet = Image.new("RGB", (900, 500), "white")
    box = pen.write(sheet, "-30 25", (200, 200))
    [row] = predict(reader, sheet).csv_text().splitlines()[1:]
    assert row.startswith("1,-30 25,") and abs(int(row.split(",")[4]) - box[0]) < 8


def test_its_pages_fit_a_phone(reader, pen, tmp_path, visit):  # noqa: F811
    folder = pen.folder(tmp_path / "lines", ["12", "80" * 15], ["13", "80" * 15])
    predict_and_save(run=reader, inputs=folder, out=tmp_path / "guesses.csv")
    twin = shutil.copytree(reader.path, tmp_path / "twin")
    pages = [
        reader.folder.report_path,
        tmp_path / "guesses.html",
        reader.evaluate(folder, tmp_path / "scores.html").path,
        dk.compare([reader, twin], out=tmp_path / "both.html").path,
    ]
    for path in pages:
        assert_legible_at_every_width(visit, path)


def test_a_blend_is_refused_with_the_reason(reader):
    with pytest.raises(RunError, match="train with members"):
        dk.blend([reader, reader], reports_dir=reader.path.parent)
