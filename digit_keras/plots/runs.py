"""Plots of several runs at once. A `table` has the columns of a comparison's, best run first."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator

from digit_keras.analysis.metrics import history_points
from digit_keras.plots.style import BLUE, GREY, MARKERS, PALETTE, axes, percent_ticks, plain

MAX_NAMED = len(MARKERS)
"""In a legend. Later runs are drawn in grey."""
_NAME_LETTERS = 24


def accuracy_bars(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Each `run`'s `accuracy`, on a bar from `low` to `high`."""
    ax, places = axes(ax), np.arange(len(table))
    ax.barh(places, table["high"] - table["low"], 0.5, left=table["low"], color=BLUE, alpha=0.3)
    ax.plot(table["accuracy"], places, "o", color=BLUE)
    ax.use_sticky_edges = False
    ax.set_yticks(places, [plain(name, _NAME_LETTERS) for name in table["run"]])
    percent_ticks(ax.xaxis)
    ax.locator_params(axis="x", nbins=4)
    ax.set(xlabel="accuracy", ylim=(len(table) - 0.4, -0.6))
    return ax


def accuracy_against(table: pd.DataFrame, cost: str, *, ax: Axes | None = None) -> Axes:
    """Each `run`'s `accuracy`, from `low` to `high`, against the column `cost` on a log scale."""
    ax = axes(ax)
    for place, (_, run) in enumerate(table.iterrows()):
        style = _style(place, run["run"])
        ax.vlines(run[cost], run["low"], run["high"], color=style["color"], alpha=0.4)
        ax.plot(run[cost], run["accuracy"], linestyle="", **style)
    low, high = table[cost].min() / 1.7, table[cost].max() * 1.7
    ax.set(xscale="log", xlim=(low, high), xlabel=plain(cost, 30), ylabel="accuracy")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 200 else (1,)))
    ax.xaxis.set_major_formatter(EngFormatter(sep="") if high > 1000 else "{x:g}")
    ax.minorticks_off()
    percent_ticks(ax.yaxis)
    bottom, top = ax.get_ylim()  # The legend gets a band of its own, or it may hide a run.
    ax.set_ylim(top - (top - bottom) / (0.95 - 0.08 * min(len(table), MAX_NAMED)), top)
    _legend(ax, "lower right")
    return ax


def overlaid_curves(
    histories: Mapping[str, pd.DataFrame],
    metric: str = "loss",
    against: str = "epoch",
    *,
    ax: Axes | None = None,
) -> Axes:
    """Each named history's `metric` on validation data or, dashed, in training if it had none."""
    ax = axes(ax)
    for place, (name, history) in enumerate(histories.items()):
        mean = history_points(history).mean()
        column, dashes = (f"val_{metric}", "-") if f"val_{metric}" in mean else (metric, "--")
        if column not in mean:  # a blend has no history
            continue
        known = mean.dropna(subset=column)
        ax.plot(known[against], known[column], dashes, markevery=[-1], **_style(place, name))
    ax.locator_params(nbins=5)
    if metric == "accuracy":
        percent_ticks(ax.yaxis)
    ax.set(xlabel=plain(against, 30), ylabel=plain(metric, 30))
    _legend(ax)
    return ax


def _style(place: int, name: str) -> dict[str, Any]:
    if place >= MAX_NAMED:
        return {"color": GREY, "alpha": 0.45, "marker": ".", "linewidth": 0.8, "zorder": 2}
    label = f" {plain(name, _NAME_LETTERS)}"  # A legend would skip a name that starts with "_".
    return {"color": PALETTE[place], "marker": MARKERS[place], "label": label, "zorder": 3}


def _legend(ax: Axes, place: Any = "best") -> None:
    ax.legend(loc=place, frameon=True, handlelength=1.2, handletextpad=0.2)
