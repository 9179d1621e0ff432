"""Plots of one measure against another: training, calibration and robustness."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from digit_keras.analysis import calibration
from digit_keras.analysis.metrics import history_points
from digit_keras.plots.style import BLUE, GREY, MARKERS, PALETTE, RED, axes, percent_ticks, plain

_CONFIDENCE_TICKS = np.array([0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 0.9999])
_MAX_POINTS = 400


def training_curves(
    history: pd.DataFrame | Mapping[str, Any], metric: str = "loss", *, ax: Axes | None = None
) -> Axes:
    """`metric` in training and on validation data, with the epoch of least validation loss marked.

    `history` is history.csv, or the `history` of what Keras's `fit` returns. The members of an
    ensemble are averaged, and a band shows their range.
    """
    ax, points = axes(ax), history_points(history)
    mean = points.mean()
    if metric not in mean:
        raise ValueError(f"The history has no {metric!r}. It has: {', '.join(mean.columns)}.")
    curves = [(metric, "training", BLUE, "--"), (f"val_{metric}", "validation", RED, "-")]
    for column, label, colour, dashes in curves:
        if column not in mean:
            continue
        known = mean.dropna(subset=column)
        marker = "o" if len(known) == 1 else ""
        ax.plot(known["epoch"], known[column], marker + dashes, color=colour, label=label)
        if points.size().max() > 1:
            low, high = points[column].min(), points[column].max()
            ax.fill_between(mean["epoch"], low, high, color=colour, alpha=0.15, linewidth=0)
    if "val_loss" in mean:
        best = mean["epoch"][mean["val_loss"].idxmin()]
        ax.axvline(best, color=GREY, linestyle=":", label=f"best epoch: {best:.3g}")
    ax.locator_params(nbins=5)
    if metric == "accuracy":
        percent_ticks(ax.yaxis)
    ax.set(xlabel="epoch", ylabel=plain(metric, 30))
    ax.legend(loc="lower center" if metric == "accuracy" else "upper center")
    return ax


def reliability(confidence: ArrayLike, right: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Accuracy against confidence, with 95% intervals. The scales stretch towards 100%."""
    ax, bands = axes(ax), calibration.reliability(confidence, right)
    x, y, low, high = _log_odds(bands[["confidence", "accuracy", "low", "high"]].to_numpy()).T
    ends = (min(x.min(), y.min(), 0) - 0.6, _log_odds(1) + 0.4)
    ax.plot(ends, ends, ":", color=GREY, label="honest confidence")
    ax.vlines(x, np.minimum(low, y), np.maximum(high, y), color=BLUE, alpha=0.45)
    ax.plot(x, y, "o", color=BLUE, label="this model")
    shares = _CONFIDENCE_TICKS[_log_odds(_CONFIDENCE_TICKS) >= ends[0]]
    labels = [f"{100 * share:g}%" for share in shares[:-1]] + ["≈100%"]
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks(_log_odds(shares), labels)
    ax.set(xlim=ends, ylim=ends, xlabel="confidence", ylabel="accuracy")
    ax.legend(loc="upper left")
    return ax


def _log_odds(share: ArrayLike) -> np.ndarray:
    share = np.clip(share, _CONFIDENCE_TICKS[0], _CONFIDENCE_TICKS[-1])
    return np.log(share / (1 - share))


def coverage(confidence: ArrayLike, right: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Accuracy against the share of pictures answered, when the least sure are passed over."""
    ax, curve = axes(ax), calibration.coverage(confidence, right)
    # The first few answers are too few to say anything, and would set the scale.
    curve = curve[curve["answered"] >= 0.2]
    curve = curve.iloc[:: -max(1, len(curve) // _MAX_POINTS)]
    ax.plot(curve["answered"], curve["accuracy"], "o-", color=BLUE, markevery=[0])
    percent_ticks(ax.xaxis)
    percent_ticks(ax.yaxis)
    ax.set(xlabel="share of pictures answered", ylabel="accuracy of the answers")
    return ax


def robustness(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Accuracy at each step of each distortion, from `explain.robustness`."""
    ax = axes(ax)
    kinds = table.groupby("distortion", sort=False)["accuracy"]
    for (name, accuracy), colour, marker in zip(kinds, cycle(PALETTE), cycle(MARKERS)):
        ax.plot(accuracy.to_numpy(), color=colour, marker=marker, markersize=5, label=plain(name))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    percent_ticks(ax.yaxis)
    ax.set(xlabel="step of distortion", ylabel="accuracy")
    ax.legend(loc="lower left")
    return ax
