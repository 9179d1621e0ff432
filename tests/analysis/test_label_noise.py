import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from digit_keras.analysis.label_noise import estimate_wrong_labels, wrong_label_share

COUNT = 4000


def outputs(skill, seed=0):
    """True classes, and the logits of a model that favours them by `skill` over its own noise."""
    random = np.random.default_rng(seed)
    classes = random.integers(10, size=COUNT)
    return classes, skill * np.eye(10)[classes] + random.normal(size=(COUNT, 10))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.floats(0.04, 0.45), st.floats(3.5, 8), st.booleans(), st.integers(0, 99))
def test_the_estimate_is_near_the_share_that_is_wrong(share, skill, by_habit, seed):
    classes, logits = outputs(skill, seed)
    random = np.random.default_rng([seed, 1])
    steps = 1 if by_habit else random.integers(1, 10, COUNT)
    labels = (classes + steps * (random.random(COUNT) < share)) % 10
    assert wrong_label_share(labels, logits)["share"] == pytest.approx(share, abs=0.035)


@pytest.mark.parametrize("skill", [0, 0.5, 1, 1.5, 2, 2.5, 3, 6])
def test_a_weak_model_is_not_taken_for_wrong_labels(skill):
    assert wrong_label_share(*outputs(skill)) is None


def test_a_few_held_out_pictures_do_not_blame_the_labels_for_a_weak_model():
    for seed in range(30):
        classes, logits = outputs(2, seed)
        few, many = (classes[:100], logits[:100]), (classes[100:1100], logits[100:1100])
        assert estimate_wrong_labels(few, many) is None


def test_labels_that_were_learnt_by_heart_do_not_dilute_the_estimate():
    classes, logits = outputs(6)
    labels = (classes + (np.arange(COUNT) % 5 == 0)) % 10
    estimate = estimate_wrong_labels((labels[:600], logits[:600]), (classes[600:], logits[600:]))
    assert estimate["share"] == pytest.approx(0.2, abs=0.05)


def test_no_pictures_give_no_estimate():
    assert wrong_label_share(np.zeros(0, int), np.zeros((0, 10))) is None


def test_a_model_that_has_learnt_half_the_classes_accuses_no_label():
    labels = np.arange(2000) % 10
    sureness = np.random.default_rng(0).random((2000, 1))
    assert wrong_label_share(labels, np.eye(10)[labels % 5] * sureness) is None
