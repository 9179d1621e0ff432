"""Scoring a finished run on new labelled pictures."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from digit_keras.analysis import metrics
from digit_keras.analysis.predictions import prediction_table, split_scores
from digit_keras.analysis.results import Results
from digit_keras.api.arguments import AnyPath
from digit_keras.api.predicting import refuse_unless_upright
from digit_keras.api.showing import Page
from digit_keras.config import Config
from digit_keras.data.identity import were_seen
from digit_keras.data.pictures import Pictures
from digit_keras.data.readers.given import Source
from digit_keras.data.sources import Dataset, check_labels, read_labelled
from digit_keras.errors import DataError
from digit_keras.messages import print_notes
from digit_keras.numbers import scoring
from digit_keras.numbers.inputs import read_labelled_lines
from digit_keras.numbers.lines import stacked
from digit_keras.records.destinations import PAGE_TITLES, page_path
from digit_keras.report.evaluation_report import evaluation_sections

if TYPE_CHECKING:
    from digit_keras.api.run import Run


class Evaluation(Page):
    """A run's score on new pictures. In a notebook it displays its page.

    Attributes:
        score: As in `run.scores`: `accuracy`, `errors`, `count`, `interval` and more.
        accuracy: The share that is read correctly.
        predictions: A row for each picture, as in `run.predictions`.
        mistakes: The misread pictures, as in `run.mistakes`.
        seen_before: How many pictures were not scored, because the run trained on them.
        path: The page's file, if `out` named one.
    """

    def __init__(self, run: "Run", pictures: Pictures, seen_before: int, path: Path | None) -> None:
        self._record = record = run.record
        self._remarks, own_score = [], record["scores"]["validation"] or record["scores"]["test"]
        if decoder := run.decoder:
            self._remarks += scoring.ignored_notes(decoder, pictures)
            own = scoring.for_labels(decoder, np.asarray(pictures.labels))
            table = scoring.line_predictions(own, run.of_prepared, pictures, "test")
            self.predictions, pixels = scoring.calibrated(table, own), stacked(pictures.pixels)
            record["scores"] = scoring.line_scores(self.predictions)
            record["numbers"] = {"marks": own.marks, "composed": []}
        else:
            pixels, none = pictures.pixels, pictures.take(np.zeros(0, int))
            probabilities = run.of_prepared(pixels)
            self.predictions = prediction_table(none, pictures, probabilities, run.classes)
            record["scores"] = split_scores(self.predictions, probabilities, run.classes)
        if seen_before:
            left_out = metrics.counted(seen_before, "picture")
            self._remarks.append(f"Not scored, because the run trained on them: {left_out}.")
        record["data"]["bundled"] = False
        results = Results(record, pd.DataFrame(), self.predictions)
        self.score, self.seen_before = results.scores["test"], seen_before
        self.accuracy = self.score["accuracy"]
        if own_score and self.score["interval"][1] < own_score["accuracy"] / 2:
            self._remarks.append(
                "It reads its own held-out pictures far better. Look at the errors, for another "
                "kind of picture, or labels out of order."
            )
        evidence = {"hard_rows": np.arange(len(pictures)), "hard_pixels": pixels}
        self.mistakes = run.with_typed_labels(results.mistakes(evidence))
        self.predictions = run.with_typed_labels(self.predictions)
        sections = evaluation_sections(results, evidence, " ".join(self._remarks))
        super().__init__(
            path,
            PAGE_TITLES["evaluate"],
            sections,
            f"{run.name} on {pictures.source}",
            run.path.resolve().parent,
            run.links,
        )

    def __str__(self) -> str:
        return " ".join([f"{metrics.headline(self.score, 'test', self._record)}.", *self._remarks])


def evaluate(
    run: "Run",
    data: Source | Pictures | Dataset,
    out: AnyPath | None = None,
    *,
    labels: Any = None,
    invert: bool | None = None,
    transpose: bool | None = None,
) -> Evaluation:
    path = None if out is None else page_path(out, run.path.parent, "evaluate")
    overrides = Config(labels=labels, invert=invert, transpose=transpose)
    pictures = data.part("test") if isinstance(data, Dataset) else data
    if run.decoder or not isinstance(pictures, Pictures):
        read = read_labelled_lines if run.decoder else partial(read_labelled, classes=run.classes)
        pictures, notes = read(
            pictures,
            run.preparation,
            labels=overrides.labels,
            invert=overrides.invert,
            transpose=overrides.transpose,
        )
        print_notes(notes)
    if pictures.labels is None:
        raise DataError(f"{pictures.source} has no labels, so it cannot be scored. Use predict.")
    if not run.decoder:
        check_labels(pictures, run.classes, f"the run {run.name}")
        if overrides.transpose is None:
            refuse_unless_upright(pictures, run)
    seen = were_seen(pictures.pixels, run.folder.arrays("seen"))
    if seen.all():
        raise DataError(
            f"{run.name} was trained on every picture in {pictures.source}, so a score would "
            "flatter it. Give pictures that are new to it."
        )
    return Evaluation(run, pictures.take(~seen), int(seen.sum()), path)
