"""What a run's folder says, read once, with the tables that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from digit_keras.analysis import metrics
from digit_keras.analysis.characters import NAMES, NONE, aligned_characters
from digit_keras.records.schema import RunRecord, Score


@dataclass(frozen=True, eq=False)
class Results:
    record: RunRecord
    history: pd.DataFrame
    predictions: pd.DataFrame

    @property
    def classes(self) -> list[str]:
        return self.record["data"]["classes"]

    @property
    def reads_numbers(self) -> bool:
        return self.record["numbers"] is not None

    def is_composed(self, split: str | None) -> bool:
        numbers = self.record["numbers"]
        return numbers is not None and split in numbers["composed"]

    @property
    def recipe(self) -> dict[str, Any]:
        """The recipe. Where none was recorded, what its name tells of smoothing and mining."""
        tuned = self.record["config"]["recipe"] == "tuned"
        return self.record["recipe"] or dict.fromkeys(["label_smoothing", "hard_share"], tuned)

    @property
    def training_accuracy(self) -> float | None:
        """A mined run's history cannot stand in for it, because it is of the mined pictures."""
        if (measured := self.record.get("training_accuracy")) is not None:
            return measured
        curve = self.history.get("accuracy", pd.Series()).dropna()
        return None if self.recipe["hard_share"] or curve.empty else float(curve.iloc[-1])

    @property
    def parameters(self) -> int:
        """Of the whole model: all its members together."""
        return self.record["total_parameters"]

    @cached_property
    def scores(self) -> dict[str, Score]:
        """The scores that the run has, those on test data first."""
        scores = self.record["scores"]
        return {split: score for split in ("test", "validation") if (score := scores.get(split))}

    @property
    def score_before(self) -> Score | None:
        """The score on `split` of the run that was fine-tuned, if there is one."""
        return (self.record["scores_before"] or {}).get(self.split or "")

    @property
    def split(self) -> str | None:
        """The labelled pictures that speak for the run: test, else validation, else none."""
        return next(iter(self.scores), None)

    @cached_property
    def predictions_with_confidence(self) -> pd.DataFrame:
        return metrics.with_confidence(self.predictions, self.classes)

    def for_split(self, split: str | None) -> pd.DataFrame:
        """One split's predictions with confidence, indexed by their rows in predictions.csv."""
        predictions = self.predictions_with_confidence
        return predictions[predictions["split"] == split]

    @cached_property
    def labelled_predictions(self) -> pd.DataFrame:
        """The predictions, with confidence, for the labelled pictures of `split`."""
        predictions = self.for_split(self.split)
        return predictions[predictions["label"] != ""]

    def mistakes(self, evidence: Mapping[str, np.ndarray]) -> pd.DataFrame:
        """The misread pictures of `split` whose pixels are in `evidence`, most confident first."""
        pixels = pd.Series([*evidence["hard_pixels"]], evidence["hard_rows"], object, "pixels")
        wrong = metrics.errors(self.labelled_predictions).drop(
            columns=["label_probability", "wrong"]
        )
        return wrong.join(pixels, how="inner").reset_index(drop=True)

    def class_by_class(self, labelled: pd.DataFrame) -> tuple[pd.Series, pd.Series, list[str]]:
        """The labels, guesses and classes of these predictions; for numbers, of each character."""
        if not self.reads_numbers:
            return labelled["label"], labelled["guess"], self.classes
        pairs = aligned_characters(labelled["label"], labelled["guess"])
        met = {*pairs["label"], *pairs["guess"]}
        classes = [*"0123456789", *(name for name in [*NAMES.values(), NONE] if name in met)]
        return pairs["label"], pairs["guess"], classes

    @cached_property
    def confusion(self) -> pd.DataFrame:
        return metrics.confusion(*self.class_by_class(self.labelled_predictions))

    @cached_property
    def per_class(self) -> pd.DataFrame:
        """Only for a run that has a `split`."""
        table = metrics.per_class(*self.class_by_class(self.labelled_predictions))
        return table.drop(NONE, errors="ignore") if self.reads_numbers else table

    @cached_property
    def label_counts(self) -> pd.DataFrame:
        """Pictures of each class (row) in each labelled split (column)."""
        counts = {split: of for split, of in self.record["data"]["label_counts"].items() if of}
        return pd.DataFrame(counts).reindex(self.classes).fillna(0).astype(int)

    @cached_property
    def guess_counts(self) -> pd.Series:
        """How often each class was the guess for a test picture."""
        return self.for_split("test")["guess"].value_counts().reindex(self.classes, fill_value=0)
