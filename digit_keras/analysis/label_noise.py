"""Estimating how many labels are wrong, from where a model is surest."""

import numpy as np
import pandas as pd

from digit_keras.analysis.metrics import wilson_interval
from digit_keras.records.schema import WrongLabels

_LEAST_SHARE = 0.025


def wrong_label_share(labels: np.ndarray, logits: np.ndarray) -> WrongLabels | None:
    """The share of labels that are wrong, if the model's outputs for these pictures show any.

    A model's own errors thin out as its confidence rises, and wrong labels do not. So the estimate
    is the share that differ from the guess in the surer half of each class's guesses, and it stands
    only if the surest quarter has about as many.
    """
    guesses, top_two = logits.argmax(axis=1), np.sort(logits)[:, -2:]
    rank = pd.Series(np.diff(top_two)[:, 0]).groupby(guesses).rank(pct=True).to_numpy()
    surer, surest = ((guesses != labels)[rank > least] for least in (0.5, 0.75))
    if not len(surest):
        return None
    low, high = wilson_interval(surer.sum(), len(surer))
    is_level = surest.mean() > max(0.6 * surer.mean(), low - 0.02)
    # A model that has learnt nothing is as often wrong where it is sure.
    has_learnt = high < 0.8 * (1 - np.bincount(labels).max() / len(labels))
    if low < _LEAST_SHARE or not (is_level and has_learnt):
        return None
    return {"share": float(surer.mean()), "interval": [low, high]}
