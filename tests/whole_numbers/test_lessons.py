import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from digit_keras.data.pictures import Pictures
from digit_keras.numbers.alphabet import CLASSES, MARKS
from digit_keras.numbers.lessons import Lessons, as_lines
from digit_keras.numbers.lines import FRAME, ragged


@pytest.fixture(scope="module")
def lessons_for(mnist):
    digits = mnist["x_train"][:500], mnist["y_train"][:500].astype(str)
    return {marks: Lessons(*digits, marks, 0, more_styles=True) for marks in (MARKS, "-", "-,")}


def texts_of(codes):
    return ["".join(row) for row in np.array(CLASSES)[codes]]


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 10**6))
def test_a_batch_follows_from_its_seed_and_can_be_spelt_by_ctc(lessons_for, seed):
    lessons = lessons_for[MARKS]
    (pixels, codes), again = (lessons.batch(16, np.random.default_rng(seed)) for _ in range(2))
    assert np.array_equal(pixels, again[0]) and np.array_equal(codes, again[1])
    assert pixels.shape == (16, 32, 160) and (pixels.max(axis=(1, 2)) > 80).all()
    repeats = ((codes[:, 1:] == codes[:, :-1]) & (codes[:, 1:] > 0)).sum(axis=1)
    assert (np.count_nonzero(codes, axis=1) + repeats <= 160 // FRAME).all()
    assert all(text[-1].isdigit() for text in texts_of(codes))


@pytest.mark.parametrize(("marks", "used"), [(MARKS, "-.,"), ("-", "-"), ("-,", "-,")])
def test_composed_labels_have_the_runs_marks_alone(lessons_for, marks, used):
    _, codes = lessons_for[marks].batch(100, np.random.default_rng(0))
    assert set("".join(texts_of(codes))) == set("0123456789" + used)


def test_a_long_real_line_widens_the_strips_but_not_the_work(mnist, monkeypatch):
    digits = mnist["x_train"][:100], mnist["y_train"][:100].astype(str)
    monkeypatch.setattr("digit_keras.numbers.lessons.default_digits", lambda: digits)
    lines = ragged([np.full((32, width), 200, np.uint8) for width in (900, 10, 60)])
    lessons = Lessons(lines, np.array(["5" * 40, "3333", "22"]), "-", 0, more_styles=False)
    batches = [lessons.batch(lessons.strips(48), np.random.default_rng(s)) for s in range(20)]
    assert batches[0][0].size == pytest.approx(48 * 32 * 160, rel=0.1)
    assert any("5" * 40 in texts_of(codes)[0] for _, codes in batches)


def test_lines_to_score_on_are_made_of_the_given_digits_alone(mnist):
    rows = np.flatnonzero(np.isin(mnist["y_test"], (3, 8)))[:100]
    lines = as_lines(Pictures(mnist["x_test"][rows], mnist["y_test"][rows].astype(str), rows, ""))
    assert len(lines) == 20 and set("".join(lines.labels)) <= set("38-.,")
