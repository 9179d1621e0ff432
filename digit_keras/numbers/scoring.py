"""Scoring a reader of numbers on labelled lines."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from digit_keras.analysis import metrics
from digit_keras.analysis.calibration import fit_temperature
from digit_keras.analysis.characters import NAMES, character_accuracy
from digit_keras.data.pictures import Pictures
from digit_keras.numbers.alphabet import marks_in
from digit_keras.numbers.decoding import Decoder, Network, log_odds
from digit_keras.records.schema import Score, Scores


def for_labels(decoder: Decoder, labels: Iterable[str]) -> Decoder:
    """A decoder that ignores the marks that these labels never use."""
    used = marks_in(labels)
    return replace(decoder, marks="".join(mark for mark in decoder.marks if mark in used))


def ignored_notes(decoder: Decoder, lines: Pictures) -> list[str]:
    if lines.labels is None or not len(lines):
        return []
    ignored = [mark for mark in decoder.marks if mark not in marks_in(lines.labels)]
    note = f"Ignored in scoring, as no label of {lines.source} has one: {in_words(ignored)}."
    return [note] if ignored else []


def in_words(marks: Iterable[str]) -> str:
    return ", ".join(NAMES[mark] for mark in marks)


def line_predictions(
    decoder: Decoder, network: Network, lines: Pictures, split: str
) -> pd.DataFrame:
    """The rows of predictions.csv, with the network's own confidence."""
    labels = np.full(len(lines), "") if lines.labels is None else lines.labels
    readings = decoder.read(network, lines.pixels, labels.tolist())
    table = pd.DataFrame(readings, columns=["guess", "confidence", "label_probability"])
    table = table.astype({"guess": object, "confidence": float, "label_probability": float})
    if " " not in decoder.marks:
        table["guess"] = table["guess"].str.replace(" ", "").where(labels != "", table["guess"])
    table["confidence"] = table["confidence"].where(table["guess"] != "", 0)
    table["label_probability"] = table["label_probability"].where(labels != "")
    return pd.DataFrame({"id": lines.ids, "split": split, "label": labels, **table})


def fitted_temperature(predictions: pd.DataFrame) -> float | None:
    """Being right or wrong is taken for two classes, of which the confidence is the guess."""
    odds = log_odds(predictions["confidence"].to_numpy())
    is_wrong = (predictions["label"] != predictions["guess"]).to_numpy(int)
    return fit_temperature(np.column_stack([odds, np.zeros_like(odds)]), is_wrong)


def calibrated(predictions: pd.DataFrame, decoder: Decoder) -> pd.DataFrame:
    columns = ("confidence", "label_probability")
    return predictions.assign(**{name: decoder.confidence(predictions[name]) for name in columns})


def line_scores(predictions: pd.DataFrame) -> Scores:
    labelled = predictions[predictions["label"] != ""]
    return {name: _score(labelled[labelled["split"] == name]) for name in ("validation", "test")}


def _score(rows: pd.DataFrame) -> Score | None:
    if rows.empty:
        return None
    right = (rows["label"] == rows["guess"]).to_numpy()
    score = metrics.score_of(right, *rows[["confidence", "label_probability"]].to_numpy().T)
    score["character_accuracy"] = character_accuracy(rows["label"], rows["guess"])
    return score
