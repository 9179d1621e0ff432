"""What a run's folder says, read once, with the tables that follow from it."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from digit_keras.analysis import metrics
from digit_keras.records.run_folder import Record


@dataclass(frozen=True, eq=False)
class Results:
    record: Record
    history: pd.DataFrame
    predictions: pd.DataFrame

    @property
    def classes(self) -> list[str]:
        return self.record["data"]["classes"]

    @property
    def parameters(self) -> int:
        """Of the whole model: all its members together."""
        return self.record["parameters"] * len(self.record["members"])

    @cached_property
    def scores(self) -> dict[str, metrics.Score]:
        """The scores that the run has, those on test data first."""
        scores = self.record["scores"]
        return {split: scores[split] for split in ("test", "validation") if scores.get(split)}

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

    @cached_property
    def confusion(self) -> pd.DataFrame:
        labelled = self.labelled_predictions
        return metrics.confusion(labelled["label"], labelled["guess"], self.classes)

    @cached_property
    def per_class(self) -> pd.DataFrame:
        """Only for a run that has a `split`."""
        labelled = self.labelled_predictions
        return metrics.per_class(labelled["label"], labelled["guess"], self.classes)

    @cached_property
    def label_counts(self) -> pd.DataFrame:
        """Pictures of each class (row) in each labelled split (column)."""
        counts = {split: of for split, of in self.record["data"]["label_counts"].items() if of}
        return pd.DataFrame(counts).reindex(self.classes).fillna(0).astype(int)

    @cached_property
    def guess_counts(self) -> pd.Series:
        """How often each class was the guess for a test picture."""
        return self.for_split("test")["guess"].value_counts().reindex(self.classes, fill_value=0)
