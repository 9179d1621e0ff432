"""Making confidence honest, and measuring how honest it is."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from digit_keras.analysis.metrics import wilson_interval

# Errors are all that holds confidence down: with none, the best fit is certainty about everything.
_MIN_PICTURES, _MIN_ERRORS = 100, 5
_TEMPERATURES = (0.02, 50.0)
# Finer towards 1, where nearly all the pictures of a good model lie.
_CONFIDENCE_EDGES = [0.6, 0.8, 0.95, 0.99, 0.999]


def fit_temperature(logits: ArrayLike, labels: ArrayLike) -> float | None:
    """The T for which softmax(logits / T) has the least loss; None if the data is too little."""
    from scipy.optimize import minimize_scalar  # Slow to import.

    logits, labels = np.asarray(logits, float), np.asarray(labels)
    if len(labels) < _MIN_PICTURES or np.sum(logits.argmax(axis=1) != labels) < _MIN_ERRORS:
        return None
    logits = logits - logits.max(axis=1, keepdims=True)
    mean_of_label = logits[np.arange(len(labels)), labels].mean()

    def loss(log_temperature: float) -> float:
        sharpness = np.exp(-log_temperature)
        return np.log(np.exp(sharpness * logits).sum(axis=1)).mean() - sharpness * mean_of_label

    best = minimize_scalar(loss, bounds=np.log(_TEMPERATURES), options={"xatol": 1e-3})
    return float(np.exp(best.x))


def reliability(confidence: ArrayLike, right: ArrayLike) -> pd.DataFrame:
    """For each band of confidence: pictures, mean confidence, accuracy, and its 95% interval."""
    pictures = pd.DataFrame({"confidence": np.asarray(confidence), "right": np.asarray(right)})
    bands = pictures.groupby(np.digitize(pictures["confidence"], _CONFIDENCE_EDGES))
    intervals = [*map(wilson_interval, bands["right"].sum(), bands.size())]
    table = {
        "pictures": bands.size(),
        "confidence": bands["confidence"].mean(),
        "accuracy": bands["right"].mean(),
        "low": [low for low, _ in intervals],
        "high": [high for _, high in intervals],
    }
    return pd.DataFrame(table).reset_index(drop=True)


def coverage(confidence: ArrayLike, right: ArrayLike) -> pd.DataFrame:
    """For each `threshold` of confidence, the share `answered` at or above it and its accuracy."""
    thresholds, groups = np.unique(confidence, return_inverse=True)
    answered = np.bincount(groups)[::-1].cumsum()
    answered_right = np.bincount(groups, np.asarray(right, float))[::-1].cumsum()
    return pd.DataFrame(
        {
            "threshold": thresholds[::-1],
            "answered": answered / len(groups),
            "accuracy": answered_right / answered,
        }
    )
