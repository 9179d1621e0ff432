"""Scores, each with its count of errors and an interval.

SciPy and scikit-learn are imported where they are called: they are slow to load, and commands such
as predict come here only for the wording.
"""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.typing import DataFrameGroupBy

from digit_keras.data.locations.naming import natural_key
from digit_keras.records.schema import Manifest, Score

_CALIBRATION_BINS = 15
_MOST_SUSPECTS = 30
SUSPECT_BELOW = 0.2


def wilson_interval(right: int, count: int) -> tuple[float, float]:
    """The 95% interval for a share. Unlike the normal approximation, it holds near 100%."""
    from scipy.stats import binomtest

    low, high = binomtest(int(right), int(count)).proportion_ci(method="wilson")
    return float(low), float(high)


def score(labels: ArrayLike, probabilities: ArrayLike) -> Score:
    """Score `probabilities`, shape (n, classes), against `labels`, which are column numbers."""
    labels, probabilities = np.asarray(labels), np.asarray(probabilities, float)
    if probabilities.ndim != 2 or labels.shape != probabilities.shape[:1] or not labels.size:
        raise ValueError(
            "Scoring needs one label for each row of probabilities, and at least one. "
            f"Got shapes {labels.shape} and {probabilities.shape}."
        )
    of_label = probabilities[np.arange(len(labels)), labels]
    return score_of(probabilities.argmax(axis=1) == labels, probabilities.max(axis=1), of_label)


def score_of(right: np.ndarray, confidence: np.ndarray, of_label: np.ndarray) -> Score:
    """From each picture's outcome, the probability of its guess, and that of its label."""
    count = len(right)
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return {
        "accuracy": float(right.mean()),
        "errors": int(count - right.sum()),
        "count": count,
        "interval": list(wilson_interval(right.sum(), count)),
        # Not sklearn's log_loss, which takes a second on 10,000 pictures in 1,000 classes.
        "loss": float(-np.log(np.maximum(of_label, 1e-12)).mean()),
        "calibration_error": float(np.abs(np.bincount(bins, confidence - right)).sum() / count),
    }


def scored_thing(record: Manifest | None, split: str) -> str:
    """What a split's scores count, such as "test picture"."""
    if not (record and (numbers := record["numbers"])):
        return f"{split} picture"
    return f"{'composed ' * (split in numbers['composed'])}{split} number"


def headline(score: Score, split: str, record: Manifest | None = None) -> str:
    """Such as "99.52% on 10,000 test pictures (48 errors; 95% interval 99.36 to 99.64)"."""
    low, high = (100 * bound for bound in score["interval"])
    return (
        f"{score['accuracy']:.2%} on {counted(score['count'], scored_thing(record, split))} "
        f"({counted(score['errors'], 'error')}; 95% interval {low:.2f} to {high:.2f})"
    )


def counted(count: int, noun: str) -> str:
    """Such as "1 error" or "1,204 errors"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def confusion(
    labels: ArrayLike, guesses: ArrayLike, classes: Sequence[Any] | None = None
) -> pd.DataFrame:
    """How often each label (row) was given each guess (column)."""
    from sklearn.metrics import confusion_matrix

    names, true, predicted = _encode(labels, guesses, classes)
    if not len(true):  # An unscored run. Newer releases of scikit-learn refuse empty input.
        return pd.DataFrame(0, index=names, columns=names)
    with _any_number_of_classes():
        counts = confusion_matrix(true, predicted, labels=np.arange(len(names)))
    return pd.DataFrame(counts, index=names, columns=names)


def per_class(
    labels: ArrayLike, guesses: ArrayLike, classes: Sequence[Any] | None = None
) -> pd.DataFrame:
    """Each class's pictures, errors, precision, recall and F1. What is undefined is NaN."""
    from sklearn.metrics import precision_recall_fscore_support

    names, true, predicted = _encode(labels, guesses, classes)
    with _any_number_of_classes():
        precision, recall, f1, support = precision_recall_fscore_support(
            true, predicted, labels=np.arange(len(names)), average=None, zero_division=np.nan
        )
    table = {
        "pictures": support.astype(int),
        "errors": np.bincount(true[true != predicted], minlength=len(names)),
        "precision": precision,
        "recall": recall,
        "f1": f1,
    }
    return pd.DataFrame(table, index=names)


def _encode(
    labels: ArrayLike, guesses: ArrayLike, classes: Sequence[Any] | None
) -> tuple[pd.Index, np.ndarray, np.ndarray]:
    """The classes, and both arrays as indices into them. scikit-learn would drop a stray label."""
    labels, guesses = np.asarray(labels), np.asarray(guesses)
    names = pd.Index(_classes_among(labels, guesses) if classes is None else classes)
    # By their text, so that the label 7 is of the class "7".
    true, predicted = (
        pd.Index(_texts(names.to_numpy())).get_indexer(_texts(each)) for each in (labels, guesses)
    )
    if unknown := {*labels[true < 0].tolist(), *guesses[predicted < 0].tolist()}:
        raise ValueError(f"{unknown.pop()!r} is not among the classes {names.tolist()}.")
    return names, true, predicted


def _classes_among(labels: np.ndarray, guesses: np.ndarray) -> np.ndarray | list[str]:
    if labels.dtype.kind in "biuf" and guesses.dtype.kind in "biuf":
        return np.union1d(labels, guesses)
    return sorted({*_texts(labels).tolist(), *_texts(guesses).tolist()}, key=natural_key)


def _texts(values: np.ndarray) -> np.ndarray:
    is_whole = values.dtype.kind == "f" and (values % 1 == 0).all()
    return (values.astype(int) if is_whole else values).astype(str)


@contextmanager
def _any_number_of_classes() -> Iterator[None]:
    """scikit-learn suspects a mistake in one class, or in nearly as many classes as pictures."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "A single label was found|The number of unique classes")
        yield


def confused_pairs(confusion: pd.DataFrame) -> pd.DataFrame:
    """Each mistake that occurs, commonest first: label, guess, count, and share of the label."""
    counts = confusion.to_numpy()
    rows, columns = np.nonzero(counts - np.diag(np.diag(counts)))
    pairs = {
        "label": confusion.index[rows],
        "guess": confusion.columns[columns],
        "count": counts[rows, columns],
        "share": counts[rows, columns] / counts.sum(axis=1)[rows],
    }
    return pd.DataFrame(pairs).sort_values(
        "count", ascending=False, kind="stable", ignore_index=True
    )


def with_confidence(predictions: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """The rows of predictions.csv with `confidence`, `label_probability` and `wrong`.

    For an unlabelled picture, `label_probability` is NaN and `wrong` is false.
    """
    labelled = predictions["label"] != ""
    wrong = labelled & (predictions["label"] != predictions["guess"])
    if "confidence" in predictions:  # numbers, which have no classes to list
        return predictions.assign(wrong=wrong)
    probabilities = predictions[[f"p_{name}" for name in classes]].to_numpy(float)
    columns = pd.Index(classes).get_indexer(predictions["label"])
    of_label = probabilities[np.arange(len(columns)), columns]
    return predictions[["id", "split", "label", "guess"]].assign(
        confidence=probabilities.max(axis=1),
        label_probability=np.where(labelled, of_label * (columns >= 0), np.nan),
        wrong=wrong,
    )


def errors(predictions: pd.DataFrame) -> pd.DataFrame:
    """The misread pictures, most confident first."""
    return predictions[predictions["wrong"]].sort_values(
        "confidence", ascending=False, kind="stable"
    )


def suspect_labels(predictions: pd.DataFrame) -> pd.DataFrame:
    """Misread pictures whose labels the model all but rules out, least likely first."""
    doubted = predictions["wrong"] & (predictions["label_probability"] < SUSPECT_BELOW)
    return predictions[doubted].nsmallest(_MOST_SUSPECTS, "label_probability")


def history_points(history: pd.DataFrame | Mapping[str, Any]) -> DataFrameGroupBy:
    """The rows of a history, less its empty columns, with the members' rows grouped by point."""
    history = pd.DataFrame(history).dropna(axis=1, how="all")
    if "epoch" not in history:
        history["epoch"] = np.arange(1, len(history) + 1)
    # Folds differ a little in size, so members line up by point, not by epoch.
    point = history.groupby("member").cumcount() if "member" in history else np.arange(len(history))
    return history.select_dtypes("number").groupby(point)
