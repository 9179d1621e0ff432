"""Ranking runs on the pictures that they share, and testing whether they really differ."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import binom

from digit_keras.analysis.metrics import counted, headline, scored_thing
from digit_keras.analysis.results import Results

SIGNIFICANCE = 0.05
_NAMES_IN_A_SENTENCE = 4


def mcnemar(only_first: ArrayLike, only_second: ArrayLike) -> np.ndarray:
    """The exact, two-sided p-value, from the counts of pictures that only one of two got right."""
    fewer, both = np.minimum(only_first, only_second), np.add(only_first, only_second)
    # binomtest takes one pair at a time, which is 4 s for the 19,900 pairs of 200 runs.
    return np.minimum(1, 2 * binom.cdf(fewer, both, 0.5))


def holm(p_values: ArrayLike) -> np.ndarray:
    """Adjusted so that the chance of even one false alarm among them all stays at the level."""
    p_values = np.asarray(p_values, float)
    order = p_values.argsort()
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(1, stepped)[order.argsort()]


@dataclass(frozen=True, eq=False)
class Ranking:
    """Runs that were scored on the very same pictures, best first."""

    split: str
    runs: dict[str, Results]

    @cached_property
    def labelled_predictions(self) -> dict[str, pd.DataFrame]:
        """Each run's predictions for those pictures, which line up row for row."""
        return {name: _labelled(run, self.split) for name, run in self.runs.items()}

    @property
    def pictures(self) -> str:
        """Those pictures, in words."""
        first = next(iter(self.runs.values()))
        source = first.record["data"]["test_source" if self.split == "test" else "source"]
        count = counted(first.scores[self.split]["count"], scored_thing(first.record, self.split))
        return f"{count} from {source}"

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """McNemar's test of each pair, with the better run `first`."""
        right = np.array([~rows["wrong"] for rows in self.labelled_predictions.values()], float)
        only = (right @ (1 - right).T).astype(int)
        names, (first, second) = np.array([*self.runs]), np.triu_indices(len(right), 1)
        p = mcnemar(only[first, second], only[second, first])
        return pd.DataFrame(
            {
                "first": names[first],
                "second": names[second],
                "only_first_right": only[first, second],
                "only_second_right": only[second, first],
                "p": p,
                "p_adjusted": holm(p),
                "different": holm(p) < SIGNIFICANCE,
            }
        )

    @property
    def leaders_pairs(self) -> pd.DataFrame:
        return self.pairs.head(len(self.runs) - 1)

    @cached_property
    def disagreements(self) -> pd.DataFrame:
        """Each run's guess (column) where they differ, the pictures misread by most first.

        The index is the place in `labelled_predictions`.
        """
        tables = self.labelled_predictions
        guesses = pd.DataFrame({name: rows["guess"].to_numpy() for name, rows in tables.items()})
        misread_by = np.sum([rows["wrong"] for rows in tables.values()], axis=0)
        guesses = guesses.iloc[np.argsort(-misread_by, kind="stable")]
        return guesses[guesses.ne(guesses.iloc[:, 0], axis=0).any(axis=1)]

    @property
    def headline(self) -> str:
        name, run = next(iter(self.runs.items()))
        errors = [other.scores[self.split]["errors"] for other in self.runs.values()]
        shared = errors.count(errors[0]) > 1
        verb = "scores" if len(errors) == 1 else "shares the lead at" if shared else "leads with"
        return f"{name} {verb} {headline(run.scores[self.split], self.split, run.record)}."

    @property
    def verdict(self) -> str:
        """Which runs the leader really beats."""
        pairs = self.leaders_pairs
        if pairs.empty:
            return "No other run was scored on these pictures."
        beaten, tied = pairs["second"][pairs["different"]], pairs["second"][~pairs["different"]]
        clauses = [f"beats {_join_names(beaten)}"] if len(beaten) else []
        clauses += [f"cannot be told apart from {_join_names(tied)}"] if len(tied) else []
        return f"By a paired test, it {', but '.join(clauses)}."


def rankings(runs: Mapping[str, Results], splits: Sequence[str]) -> list[Ranking]:
    """Group the runs by the pictures that they were scored on, the largest group first.

    Of `splits`, the earlier is used unless a later one brings more runs together. A run with no
    score on any of them is in no group.
    """
    groups: dict[tuple[str, Hashable], list[str]] = defaultdict(list)
    for split in splits:
        for name, run in runs.items():
            if split in run.scores:
                groups[split, _scored_pictures(run, split)].append(name)
    found = []
    while any(groups.values()):
        (split, _), names = max(groups.items(), key=lambda group: len(group[1]))
        order = sorted((runs[name].scores[split]["errors"], at) for at, name in enumerate(names))
        found.append(Ranking(split, {names[at]: runs[names[at]] for _, at in order}))
        groups = {key: [n for n in group if n not in names] for key, group in groups.items()}
    return found


def standings(runs: Mapping[str, Results], ranked: Sequence[Ranking]) -> pd.DataFrame:
    """A row for each run. A rank holds within its group; unscored runs come last, with neither."""
    scores = {}
    for group, ranking in enumerate(ranked, 1):
        errors = [run.scores[ranking.split]["errors"] for run in ranking.runs.values()]
        against_leader = [np.nan, *ranking.leaders_pairs["p_adjusted"]]
        for (name, run), p in zip(ranking.runs.items(), against_leader, strict=True):
            score = run.scores[ranking.split]
            scores[name] = (
                *(group, errors.index(score["errors"]) + 1, ranking.split),
                *(score["accuracy"], *score["interval"], score["errors"], score["count"], p),
            )
    columns = ["group", "rank", "split", "accuracy", "low", "high", "errors", "count", "p_adjusted"]
    return pd.DataFrame(
        {
            "run": name,
            "arch": runs[name].record["config"]["arch"],
            **dict(zip(columns, scores.get(name, [np.nan] * len(columns)), strict=True)),
            "seconds": runs[name].record["seconds"]["train"] or np.nan,
            "parameters": runs[name].parameters,
        }
        for name in dict.fromkeys([*scores, *runs])
    )


def differing_settings(runs: Mapping[str, Results]) -> pd.DataFrame:
    """For each run (row), the settings and training data (columns) on which the runs differ."""
    rows = {
        name: run.record["config"] | {"training data": run.record["data"]["fingerprints"]["train"]}
        for name, run in runs.items()
    }
    settings = pd.DataFrame([*rows.values()], index=[*rows], dtype=object)
    settings = settings.drop(columns=["run_name", "reports_dir"], errors="ignore")
    return settings.loc[:, settings.nunique(dropna=False) > 1]


def _labelled(run: Results, split: str) -> pd.DataFrame:
    predictions = run.for_split(split)
    return predictions[predictions["label"] != ""]


def _scored_pictures(run: Results, split: str) -> Hashable:
    """A fingerprint is not enough: a fine-tuned run is not scored on what its parent trained on."""
    scored = (run.for_split(split)["label"] != "").to_numpy()
    return run.record["data"]["fingerprints"][split], scored.tobytes(), run.reads_numbers


def _join_names(names: pd.Series) -> str:
    *others, last = names
    if len(names) > _NAMES_IN_A_SENTENCE:
        return counted(len(names), "run")
    return f"{', '.join(others)} and {last}" if others else last
