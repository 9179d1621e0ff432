"""Plots of any classifier. Each takes arrays or a DataFrame, draws on `ax`, and returns it.

Without `ax`, they draw on pyplot's current axes.
"""

from digit_keras.plots.classes import confusion_matrix, feature_map, label_counts
from digit_keras.plots.curves import coverage, reliability, robustness, training_curves
from digit_keras.plots.pictures import picture_grid, saliency
from digit_keras.plots.runs import accuracy_against, accuracy_bars, overlaid_curves

__all__ = [
    "accuracy_against",
    "accuracy_bars",
    "confusion_matrix",
    "coverage",
    "feature_map",
    "label_counts",
    "overlaid_curves",
    "picture_grid",
    "reliability",
    "robustness",
    "saliency",
    "training_curves",
]
