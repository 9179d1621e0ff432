"""The page that shows a data set and its faults."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from digit_keras.analysis.survey import OUTLIER_THRESHOLD, Survey
from digit_keras.report.blocks import Facts, Gallery, Lead, Note, Table, Tile
from digit_keras.report.page import Section
from digit_keras.report.run_sections.common import MAX_CLASSES, short_id

_PICTURES, _ROWS, _COPIES_NAMED = 30, 100, 3
_SAMPLES, _MAX_SAMPLED = 50, 100


def survey_sections(survey: Survey) -> list[Section]:
    """Every data set has the same keys, in the same order."""
    faults = [_values, _strays, _duplicates, _conflicts, _overlap, _outliers]
    return [make(survey) for make in (_summary, _labels, _samples, *faults)]


def _summary(survey: Survey) -> Section:
    notes = [Note(finding.title, finding.text, warning=True) for finding in survey.findings]
    clear = [name for name, count in survey.counts.items() if not count]
    return Section(
        "summary",
        "Summary",
        [
            Lead(survey.headline),
            Facts({f"{name.title()} data": part.source for name, part in survey.parts.items()}),
            *notes,
            f"Checked, and not found: {', '.join(clear).lower()}." if clear else None,
        ],
    )


def _labels(survey: Survey) -> Section:
    counts = survey.label_counts.rename(columns=str.title)
    shares = (counts / counts.sum()).add_prefix("Share of ").rename(columns=str.capitalize)
    table = Table(
        counts.join(shares).reset_index(names="Class"),
        formats=dict.fromkeys(shares, ".1%"),
        bars=[*shares],
        sortable=True,
        highest_first=[*counts, *shares],
        most_rows=MAX_CLASSES,
    )
    odd = [_tile(survey, each, [each.label, _where(each)]) for each in _first(survey.odd_labels)]
    gallery = _gallery(odd, len(survey.odd_labels), "Labels that may be mistyped")
    return Section("labels", "Label counts", [table, gallery])


def _samples(survey: Survey) -> Section:
    names, pixels = survey.dataset.classes[:_MAX_SAMPLED], survey.dataset.train.pixels
    means = [
        Tile(survey.mean_picture(name).round().astype(np.uint8), f"The mean of {name}", [name])
        for name in names
    ]
    random = np.random.default_rng(0)
    samples = [
        Tile(pixels[row], f"A training picture of {name}", [name])
        for name in names
        for row in random.permutation(survey.class_rows[name])[: max(2, _SAMPLES // len(names))]
    ]
    return Section(
        "samples",
        "Samples",
        [
            "Pictures are shown as a model gets them: 28 × 28, with light ink on dark."
            + f" These are the first {len(names)} classes." * (names != survey.dataset.classes),
            Gallery(means, "The mean picture of each class. It blurs where its pictures differ"),
            Gallery(samples, "Training pictures, chosen at random"),
        ],
    )


def _values(survey: Survey) -> Section:
    by_picture = survey.flaws.groupby(["part", "row", "id", "kind"], sort=False, as_index=False)
    flaws = by_picture.agg(
        line=("line", "first"),
        count=("column", "size"),
        first=("column", "first"),
        value=("value", "first"),
    )
    flaws = flaws.drop(columns=["row"] if flaws["line"].notna().any() else ["row", "line"]).rename(
        columns={"first": "first column", "value": "its value"}
    )
    flaws = flaws.rename(columns=str.capitalize)
    blanks = [_tile(survey, blank, [_where(blank)]) for blank in _first(survey.blanks)]
    return Section(
        "values",
        "Missing and out-of-range values",
        [
            "No value is missing or out of range."
            if flaws.empty
            else Table(
                flaws,
                "Values to mend. An id is the picture's number, if the data has none",
                most_rows=_ROWS,
            ),
            _gallery(blanks, len(survey.blanks), "Blank pictures") or "No picture is blank.",
        ],
    )


def _strays(survey: Survey) -> Section:
    tiles = [_tile(survey, stray, [_where(stray)]) for stray in _first(survey.strays)]
    gallery = _gallery(tiles, len(survey.strays), "As training redraws them")
    none = "These are photos, and each is taken in its own way."
    none = none if survey.dataset.preparation.framed else "All the pictures are saved alike."
    return Section("strays", "Inverted or unlike pictures", [gallery or none])


def _duplicates(survey: Survey) -> Section:
    gallery = _copies(survey, survey.duplicates, "Pictures that occur more than once")
    text = "A picture that was saved again is a copy. One that was shifted or scanned again is not."
    return Section("duplicates", "Duplicates", [gallery or "No picture occurs twice.", text])


def _conflicts(survey: Survey) -> Section:
    gallery = _copies(survey, survey.conflicts, "Pictures whose copies have different labels")
    return Section("conflicts", "Conflicting labels", [gallery or "No picture has two labels."])


def _overlap(survey: Survey) -> Section:
    gallery = _copies(survey, survey.overlap, "Pictures in both the training and the test data")
    none = "No picture is in both." if "test" in survey.parts else "There is no test data."
    return Section("overlap", "Train and test overlap", [gallery or none])


def _outliers(survey: Survey) -> Section:
    tiles = [
        _tile(survey, picture, [picture.label, f"{picture.oddness:.1f}", short_id(picture.id)])
        for picture in _first(survey.by_outlier_score)
    ]
    text = (
        "The training pictures that the usual shapes of their class explain least. Under each: "
        "its label, its misfit in standard deviations, and its file or number. Above "
        f"{OUTLIER_THRESHOLD}, it counts as an outlier. Look for wrong labels and damaged scans; "
        "unusual handwriting is worth keeping."
    )
    return Section("outliers", "Outliers", [text, Gallery(tiles)])


def _copies(survey: Survey, found: pd.DataFrame, caption: str) -> Gallery | None:
    """Each distinct picture in `found` once, with its labels and where its copies are."""
    distinct, tiles = found.drop_duplicates("picture"), []
    for picture in _first(distinct):
        copies = survey.pictures[survey.pictures["picture"] == picture.picture]
        # Of many copies, name those that differ in part or label.
        telling_first = copies.duplicated(["part", "label"]).to_numpy().argsort(kind="stable")
        named = copies.iloc[telling_first[:_COPIES_NAMED]]
        labels = [label for label in named["label"].unique() if label]
        places = [
            f"{_where(copy)} is {copy.label}" if labels[1:] and copy.label else _where(copy)
            for copy in named.itertuples()
        ]
        more = [f"and {len(copies) - len(named):,} more"] * (len(copies) > len(named))
        tiles.append(_tile(survey, picture, [" or ".join(labels) or "no label", *places, *more]))
    return _gallery(tiles, len(distinct), caption)


def _gallery(tiles: list[Tile], total: int, caption: str) -> Gallery | None:
    cut = f" (the first {len(tiles)} of {total:,})" if total > len(tiles) else ""
    return Gallery(tiles, caption + cut) if tiles else None


def _first(pictures: pd.DataFrame) -> list[Any]:
    return [*pictures.head(_PICTURES).itertuples()]


def _where(picture: Any) -> str:
    return f"{picture.part} {short_id(picture.id)}"


def _tile(survey: Survey, picture: Any, lines: Sequence[str]) -> Tile:
    return Tile(survey.parts[picture.part].pixels[picture.row], f"Picture {_where(picture)}", lines)
