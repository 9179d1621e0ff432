"""From a model's probabilities to the table of predictions.csv, and its scores."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from digit_keras.analysis import metrics
from digit_keras.data.pictures import Pictures
from digit_keras.records.schema import Scores

_SPLITS = ("validation", "test")


def prediction_table(
    validation: Pictures, test: Pictures, probabilities: np.ndarray, classes: Sequence[str]
) -> pd.DataFrame:
    """A row for each validation picture and then each test picture, like `probabilities`."""
    scored = validation.joined(test)
    facts = {
        "id": scored.ids,
        "split": np.repeat(_SPLITS, [len(validation), len(test)]),
        "label": scored.labels,
        "guess": np.array(classes)[probabilities.argmax(axis=1)],
    }
    return pd.DataFrame(
        facts | {f"p_{name}": column for name, column in zip(classes, probabilities.T, strict=True)}
    )


def split_scores(
    predictions: pd.DataFrame, probabilities: np.ndarray, classes: Sequence[str]
) -> Scores:
    """The score of `probabilities` on each split's labelled pictures; None if it has none."""
    labels = pd.Index(classes).get_indexer(predictions["label"])
    rows = {name: (predictions["split"] == name).to_numpy() & (labels >= 0) for name in _SPLITS}
    return {
        name: metrics.score(labels[own], probabilities[own]) if own.any() else None
        for name, own in rows.items()
    }
