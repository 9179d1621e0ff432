import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from digit_keras.records.spreadsheet import as_written, csv_text


def test_numbers_and_plain_text_are_written_plainly():
    table = pd.DataFrame({"id": [1, -2], "label": ["-1", "é"], "p": [0.25, np.nan]})
    assert csv_text(table) == "id,label,p\n1,-1,0.25\n-2,é,\n"
    assert csv_text(table.iloc[:0]) == "id,label,p\n"


@pytest.mark.parametrize("text", ["=1+1", "+1.png", "-1+2", "-1.png", "@SUM(A1)", "\t=1", " =1"])
def test_a_formula_stays_text_in_a_cell_and_in_the_header(text):
    rows = csv.reader(io.StringIO(csv_text(pd.DataFrame({text: [text], "n": [1]}))))
    assert [row[0] for row in rows] == [f"'{text}"] * 2


def test_a_semicolon_does_not_start_a_cell():
    text = csv_text(pd.DataFrame({"id": ["a;=1+1"], "n": [1]}))
    assert text.splitlines()[1].startswith('"a;=1+1"')


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.text("=+-@'\",;\t\r\n 1.é", max_size=5), min_size=1, max_size=8))
def test_any_text_and_every_probability_read_back_exactly(texts):
    shares = np.random.default_rng(0).random(len(texts), "float32") ** 20
    written = io.StringIO(csv_text(pd.DataFrame({"=id": texts, "p": shares})))
    read = as_written(pd.read_csv(written, dtype={"'=id": str}, keep_default_na=False))
    assert read["=id"].tolist() == texts
    np.testing.assert_allclose(read["p"], shares, rtol=1e-6)
