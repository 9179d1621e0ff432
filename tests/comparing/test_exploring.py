from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browser import browser, visit  # noqa: F401
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import digit_keras as dk
from digit_keras.analysis.survey import Survey
from digit_keras.data.pictures import Pictures
from digit_keras.data.sources import Dataset, load_dataset


@pytest.fixture(scope="module")
def faulty(mnist, tmp_path_factory):
    """A Kaggle folder with one fault of each kind."""
    pixels = mnist["x_train"][:1000].reshape(-1, 784).astype(float)
    labels = mnist["y_train"][:1000].astype(float)
    pixels[10], labels[10] = pixels[3], labels[3]
    pixels[20] = pixels[21]
    pixels[30] = 0
    pixels[40, 5], pixels[41, 300], labels[50] = np.nan, 300, np.nan
    pixels[60] = 255 - pixels[60]
    pixels[70, 200:600] = np.random.default_rng(0).integers(0, 256, 400)
    test = np.vstack([mnist["x_test"][:50].reshape(-1, 784), pixels[100:102]])
    folder, columns = tmp_path_factory.mktemp("faulty"), [f"pixel{n}" for n in range(784)]
    train = pd.DataFrame(np.column_stack([labels, pixels]), columns=["label", *columns])
    train.astype("Int64").to_csv(folder / "train.csv", index=False)
    pd.DataFrame(test.astype(int), columns=columns).to_csv(folder / "test.csv", index=False)
    return dk.explore(folder, reports_dir=folder / "reports")


def test_each_fault_is_found_where_it_was_put(faulty):
    survey = faulty.survey
    assert survey.flaws[["id", "column", "kind"]].values.tolist() == [
        ["41", "pixel5", "missing"],
        ["42", "pixel300", "out of range"],
        ["51", "label", "missing"],
    ]
    assert survey.flaws["line"].tolist() == [42, 43, 52]
    assert survey.blanks["row"].tolist() == [30]
    assert survey.duplicates["row"].tolist() == [10, 21]
    assert survey.conflicts[["row", "label"]].values.tolist() == [[20, "4"], [21, "0"]]
    assert survey.overlap["row"].tolist() == [100, 101]
    assert survey.outliers["row"].tolist()[0] == 70 and len(survey.outliers) < 6
    assert survey.strays["row"].tolist() == [60]
    assert str(faulty).startswith("1,000 training pictures in 10 classes, and 52 unlabelled test")
    assert len(survey.findings) == 8


def test_the_page_says_where_the_copies_are(faulty, visit):  # noqa: F811
    page = visit(faulty.path, width=390)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator("#conflicts .tile div").all_inner_texts() == [
        "4 or 0",
        "train #21 is 4",
        "train #22 is 0",
    ]
    assert page.locator("#overlap .tile div").all_inner_texts()[1:3] == ["train #101", "test #51"]


def test_what_would_stop_training_is_located_and_no_check_is_claimed_falsely(mnist, tmp_path):
    table = pd.DataFrame(mnist["x_train"][:600].reshape(-1, 784).astype(float)).add_prefix("pixel")
    table[100:280], table.iloc[3], table.iloc[4, 9] = 255 - table[100:280], np.nan, 300
    labels = mnist["y_train"][:600].astype(object)
    labels[5], labels[6] = 77, "7a"
    page = dk.explore(table.assign(label=labels), reports_dir=tmp_path)
    assert page.survey.strays["row"].tolist() == [*range(100, 280)]
    assert page.survey.odd_labels["label"].tolist() == ["77", "7a"]
    assert "row 7: the label '7a'" in str(page) and "Unbalanced" not in str(page)
    assert page.sections["values"].html.count("</tr>") == 3
    assert "overlap" not in page.sections["summary"].html


def test_damaged_pictures_and_unknown_test_labels_are_listed(mnist, tmp_path):
    for row in range(40):
        part, label = ("train", row % 2) if row < 36 else ("test", row % 3)
        (folder := tmp_path / "data" / part / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(mnist["x_train"][row]).save(folder / f"{row}.png")
    for name in ("0/0.png", "1/1.png"):
        (tmp_path / "data/train" / name).write_bytes(b"\x89PNG cut short")
    survey = dk.explore(tmp_path / "data", reports_dir=tmp_path).survey
    first, second, unknown = survey.dataset.refusals
    assert "0.png" in first and "1.png" in second and "lacks: '2'" in unknown
    train = survey.pictures[survey.pictures["part"] == "train"]
    assert [Path(name).parent.name for name in train["id"]] == train["label"].tolist()
    assert len(train) == 34


def test_clean_data_has_no_findings(mnist):
    pixels, labels = mnist["x_train"][:200], mnist["y_train"][:200]
    survey = Survey(load_dataset((pixels, labels)))
    assert survey.findings == []
    assert survey.label_counts["train"].tolist() == np.bincount(labels).tolist()
    np.testing.assert_allclose(survey.mean_picture("7"), pixels[labels == 7].mean(axis=0))


def test_a_rare_class_is_named_as_text_and_earlier_pages_are_kept(mnist, tmp_path):
    data = (mnist["x_train"][:5], ["<i>", "b", "b", "b", "b"])
    first, second = (dk.explore(data, reports_dir=tmp_path) for _ in range(2))
    assert "class <i> only 1" in str(first)
    assert "<i>" not in first.path.read_text(encoding="utf-8")
    assert first.path != second.path


_PICTURES = st.lists(st.tuples(st.integers(0, 5), st.sampled_from("ab")), min_size=1, max_size=8)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(_PICTURES, _PICTURES)
def test_copies_are_counted_as_sets_count_them(train, test):
    def pictures(pairs):
        shades, labels = map(np.array, zip(*pairs, strict=True))
        pixels = (50 * shades[:, None, None] * np.eye(28)).astype(np.uint8)
        return Pictures(pixels, labels, np.arange(len(pairs)).astype(str), "made")

    counts = Survey(Dataset(pictures(train), pictures(test), ["a", "b"], None, False)).counts
    trained, tested, pairs = dict(train), dict(test), {*train, *test}
    assert counts["Duplicates"] == len(train) - len(trained) + len(test) - len(tested)
    assert counts["Train and test overlap"] == sum(shade in tested for shade, _ in train)
    assert counts["Conflicting labels"] == len(pairs) - len(trained | tested)


def test_checks_that_found_nothing_are_worded_as_such(small_data, tmp_path):
    summary = dk.explore(small_data, reports_dir=tmp_path).sections["summary"].html
    assert "Checked, and not found: missing values" in summary
