"""Where compared runs go wrong: by class, and picture by picture."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from digit_keras.analysis.comparison import Ranking
from digit_keras.analysis.metrics import counted
from digit_keras.plots import confusion_matrix
from digit_keras.records.run_folder import RunFolder
from digit_keras.report.blocks import Block, Gallery, Row, Tile
from digit_keras.report.chart import Chart
from digit_keras.report.markup import captioned
from digit_keras.report.run_sections.common import scored_tile, with_pixels

_OPEN_MATRICES, _MAX_MATRICES = 4, 24
_PICTURES = 60
_GUESSES_UNDER_A_PICTURE = 5


@dataclass(frozen=True)
class _Folded:
    caption: str
    block: Block

    def __html__(self) -> Markup:
        return captioned(self.block, self.caption, folded=True)


def confusion_matrices(ranked: Sequence[Ranking]) -> Iterator[Block | str]:
    scored = [(ranking, name) for ranking in ranked for name in ranking.runs]
    charts = [_matrix(*each) for each in scored[:_MAX_MATRICES]]
    if charts:
        yield "Each row is a label, and shows in percent what its pictures were read as."
        yield Row(*charts[:_OPEN_MATRICES])
    if rest := charts[_OPEN_MATRICES:]:
        yield _Folded(f"The next {counted(len(rest), 'run')}", Row(*rest))
    if len(scored) > len(charts):
        yield "The other runs' matrices are in their own reports."


def _matrix(ranking: Ranking, name: str) -> Chart:
    pairs_and_classes = ranking.runs[name].class_by_class(ranking.labelled_predictions[name])
    return Chart(
        lambda ax: confusion_matrix(*pairs_and_classes, ax=ax),
        alt=f"The confusion matrix of {name}. Its own report has the numbers.",
        caption=f"{name}, on {ranking.split} pictures",
        size=(4.6, 4.2),
    )


def disagreements(prefix: str, ranking: Ranking, folders: Mapping[str, RunFolder]) -> Block | str:
    guesses = ranking.disagreements
    if guesses.empty:
        return f"{prefix}The runs give the same guess for every picture."
    # A run keeps the pictures that it misread, and where runs disagree, some run misread.
    found: dict[int, tuple[Any, np.ndarray]] = {}
    for name, labelled in ranking.labelled_predictions.items():
        kept = with_pixels(labelled.iloc[guesses.index], folders[name].arrays("evidence"))
        found |= {
            labelled.index.get_loc(picture.Index): (picture, pixels) for picture, pixels in kept
        }
    shown = guesses[guesses.index.isin(found)].head(_PICTURES)
    tiles = [
        _disagreement_tile(scored_tile(*found[at]), found[at][0].label, row)
        for at, row in shown.iterrows()
    ]
    few = len(ranking.runs) <= _GUESSES_UNDER_A_PICTURE
    key = f"the guesses of {', '.join(ranking.runs)}" if few else "how many runs gave each guess"
    return Gallery(
        tiles,
        f"{prefix}{len(tiles)} of the {counted(len(guesses), 'picture')} on which they disagree, "
        f"the most often misread first. Under each: its label, then {key}",
    )


def _disagreement_tile(tile: Tile, label: str, guesses: pd.Series) -> Tile:
    if len(guesses) > _GUESSES_UNDER_A_PICTURE:
        guesses = [f"{guess}\u00a0(×{count})" for guess, count in Counter(guesses).most_common(3)]
    readings, place = ("; " if tile.is_line else ", ").join(guesses), tile.lines[-1]
    alt = f"Picture {place}, labelled {label}, read as {readings}"
    return replace(tile, alt=alt, lines=[label, readings, place])
