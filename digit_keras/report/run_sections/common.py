"""What the sections share: their limits, and scored pictures as tiles."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from digit_keras.numbers.lines import HEIGHT, MARGIN, trimmed
from digit_keras.report.blocks import Tile

Evidence = Mapping[str, np.ndarray]

MAX_CLASSES = 200
NOT_SCORED = "This needs labelled validation or test pictures, and the run has none."


def percent(probability: float) -> str:
    """A probability, never rounded to a certainty."""
    if probability < 0.001:
        return "<0.1%"
    return ">99.9%" if probability > 0.999 else f"{probability:.1%}"


def short_id(picture_id: str) -> str:
    """Where to find a picture: its number, or its file's folder and name."""
    if picture_id.isdecimal():
        return f"#{picture_id}"
    return "/".join(PurePath(picture_id).parts[-2:])


def picture_tile(pixels: np.ndarray, alt: str, lines: Sequence[str]) -> Tile:
    """For a prepared picture or a prepared line."""
    if len(pixels) != HEIGHT:
        return Tile(pixels, alt, lines)
    writing = trimmed(trimmed(pixels)[:, ::-1])[:, ::-1]
    return Tile(np.pad(writing, ((0, 0), (MARGIN, MARGIN))), alt, lines, is_line=True)


def scored_tile(picture: Any, pixels: np.ndarray) -> Tile:
    """`pixels` with a row of `metrics.with_confidence`. The percentage is the guess's."""
    reading = f"{picture.label} → {picture.guess}" if picture.wrong else picture.guess
    labelled = f"labelled {picture.label}, " if picture.label else ""
    return picture_tile(
        pixels,
        alt=f"Picture {picture.id}, {labelled}read as {picture.guess}",
        lines=[reading, percent(picture.confidence), short_id(picture.id)],
    )


def with_pixels(predictions: pd.DataFrame, evidence: Evidence) -> list[tuple[Any, np.ndarray]]:
    """Each row of `predictions` whose picture the run kept, with that picture."""
    places = pd.Index(evidence["hard_rows"]).get_indexer(predictions.index)
    rows = zip(predictions.itertuples(), places, strict=True)
    return [(picture, evidence["hard_pixels"][at]) for picture, at in rows if at >= 0]


def scored_tiles(predictions: pd.DataFrame, evidence: Evidence) -> list[Tile]:
    return [scored_tile(*pair) for pair in with_pixels(predictions, evidence)]
