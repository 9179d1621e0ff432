"""What is in a data set, and what is wrong with it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from digit_keras.analysis.findings import Finding
from digit_keras.analysis.metrics import counted
from digit_keras.analysis.outliers import outlier_scores
from digit_keras.data.identity import copy_groups
from digit_keras.data.labels import MISSING_LABEL
from digit_keras.data.pictures import Pictures
from digit_keras.data.sources import Dataset

OUTLIER_THRESHOLD = 6
"""The outlier score above which a picture is an outlier."""
_MOST_SLIPS, _REFUSALS_NAMED = 3, 10


@dataclass(frozen=True, eq=False)
class Survey:
    """The tables of pictures here are all rows of `pictures`."""

    dataset: Dataset

    @cached_property
    def parts(self) -> dict[str, Pictures]:
        parts = {name: getattr(self.dataset, name) for name in ("train", "validation", "test")}
        return {name: part for name, part in parts.items() if part is not None}

    @cached_property
    def pictures(self) -> pd.DataFrame:
        """Each picture's `part`, `row` in it from 0, `id`, `label` ("" if none), and `picture`.

        Copies have the same `picture`, a number that counts up as new ones appear.
        """
        tables = [
            pd.DataFrame(
                {
                    "part": name,
                    "row": np.arange(len(part)),
                    "id": part.ids,
                    "label": "" if part.labels is None else part.labels,
                }
            )
            for name, part in self.parts.items()
        ]
        table = pd.concat(tables, ignore_index=True)
        groups = copy_groups(np.concatenate([part.pixels for part in self.parts.values()]))
        return table.assign(picture=pd.factorize(groups)[0])

    @cached_property
    def label_counts(self) -> pd.DataFrame:
        """Pictures of each class (row) in each labelled part (column)."""
        counts = {
            name: pd.Series(part.labels).value_counts()
            for name, part in self.parts.items()
            if part.labels is not None
        }
        table = pd.DataFrame(counts)
        names = dict.fromkeys([*self.dataset.classes, *table.index])
        return table.reindex([*names]).fillna(0).astype(int)

    @cached_property
    def class_rows(self) -> dict[str, np.ndarray]:
        """For each class, its rows of the training data."""
        rows = self._train.groupby("label").indices
        return {name: rows[name] for name in self.dataset.classes}

    def mean_picture(self, name: str) -> np.ndarray:
        return self.dataset.train.pixels[self.class_rows[name]].mean(axis=0)

    @cached_property
    def flaws(self) -> pd.DataFrame:
        """Each missing or out-of-range value: `part`, the picture's `id`, `column`, and so on."""
        tables = [
            part.flaws.assign(part=name, id=part.ids[part.flaws["row"]])
            for name, part in self.parts.items()
            if part.flaws is not None
        ]
        columns = ["part", "row", "id", "line", "column", "kind", "value"]
        table = pd.concat(tables) if tables else pd.DataFrame()
        return table.reindex(columns=columns).astype({"line": "Int64"})

    @cached_property
    def blanks(self) -> pd.DataFrame:
        """The pictures that are all one shade."""
        flat = [np.ptp(part.pixels, axis=(1, 2)) == 0 for part in self.parts.values()]
        return self.pictures[np.concatenate(flat)]

    @cached_property
    def strays(self) -> pd.DataFrame:
        """The pictures that are inverted beside most training pictures, or of another size."""
        none = {name: np.zeros(len(part), bool) for name, part in self.parts.items()}
        masks = [self.dataset.strays.get(name, mask) for name, mask in none.items()]
        return self.pictures[np.concatenate(masks)]

    @cached_property
    def odd_labels(self) -> pd.DataFrame:
        """The pictures whose label hardly any training picture has, as after a slip of the hand."""
        sizes, labels = self.label_counts["train"], self.pictures["label"]
        usual = np.median(sizes.repeat(sizes))
        odd = sizes.index[(sizes == 0) | ((sizes <= _MOST_SLIPS) & (sizes <= usual / 10))]
        return self.pictures[labels.isin(odd) & (labels != MISSING_LABEL)]

    @cached_property
    def duplicates(self) -> pd.DataFrame:
        """The pictures that repeat an earlier one in the same part."""
        return self.pictures[self.pictures.duplicated(["part", "picture"])]

    @cached_property
    def conflicts(self) -> pd.DataFrame:
        """Every labelled copy of the pictures that have more than one label, copies together."""
        labelled = self.pictures[~self.pictures["label"].isin(["", MISSING_LABEL])]
        labels = labelled.groupby("picture")["label"].transform("nunique")
        return labelled[labels > 1].sort_values("picture", kind="stable")

    @cached_property
    def overlap(self) -> pd.DataFrame:
        """The training pictures that are also in the test data."""
        in_test = self.pictures["picture"][self.pictures["part"] == "test"]
        return self._train[self._train["picture"].isin(in_test)]

    @cached_property
    def by_outlier_score(self) -> pd.DataFrame:
        """The training pictures with their outlier score as `oddness`, highest first."""
        scores = outlier_scores(self.dataset.train.pixels, self._train["label"].factorize()[0])
        return self._train.assign(oddness=scores).sort_values("oddness", ascending=False)

    @property
    def outliers(self) -> pd.DataFrame:
        """The training pictures that are far from their class's usual shapes, oddest first."""
        return self.by_outlier_score[self.by_outlier_score["oddness"] > OUTLIER_THRESHOLD]

    @property
    def _train(self) -> pd.DataFrame:
        return self.pictures[: len(self.dataset.train)]

    @property
    def headline(self) -> str:
        train, test = self.dataset.train, self.dataset.test
        classes = len({*self.dataset.classes} - {MISSING_LABEL})
        kind = "labelled" if test is not None and test.labels is not None else "unlabelled"
        return (
            f"{counted(len(train), 'training picture')} in {classes:,} classes, and "
            f"{'no test data' if test is None else counted(len(test), f'{kind} test picture')}."
        )

    @cached_property
    def counts(self) -> dict[str, int]:
        """How much each check found, of those that apply."""
        counts = {
            "Missing values": int((self.flaws["kind"] == "missing").sum()),
            "Values out of range": int((self.flaws["kind"] == "out of range").sum()),
            "Mistyped labels": len(self.odd_labels),
            "Inverted or unlike pictures": len(self.strays),
            "Blank pictures": len(self.blanks),
            "Conflicting labels": self.conflicts["picture"].nunique(),
            "Train and test overlap": len(self.overlap),
            "Duplicates": len(self.duplicates),
            "Outliers": len(self.outliers),
        }
        if "test" not in self.parts:
            del counts["Train and test overlap"]
        if self.dataset.preparation.framed:  # Each photo is taken in its own way.
            del counts["Inverted or unlike pictures"]
        return counts

    @cached_property
    def findings(self) -> list[Finding]:
        """What is wrong and what to do about it, gravest first."""
        refusals = self.dataset.refusals
        found = [Finding("Training would stop", text) for text in refusals[:_REFUSALS_NAMED]]
        if more := len(refusals[_REFUSALS_NAMED:]):
            text = f"For {more:,} more such faults, see survey.dataset.refusals."
            found.append(Finding("Training would stop", text))
        found += [
            Finding(title, text.format(counted(count, noun)))
            for title, count in self.counts.items()
            for noun, text in [_FINDING_TEXTS[title]]
            if count
        ]
        sizes = self.label_counts["train"].drop(
            [MISSING_LABEL, *self.odd_labels["label"]], errors="ignore"
        )
        if sizes.max() >= 3 * sizes.min():
            text = (
                f"Class {sizes.idxmax()} has {counted(sizes.max(), 'training picture')} and class "
                f"{sizes.idxmin()} only {sizes.min():,}. Consider training with balance."
            )
            found.append(Finding("Unbalanced classes", text))
        return found + [Finding("How it was read", note) for note in self.dataset.notes]


_FINDING_TEXTS = {
    "Missing values": ("value", "{} to fill in. Training refuses the data until then."),
    "Values out of range": ("value", "{} to correct. Training refuses the data until then."),
    "Mistyped labels": (
        "picture",
        "{} with a label that hardly any training picture has. Correct it, or add pictures of it.",
    ),
    "Inverted or unlike pictures": (
        "picture",
        "{} with ink and paper the other way round from most training pictures, or of another size "
        "or colour. Training takes each for a photo, and redraws it. Better to save all alike.",
    ),
    "Blank pictures": ("picture", "{} with nothing to read. Check how the data was saved."),
    "Conflicting labels": ("picture", "{} with more than one label. At most one can be right."),
    "Train and test overlap": (
        "training picture",
        "{} with a copy in the test data. Training leaves such pictures out, so scores stay fair.",
    ),
    "Duplicates": ("extra picture", "{}. Training keeps copies on one side of its split."),
    "Outliers": ("training picture", "{} far from the class's usual shapes. Some may be faulty."),
}
