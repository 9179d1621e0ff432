"""Plots of the pictures themselves, and the colouring that the reports' galleries share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from numpy.typing import ArrayLike

from digit_keras.plots.style import BLUE, RED, axes, plain


def signed_colours(values: np.ndarray, background: np.ndarray | float = 1.0) -> np.ndarray:
    """uint8 colours: red above zero and blue below, over a grey `background` from 0 to 1."""
    strength = np.abs(values)[..., None] / (np.abs(values).max() or 1)
    colour = np.where(values[..., None] > 0, to_rgb(RED), to_rgb(BLUE))
    blend = strength * colour + (1 - strength) * np.asarray(background)[..., None]
    return np.round(255 * blend).astype(np.uint8)


def saliency_colours(pixels: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """The picture in grey on white, with its ink coloured by `evidence`."""
    ink = pixels / 255
    return signed_colours(evidence * ink, 1 - 0.25 * ink)


def saliency(pixels: ArrayLike, evidence: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """One picture, red where its ink speaks for the guess and blue where against.

    `evidence` is that picture's map from `explain.occlusion`.
    """
    ax = axes(ax)
    ax.imshow(saliency_colours(np.squeeze(pixels), np.asarray(evidence)), interpolation="nearest")
    ax.set_axis_off()
    return ax


def picture_grid(
    pictures: ArrayLike | pd.DataFrame,
    titles: Sequence[object] | np.ndarray = (),
    *,
    columns: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Grey pictures of shape (n, height, width) on one scale: samples, filters or feature maps.

    It also takes `run.mistakes`, and then writes each picture's label and guess above it.
    """
    if isinstance(pictures, pd.DataFrame):
        if not len(titles):
            titles = [f"{row.label}→{row.guess}" for row in pictures.itertuples()]
        pictures = pictures["pixels"]
        if pictures.empty:  # no mistakes
            axes(ax).set_axis_off()
            return axes(ax)
    ax, pictures = (
        axes(ax),
        np.asarray([*pictures] if isinstance(pictures, pd.Series) else pictures, float),
    )
    if pictures.ndim == 4 and pictures.shape[-1] == 1:
        pictures = pictures[..., 0]
    if pictures.ndim != 3 or not len(pictures):
        raise ValueError(f"Expected pictures of shape (n, height, width). Got {pictures.shape}.")
    count, height, width = pictures.shape
    columns = min(columns, count)
    above = -(-height // 2) if len(titles) else 1
    cells = np.full((-(-count // columns) * columns, above + height, width + 1), np.nan)
    cells[:count, above:, :width] = pictures
    sheet = np.vstack([np.hstack(list(row)) for row in np.split(cells, len(cells) // columns)])
    ax.imshow(sheet, cmap="gray", interpolation="nearest")
    for place, title in enumerate(titles):
        row, column = divmod(place, columns)
        x, y = column * (width + 1) + (width - 1) / 2, row * (above + height) + above - 1
        ax.text(x, y, plain(title), size="small", ha="center", va="bottom")
    ax.set_axis_off()
    return ax
