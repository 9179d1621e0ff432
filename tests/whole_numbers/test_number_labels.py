"""A number's label stays just as its owner wrote it, or is refused."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from digit_keras.data.preparing.preparation import Preparation
from digit_keras.errors import DataError
from digit_keras.numbers.inputs import read_labelled_lines


@pytest.fixture
def labels_of(tmp_path):
    def read(labels=None, names=("a", "b", "c")):
        (folder := tmp_path / "lines").mkdir(exist_ok=True)
        for name in names:
            Image.new("L", (90, 40), "white").save(folder / f"{name}.png")
        options = {"labels": labels, "invert": None, "transpose": None}
        return read_labelled_lines(folder, Preparation(), **options)[0].labels.tolist()

    return read


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_gain_no_digits(labels_of, dtype):
    table = pd.DataFrame({"file": [*"abc"], "label": np.array([7.1, -3, 1200], dtype)})
    assert labels_of(table) == ["7.1", "-3", "1200"]


def test_decimal_commas_and_typeset_minus_signs(labels_of, tmp_path):
    (path := tmp_path / "t.csv").write_text("file;label\na;1.200,50\nb;\u22123\nc;'007\n", "utf-8")
    assert labels_of(path) == ["1.200,50", "-3", "007"]


def test_a_workbook_gives_the_zeros_that_it_shows(labels_of, tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    for row in ([], ["file", "label"], ["a", 7], ["b", -12.5], ["c", 3.25]):
        sheet.append(row)
    sheet["B3"].number_format, sheet["B4"].number_format = "000", "0.00"
    book.save(tmp_path / "t.xlsx")
    assert labels_of(tmp_path / "t.xlsx") == ["007", "-12.50", "3.25"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("a,5\nb,1,200\nc,7", "put it in quotes"), ("a,007\nb,1\nc,2\na,7", "'007' in .* and '7'")],
)
def test_a_table_that_could_lose_digits_is_refused(labels_of, tmp_path, rows, cause):
    (path := tmp_path / "t.csv").write_text(f"file,label\n{rows}\n")
    with pytest.raises(DataError, match=cause):
        labels_of(path)


def test_a_number_in_a_name_is_taken_only_by_a_pattern(labels_of):
    names = "label_12,50", "label_12.5"
    with pytest.raises(DataError, match="to a pattern"):
        labels_of(names=names)
    assert sorted(labels_of("label_{label}.*", names)) == ["12,50", "12.5"]
