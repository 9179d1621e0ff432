"""The sections that differ for a reader of whole numbers."""

import pandas as pd

from digit_keras.analysis.characters import NAMES
from digit_keras.analysis.metrics import counted
from digit_keras.analysis.results import Results
from digit_keras.data.preparing.preparation import Preparation
from digit_keras.numbers.scoring import in_words
from digit_keras.report.blocks import Facts, Gallery, Row, Table
from digit_keras.report.page import Section
from digit_keras.report.run_sections.common import Evidence, picture_tile, scored_tiles

_LEAST_CONFIDENT = 20


def data(run: Results, evidence: Evidence) -> Section:
    data, numbers = run.record["data"], run.record["numbers"]
    assert numbers
    facts = {"Source": data["source"], "Test source": data["test_source"] or "none"}
    for split, name in {"train": "Training", "validation": "Validation", "test": "Test"}.items():
        count, lines = data["counts"][split], len(run.for_split(split))
        facts[name] = counted(count, "single digit" if run.is_composed(split) else "real line")
        if run.is_composed(split) and lines:
            facts[name] += f", in {counted(lines, 'composed line')}"
    facts["Copies of test pictures, left out"] = f"{data['counts']['test_copies']:,}"
    facts["Marks that it reads"] = in_words(numbers["marks"])
    counts = run.label_counts.rename(columns=str.capitalize)
    counts = counts[counts.any(axis=1)].rename(NAMES).reset_index(names="Character")
    kind = "Numbers composed from the training digits" if run.is_composed("train") else "Samples"
    return Section(
        "data",
        "Data",
        [
            Row(
                Facts(facts, "Sources and counts"),
                Table(counts, "Characters in the labels", bars=[*counts]),
            ),
            Facts(
                Preparation.from_record(run.record["preparation"]).describe(),
                "How the pictures are taken",
            ),
            _lines(evidence, "sample", f"{kind}, as the network sees them"),
        ],
    )


def augmentation(run: Results, evidence: Evidence) -> Section:
    real = (
        "The lines are made from the training digits"
        if run.is_composed("train")
        else "Your lines are stretched, moved and laid on other paper. They are mixed with lines "
        "that are made from MNIST's digits"
    )
    text = (
        f"{real}, redrawn with many pens, slants and papers. Each is made anew and shown once. "
        "Closing marks, signs and ruling are drawn but left out of the label."
    )
    strips = _lines(evidence, "strip", "Strips such as training shows, each with all that it says")
    return Section("augmentation", "Composed lines", [text, strips])


def _lines(evidence: Evidence, kind: str, caption: str) -> Gallery:
    pairs = zip(evidence[f"{kind}_pixels"], evidence[f"{kind}_labels"].tolist(), strict=True)
    return Gallery(
        [picture_tile(x, f"A line that says {text}", [text]) for x, text in pairs], caption
    )


def submission(run: Results, evidence: Evidence) -> Section:
    test: pd.DataFrame = run.for_split("test")
    if test.empty or run.is_composed("test"):
        text = "There were no real test lines, so there is no submission. Give some as test_data."
        return Section("submission", "Predictions", [text])
    text = (
        f"submission.csv has a guess for each of {counted(len(test), 'test picture')}, and "
        "predictions.csv has its confidence."
    )
    tiles = scored_tiles(test.nsmallest(_LEAST_CONFIDENT, "confidence"), evidence)
    return Section("submission", "Predictions", [text, Gallery(tiles, "The least sure guesses")])
