"""Plots with a place for each class."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from numpy.typing import ArrayLike

from digit_keras.analysis.metrics import confusion
from digit_keras.plots.style import PALETTE, axes, name_ticks, plain

# Past these numbers of classes, the text would be too small to read.
MAX_WITH_NUMBERS, _MAX_WITH_NAMES = 15, 64


def label_counts(labels: ArrayLike | Mapping[str, ArrayLike], *, ax: Axes | None = None) -> Axes:
    """How many pictures each class has. A mapping such as {"train": ..., "test": ...} compares."""
    import seaborn  # Slow to import, so only those who call this pay for it.

    ax = axes(ax)
    sets = labels if isinstance(labels, Mapping) else {"pictures": labels}
    counts = pd.DataFrame(
        {plain(name): _series(each).value_counts() for name, each in sets.items()}
    )
    counts = counts.fillna(0).sort_index()
    bars = counts.reset_index(drop=True).melt(ignore_index=False).reset_index()
    seaborn.barplot(
        bars,
        x="index",
        y="value",
        hue="variable",
        palette=seaborn.color_palette(PALETTE, len(sets)),
        errorbar=None,
        legend=len(sets) > 1,
        ax=ax,
    )
    if len(sets) > 1:
        ax.margins(y=0.2)
        ax.legend(loc="upper right", ncols=len(sets))
    name_ticks(ax.xaxis, counts.index)
    ax.set(xlabel="class", ylabel="pictures")
    return ax


def _series(labels: ArrayLike) -> pd.Series:
    """Whole numbers stay so, also beside a missing label."""
    return pd.Series(np.asarray(labels)).convert_dtypes()


def confusion_matrix(
    labels: ArrayLike,
    guesses: ArrayLike,
    classes: Sequence[Any] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """What each class was read as, in percent of its pictures. Unlabelled ones are left out."""
    ax, given = axes(ax), _series(labels)
    counts = confusion(given.dropna(), np.asarray(guesses)[given.notna()], classes)
    percents = 100 * counts.div(counts.sum(axis=1), axis=0).fillna(0).to_numpy()
    # On a straight scale, the errors of a good model would all be white.
    shade = PowerNorm(0.35, 0, 100)
    ax.imshow(percents, cmap="Blues", norm=shade, aspect="auto", interpolation="none")
    if len(counts) <= MAX_WITH_NUMBERS:
        for row, column in np.argwhere(percents):
            percent = percents[row, column]
            text = "<0.1" if percent < 0.05 else "100" if percent == 100 else f"{percent:.1f}"
            colour = "white" if percent > 25 else "black"
            ax.text(
                column,
                row,
                text,
                color=colour,
                size=min(8.5, 105 / len(counts)),
                ha="center",
                va="center",
            )
    if len(counts) <= _MAX_WITH_NAMES:
        for axis in (ax.xaxis, ax.yaxis):
            name_ticks(axis, counts.index, size=min(10, 360 / len(counts)))
    ax.set(xlabel="read as", ylabel="label")
    return ax


def feature_map(
    points: ArrayLike, labels: ArrayLike, wrong: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Pictures as `points` of shape (n, 2), each class named where it lies. Crosses are `wrong`."""
    ax, points, labels = axes(ax), np.asarray(points), np.asarray(labels)
    names, groups = np.unique(labels, return_inverse=True)
    colours = np.array([colour for _, colour in zip(names, cycle(PALETTE[:6]))])[groups]
    x, y = points.T
    ax.scatter(x, y, c=colours, s=9, alpha=0.6, linewidths=0, rasterized=True)
    if wrong is not None and np.any(wrong):
        missed = np.asarray(wrong, bool)
        ax.scatter(
            x[missed], y[missed], c="black", marker="x", s=18, linewidths=0.9, rasterized=True
        )
    if len(names) <= _MAX_WITH_NAMES:
        box = {"boxstyle": "round,pad=0.15", "color": "white", "alpha": 0.8, "linewidth": 0}
        for group, name in enumerate(names):
            across, up = np.median(points[groups == group], axis=0)
            ax.text(across, up, plain(name), color="black", ha="center", va="center", bbox=box)
    ax.set_axis_off()
    return ax
