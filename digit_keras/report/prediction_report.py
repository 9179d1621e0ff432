"""The page for a user's own pictures: each original, what the model saw, and its answers."""

import numpy as np
import pandas as pd
from PIL import ImageOps

from digit_keras.analysis.metrics import counted
from digit_keras.data.inputs import Inputs
from digit_keras.data.photos.framing import BLANK
from digit_keras.report.blocks import Code, Gallery, Lead, Note, Table, Tile
from digit_keras.report.page import Section
from digit_keras.report.run_sections.common import percent, short_id

MAX_PICTURES = 200
_MAX_FAILURES = 50
_TOP_K = 3
_CONFIDENCE_THRESHOLD = 0.9


def sections(
    table: pd.DataFrame, probabilities: pd.DataFrame, inputs: Inputs, failures: list[str]
) -> list[Section]:
    """`table` has each picture's id, label and confidence; `probabilities` a column per class."""
    return [
        _summary(table, list(probabilities.columns), failures),
        _pictures(table, probabilities, inputs),
    ]


def _summary(table: pd.DataFrame, classes: list[str], failures: list[str]) -> Section:
    unsure = (table["confidence"] < _CONFIDENCE_THRESHOLD).sum()
    notes = table["note"][table["note"] != ""].value_counts()
    remarks = [f"{count:,} {'with ' * (note != BLANK)}{note}" for note, count in notes.items()]
    remarks += [f"{unsure:,} with a confidence under {_CONFIDENCE_THRESHOLD:.0%}"] if unsure else []
    lead = f"Read {counted(len(table), 'picture')}" + ": " * bool(remarks) + ", ".join(remarks)
    counts = table["label"].value_counts().reindex(classes).dropna().astype(int)
    guessed = pd.DataFrame({"Guess": counts.index, "Pictures": counts.to_numpy()})
    return Section(
        "summary",
        "Summary",
        [
            Lead(f"{lead}."),
            *(_failures(failures) if failures else []),
            Table(guessed, "Pictures for each guess", bars=["Pictures"], folded=True)
            if len(guessed) > 1
            else None,
        ],
    )


def _failures(failures: list[str]) -> list[Note | Code]:
    title = f"{counted(len(failures), 'file')} could not be read"
    cut = f" These are the first {_MAX_FAILURES}." if len(failures) > _MAX_FAILURES else ""
    return [
        Note(title, f"All the others are answered.{cut}", warning=True),
        Code("\n".join(failures[:_MAX_FAILURES])),
    ]


def _pictures(table: pd.DataFrame, probabilities: pd.DataFrame, inputs: Inputs) -> Section:
    shown, caption = table, "In the order given"
    if len(table) > MAX_PICTURES:
        shown = table.sort_values("confidence", kind="stable").head(MAX_PICTURES)
        caption = f"The {MAX_PICTURES} least sure of {len(table):,}; the CSV has them all"
    tiles = [
        tile
        for row, name in zip(shown.index, shown["id"], strict=True)
        for tile in _pair(inputs, row, name, probabilities.iloc[row])
    ]
    return Section(
        "pictures",
        "Pictures",
        [
            "Each pair is an original, then what the model saw, with its likeliest answers. If "
            "the second does not show the one whole digit, crop the original closer to it.",
            Gallery(tiles, caption, paired=True),
        ],
    )


def _pair(inputs: Inputs, row: int, name: str, probabilities: pd.Series) -> tuple[Tile, Tile]:
    likeliest = probabilities.nlargest(_TOP_K).items()
    answers = (
        [inputs.reasons[row]]
        if inputs.reasons[row]
        else [f"{n}: {percent(p)}" for n, p in likeliest]
    )
    # Without the faintest shades, which are mostly noise, a photo takes far fewer bytes.
    original = np.asarray(ImageOps.posterize(inputs.thumbnail(row), 6))
    return (
        Tile(original, f"The original of {name}", [short_id(name)]),
        Tile(inputs.pictures.pixels[row], f"What the model saw of {name}", answers),
    )
