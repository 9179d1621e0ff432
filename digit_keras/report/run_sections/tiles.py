"""Scored pictures as tiles."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from digit_keras.report.blocks import Tile

Evidence = Mapping[str, np.ndarray]


def percent(probability: float) -> str:
    """A probability, never rounded to a certainty."""
    return (
        ">99.9%"
        if probability > 0.999
        else "<0.1%"
        if probability < 0.001
        else f"{probability:.1%}"
    )


def place(picture: Any) -> str:
    """Where to find a row's picture: its number, or its file's name."""
    return f"#{picture.id}" if picture.id.isdecimal() else picture.id


def scored_tile(picture: Any, pixels: np.ndarray) -> Tile:
    """`pixels` with what a row of `metrics.beliefs` says of them."""
    reading = f"{picture.label} → {picture.guess}" if picture.wrong else picture.guess
    labelled = f"labelled {picture.label}, " if picture.label else ""
    return Tile(
        pixels,
        alt=f"Picture {picture.id}, {labelled}read as {picture.guess}",
        lines=[reading, percent(picture.confidence), place(picture)],
    )


def with_pixels(beliefs: pd.DataFrame, evidence: Evidence) -> list[tuple[Any, np.ndarray]]:
    """Each row of `beliefs` whose picture the run kept, with that picture."""
    places = pd.Index(evidence["hard_rows"]).get_indexer(beliefs.index)
    rows = zip(beliefs.itertuples(), places, strict=True)
    return [(picture, evidence["hard_pixels"][at]) for picture, at in rows if at >= 0]


def scored_tiles(beliefs: pd.DataFrame, evidence: Evidence) -> list[Tile]:
    return [scored_tile(*pair) for pair in with_pixels(beliefs, evidence)]
