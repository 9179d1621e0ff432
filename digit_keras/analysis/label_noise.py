"""Estimating how many labels are wrong, from where a model is surest."""

import numpy as np

from digit_keras.analysis.metrics import wilson_interval
from digit_keras.records.schema import WrongLabels

_LEAST_SHARE, _MOST_SHIFT = 0.025, 0.35


Answers = tuple[np.ndarray, np.ndarray]
"""Class numbers, and a model's logits for the same pictures."""


def estimate_wrong_labels(held_out: Answers, trained_on: Answers) -> WrongLabels | None:
    """Training pictures add to the evidence, unless the model has learnt their labels by heart."""
    new, known = (logits.argmax(axis=1) != labels for labels, logits in (held_out, trained_on))
    if len(new) and known.mean() < wilson_interval(new.sum(), len(new))[0]:
        return wrong_label_share(*held_out)
    return wrong_label_share(*map(np.concatenate, zip(held_out, trained_on, strict=True)))


def wrong_label_share(labels: np.ndarray, logits: np.ndarray) -> WrongLabels | None:
    """The share of labels that are wrong, if the model's outputs for these pictures show any.

    A model's own errors thin out as its confidence rises, and wrong labels do not. So the estimate
    is the share that differ from the guess in the surer half of the pictures, and it stands only if
    the surest quarter has about as many.
    """
    margins = np.diff(np.sort(logits)[:, -2:])[:, 0]
    differ = (logits.argmax(axis=1) != labels)[np.argsort(-margins)]
    surer, surest = differ[: len(differ) // 2], differ[: len(differ) // 4]
    if not len(surest):
        return None
    low, high = wilson_interval(surer.sum(), len(surer))
    is_level = surest.mean() > max(0.6 * surer.mean(), low - 0.02)
    # A model that has learnt nothing is as often wrong where it is sure.
    has_learnt = high < 0.8 * (1 - np.bincount(labels).max() / len(labels))
    # So is one that has learnt only some classes. Its guesses do not follow the labels' mix.
    mixes = [np.bincount(each, minlength=logits.shape[1]) for each in (labels, logits.argmax(1))]
    has_learnt &= np.maximum(mixes[0] - mixes[1], 0).sum() < _MOST_SHIFT * len(labels)
    if low < _LEAST_SHARE or not (is_level and has_learnt):
        return None
    return {"share": float(surer.mean()), "interval": [low, high]}
