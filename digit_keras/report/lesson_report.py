"""The report of from_scratch.ipynb."""

from functools import partial

import numpy as np
import pandas as pd

from digit_keras import plots
from digit_keras.analysis.metrics import counted, headline
from digit_keras.analysis.results import Results
from digit_keras.report.blocks import Facts, Lead, Note, Row, Table
from digit_keras.report.chart import Chart
from digit_keras.report.page import Section
from digit_keras.report.run_sections import error_analysis
from digit_keras.report.run_sections.common import MAX_CLASSES

_SETTINGS = ("epochs", "batch_size", "learning_rate", "validation", "seed", "split_seed")


def lesson_sections(
    run: Results, pixels: np.ndarray, gradient_errors: pd.DataFrame
) -> list[Section]:
    """`pixels` match the run's predictions row for row."""
    evidence = {"hard_rows": np.arange(len(pixels)), "hard_pixels": pixels}
    return [
        _summary(run),
        _gradients(gradient_errors),
        _training(run),
        error_analysis.classes(run),
        error_analysis.errors(run, evidence),
        _counts(run),
    ]


def _summary(run: Results) -> Section:
    first, *others = (f"{headline(score, split)}." for split, score in run.scores.items())
    best, last = run.history.loc[run.history["val_loss"].idxmin()], run.history.iloc[-1]
    settings = {name: f"{run.record['config'][name]:.10g}" for name in _SETTINGS}
    return Section(
        "summary",
        "Summary",
        [
            Lead(first),
            *others,
            f"Trained for {counted(int(last['epoch']), 'epoch')} in {last['seconds']:,.1f} s. The "
            f"weights are those of epoch {best['epoch']:.0f}, which had the least validation loss. "
            "That choice flatters the validation score a little.",
            Facts({"data": run.record["data"]["source"], **settings}),
        ],
    )


def _gradients(errors: pd.DataFrame) -> Section:
    text = "How far backpropagation is from two other ways to the gradient, relative to its size."
    table = Table(errors.reset_index(names="Weights"), formats=dict.fromkeys(errors, ".1e"))
    return Section("gradients", "Gradient checks", [text, table])


def _training(run: Results) -> Section:
    charts = (
        Chart(
            partial(lambda metric, ax: plots.training_curves(run.history, metric, ax=ax), metric),
            alt=f"Training and validation {metric} by epoch. history.csv has the numbers.",
            caption=metric.capitalize(),
        )
        for metric in ("loss", "accuracy")
    )
    return Section("training", "Training", [Row(*charts)])


def _counts(run: Results) -> Section:
    counts = run.label_counts.rename(columns=str.capitalize)
    if run.guess_counts.any():
        counts["Test guesses"] = run.guess_counts
    table = Table(counts.reset_index(names="Class"), bars=[*counts], most_rows=MAX_CLASSES)
    warning = Note(
        "This is not the competition's submission",
        "It is for MNIST's own test set. To enter Digit Recognizer, set data to Kaggle's folder.",
    )
    bundled = run.record["data"]["bundled"]
    return Section("counts", "Label counts", [table, warning if bundled else None])
