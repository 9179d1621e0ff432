"""Ranking a sweep's settings by their validation scores."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from digit_keras.records.schema import RunRecord


def rank_settings(records: Mapping[str, Sequence[RunRecord | None]]) -> pd.DataFrame:
    """A row for each choice of settings, best first, from its runs' records; None if one diverged.

    The mean validation accuracy over the seeds decides, then the mean loss. A choice that diverged
    with any seed has no rank: the seeds that it survived would flatter it.
    """
    rows = []
    for settings, runs in records.items():
        done = [run for run in runs if run]
        scores = [
            s for run in done if len(done) == len(runs) and (s := run["scores"]["validation"])
        ]
        count = sum(score["count"] for score in scores) or np.nan
        accuracies = pd.Series([score["accuracy"] for score in scores], dtype=float)
        rows.append(
            {
                "settings": settings,
                # From whole numbers, so that equal counts of errors tie exactly.
                "accuracy": 1 - sum(score["errors"] for score in scores) / count,
                "lowest": accuracies.min(),
                "highest": accuracies.max(),
                "loss": pd.Series([score["loss"] for score in scores], dtype=float).mean(),
                "seconds": pd.Series([run["seconds"]["train"] for run in done], dtype=float).mean(),
                "diverged": len(runs) - len(done),
            }
        )
    table = pd.DataFrame(rows).sort_values(["accuracy", "loss"], ascending=[False, True])
    table.insert(0, "rank", table["accuracy"].rank(method="first", ascending=False))
    return table.reset_index(drop=True)


def verdict(ranking: pd.DataFrame, seeds: int) -> str:
    """Which settings lead, and whether the choice of seed could explain it."""
    best, others = ranking.iloc[0], ranking.iloc[1:].dropna(subset="accuracy")
    over = f"the mean of {seeds} seeds" if seeds > 1 else "with one seed"
    lead = f"{best['settings']} leads with {best['accuracy']:.2%} on validation data, {over}."
    if seeds == 1 or others.empty:
        return lead
    if close := int((others["highest"] >= best["lowest"]).sum()):
        return f"{lead} Its range over the seeds overlaps that of {close} of the others."
    return f"{lead} Its worst seed is ahead of every other run."
