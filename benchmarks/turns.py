"""Measuring contenders in turns, and showing the results."""

import sys
from collections.abc import Mapping

import pandas as pd

from benchmarks.contenders import Contender

FIRST_SEED = 100  # recipes were searched with seeds below 10


def in_turns(entries: Mapping[str, tuple[Contender, int]]) -> pd.DataFrame:
    """Run each contender its number of times, round by round, so that a slow spell hits all.

    Returns a row for each: the mean of what was measured, `runs`, and the range of accuracy.
    """
    rows = []
    for turn in range(max(runs for _, runs in entries.values())):
        for name, (contender, runs) in entries.items():
            if turn < runs:
                rows.append({"name": name, **contender(FIRST_SEED + turn)})
                print(rows[-1], file=sys.stderr, flush=True)
    runs_of = pd.DataFrame(rows).groupby("name", sort=False)
    means = runs_of.mean(numeric_only=True).assign(runs=runs_of.size())
    if "accuracy" not in means:
        return means
    return means.assign(worst=runs_of["accuracy"].min(), top=runs_of["accuracy"].max())


def markdown(table: pd.DataFrame, columns: Mapping[str, str]) -> str:
    """`columns` maps each heading to a format string over the table's columns."""
    lines = [["", *columns], ["---"] * (1 + len(columns))]
    for name, row in table.iterrows():
        cells = [form.format(**row) for form in columns.values()]
        lines.append([str(name), *("" if "nan" in cell else cell for cell in cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
