import itertools

import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from digit_keras.analysis.characters import aligned_characters, character_accuracy
from digit_keras.numbers.alphabet import CLASSES, encoded
from digit_keras.numbers.decoding import Decoder
from digit_keras.numbers.lines import ragged
from digit_keras.numbers.network import whole_number_accuracy

LINE = ragged([np.zeros((32, 8), np.uint8)])


def frames_of(path):
    """`_` is the blank."""
    return np.eye(len(CLASSES))[[CLASSES.index(each.strip("_")) for each in path]]


def read(*members, label=None, **options):
    outputs = np.array(members)[None]
    [reading] = Decoder(tta=False, **options).read(lambda _: outputs, LINE, label and [label])
    return reading


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("00_0_77_", "007"),
        ("-_12_._5", "-12.5"),
        ("1_,_000_._-", "1,0"),
        ("12" + "_" * 15 + "-3", "12 -3"),
        ("12." + "_" * 15 + "3", "12 3"),
        ("_._", ""),
        ("-" + "_" * 15 + "3", "-3"),
        ("2-" + "_" * 15 + "3" + "_" * 15 + "-", "2 3"),
    ],
)
def test_a_path_is_spelt_out(path, text):
    assert read(frames_of(path))[:2] == (text, 1)


def test_marks_that_a_run_never_learnt_are_left_out():
    assert read(frames_of("-1.1" + "_" * 15 + "5"), marks="-")[:2] == ("-115", 1)
    assert read(frames_of("1" + "_" * 40 + "5"), marks="-").text == "1 5"


def test_members_that_put_a_digit_in_different_frames_agree():
    assert read(frames_of("7___"), frames_of("__7_"), frames_of("_1__"))[:2] == (
        "7",
        pytest.approx(2 / 3),
    )


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 999), st.text("01", min_size=1, max_size=3))
def test_a_texts_probability_is_the_sum_over_its_paths(seed, label):
    frames = np.zeros((5, len(CLASSES)))
    frames[:, :3] = np.random.default_rng(seed).dirichlet(np.ones(3), 5)
    expected = sum(
        frames[range(5), path].prod()
        for path in itertools.product(range(3), repeat=5)
        if "".join(CLASSES[each] for each, _ in itertools.groupby(path)) == label
    )
    assert read(frames, label=label).label_probability == pytest.approx(expected)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.text("_01", min_size=4, max_size=4), st.text("01", min_size=1, max_size=3))
def test_the_training_metric_agrees_with_the_decoder(path, label):
    tensors = map(keras.ops.convert_to_tensor, (encoded([label], 3), frames_of(path)[None]))
    assert float(whole_number_accuracy(*tensors)[0]) == (read(frames_of(path)).text == label)


def test_characters_are_lined_up():
    pairs = aligned_characters(["1205", "7"], ["125", "17"])
    wrong = pairs[pairs["label"] != pairs["guess"]].to_numpy().tolist()
    assert wrong == [["0", "none"], ["none", "1"]]
    assert character_accuracy(["1205", "7"], ["125", "17"]) == pytest.approx(3 / 5)
