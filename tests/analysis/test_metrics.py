import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from digit_keras.analysis import calibration, metrics

quick = settings(derandomize=True, deadline=None, max_examples=25)


def honest_logits(count, spread=5, seed=0):
    """Logits, and labels that are drawn from their softmax."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(scale=spread, size=(count, 10))
    return logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def test_score_by_hand():
    probabilities = [[0.9, 0.1], [0.9, 0.1], [0.3, 0.7], [0.0, 1.0]]
    score = metrics.score([0, 1, 1, 1], probabilities)
    assert (score["accuracy"], score["errors"], score["count"]) == (0.75, 1, 4)
    assert score["loss"] == pytest.approx(-np.log(0.9 * 0.1 * 0.7 * 1.0) / 4)
    assert score["calibration_error"] == pytest.approx((2 * 0.4 + 0.3) / 4)
    assert {type(value) for value in score.values()} == {float, int, list}


def test_a_sure_error_has_a_finite_loss():
    assert np.isfinite(metrics.score([0], [[0.0, 1.0]])["loss"])


@pytest.mark.parametrize(("labels", "probabilities"), [([], np.zeros((0, 2))), ([0], np.eye(2))])
def test_score_refuses_mismatched_or_empty_arrays(labels, probabilities):
    with pytest.raises(ValueError, match="one label for each row"):
        metrics.score(labels, probabilities)


def test_headline():
    score = metrics.score(np.arange(10_000) // 9952, np.tile([0.9, 0.1], (10_000, 1)))
    assert metrics.headline(score, "test") == (
        "99.52% on 10,000 test pictures (48 errors; 95% interval 99.36 to 99.64)"
    )


@quick
@given(st.integers(1, 10**6), st.floats(0, 1))
def test_each_end_of_the_interval_is_196_standard_errors_from_the_share(count, share):
    right = round(share * count)
    low, high = metrics.wilson_interval(right, count)
    assert 0 <= low <= right / count <= high <= 1
    for end in (low, high):
        standard_error = np.sqrt(end * (1 - end) / count)
        assert abs(right / count - end) == pytest.approx(1.96 * standard_error, rel=1e-3)


@pytest.mark.filterwarnings("error")
def test_class_scores_by_hand():
    labels, guesses, classes = list("aaaabbc"), list("aaabbbb"), list("badc")
    assert metrics.confusion(labels, guesses, classes).to_numpy().tolist() == [
        [2, 0, 0, 0],
        [1, 3, 0, 0],
        [0, 0, 0, 0],
        [1, 0, 0, 0],
    ]
    table = metrics.per_class(labels, guesses, classes)
    assert list(table.index) == classes
    assert list(table.columns) == ["pictures", "errors", "precision", "recall", "f1"]
    expected = [
        [2, 0, 2 / 4, 1, 2 / 3],
        [4, 1, 1, 3 / 4, 6 / 7],
        [0, 0, np.nan, np.nan, np.nan],
        [1, 1, np.nan, 0, 0],
    ]
    np.testing.assert_allclose(table, expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classes", [1, 50])
def test_one_picture_a_class_is_scored_without_a_warning(classes):
    labels = np.arange(classes)
    np.testing.assert_array_equal(metrics.confusion(labels, labels), np.eye(classes))
    assert metrics.per_class(labels, labels)["f1"].tolist() == [1] * classes


def test_the_confusion_of_no_pictures_is_all_zeros():
    assert metrics.confusion([], [], ["a", "b"]).to_numpy().tolist() == [[0, 0], [0, 0]]


def test_confused_pairs_come_commonest_first():
    pairs = metrics.confused_pairs(metrics.confusion([4, 4, 4, 4, 1], [9, 9, 9, 4, 7]))
    assert pairs.to_numpy().tolist() == [[4, 9, 3, 0.75], [1, 7, 1, 1]]


def test_confusion_names_a_label_that_is_no_class():
    with pytest.raises(ValueError, match="'c' is not among the classes"):
        metrics.confusion(["a", "c"], ["a", "a"], ["a", "b"])


@pytest.mark.parametrize("guesses", [[2, 10], ["2", "10"], np.array([2, "10"], object)])
@pytest.mark.parametrize("labels", [[2, 10], [2.0, 10.0], np.array(["2", "10"], object)])
def test_a_label_is_its_guess_whatever_their_types(labels, guesses):
    assert metrics.confusion(labels, guesses).to_numpy().tolist() == [[1, 0], [0, 1]]


def test_errors_and_suspects_are_ranked_and_skip_unlabelled_pictures():
    table = pd.DataFrame(
        {
            "id": ["sure", "doubted", "wrong", "very wrong", "unlabelled"],
            "split": "test",
            "label": ["a", "a", "a", "a", ""],
            "guess": ["a", "a", "b", "b", "b"],
            "p_a": [0.99, 0.6, 0.4, 0.01, 0.0],
            "p_b": [0.01, 0.4, 0.6, 0.99, 1.0],
        }
    )
    predictions = metrics.with_confidence(table, ["a", "b"])
    assert metrics.errors(predictions)["id"].tolist() == ["very wrong", "wrong"]
    assert metrics.suspect_labels(predictions)["id"].tolist() == ["very wrong"]


@pytest.mark.parametrize("temperature", [0.2, 1, 3])
def test_fit_recovers_the_temperature(temperature):
    logits, labels = honest_logits(5000)
    fitted = calibration.fit_temperature(1000 + temperature * logits, labels)
    assert fitted == pytest.approx(temperature, rel=0.05)


def test_after_fitting_a_confidence_of_99_is_right_99_times_in_100():
    logits, labels = honest_logits(5000)
    temperature = calibration.fit_temperature(0.3 * logits, labels)
    logits, labels = honest_logits(50_000, seed=1)
    probabilities = softmax(0.3 * logits / temperature, axis=1)
    near = np.abs(probabilities.max(axis=1) - 0.99) < 0.005
    assert np.mean(logits.argmax(axis=1)[near] == labels[near]) == pytest.approx(0.99, abs=0.004)


def test_too_little_data_gives_no_temperature():
    logits, labels = honest_logits(1000)
    assert calibration.fit_temperature(logits[:50], labels[:50]) is None
    assert calibration.fit_temperature(logits[:0], labels[:0]) is None
    assert calibration.fit_temperature(logits, logits.argmax(axis=1)) is None


def test_reliability_and_coverage_by_hand():
    confidence, right = [0.5, 0.5, 0.9, 1.0], [True, False, True, True]
    bands = calibration.reliability(confidence, right)[["pictures", "confidence", "accuracy"]]
    assert bands.to_numpy().tolist() == [[2, 0.5, 0.5], [1, 0.9, 1], [1, 1, 1]]
    # No threshold can part two pictures of equal confidence.
    curve = calibration.coverage(confidence, right)
    assert curve.to_numpy().tolist() == [[1, 0.25, 1], [0.9, 0.5, 1], [0.5, 1, 0.75]]
