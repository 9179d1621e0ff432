"""The page for a user's own pictures: each original, what the model saw, and its answers."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from digit_keras.analysis.metrics import counted
from digit_keras.data.inputs import Inputs
from digit_keras.data.photos.framing import BLANK
from digit_keras.numbers.inputs import TOO_LONG, LineInputs
from digit_keras.report.blocks import Block, Code, Gallery, Lead, Note, Table, Tile
from digit_keras.report.page import Section
from digit_keras.report.run_sections.common import percent, picture_tile, short_id

MAX_PICTURES = 200
_MAX_FAILURES = 50
_TOP_K = 3
_CONFIDENCE_THRESHOLD = 0.9


def sections(
    table: pd.DataFrame, probabilities: pd.DataFrame, inputs: Inputs, failures: list[str]
) -> list[Section]:
    """`table` has each picture's id, label and confidence; `probabilities` a column per class."""
    counts = table["label"].value_counts().reindex(probabilities.columns).dropna().astype(int)
    guessed = pd.DataFrame({"Guess": counts.index, "Pictures": counts.to_numpy()})
    mix = Table(guessed, "Pictures for each guess", bars=["Pictures"], folded=True)
    return [
        Section(
            "summary",
            "Summary",
            [*_summary(table, "picture", failures), mix if len(guessed) > 1 else None],
        ),
        _pictures(table, probabilities, inputs),
    ]


def line_sections(table: pd.DataFrame, inputs: LineInputs, failures: list[str]) -> list[Section]:
    text = (
        "Each line as it is in the original, then what the model saw. If that is not the one whole "
        "line, crop the original closer to it."
    )
    galleries = _galleries(table, lambda row: [_line_tile(table, inputs, row)])
    return [
        Section("summary", "Summary", _summary(table, "line", failures)),
        Section("pictures", "Lines", [text, *galleries]),
    ]


def answer_section(table: pd.DataFrame, inputs: Inputs | LineInputs) -> Section:
    """For one picture: each answer in large type, above what the model saw."""
    blocks: list[Block | str] = []
    for row, (label, confidence, note) in enumerate(table[["label", "confidence", "note"]].values):
        seen = picture_tile(inputs.pictures.pixels[row], "What the model saw", [])
        blocks.append(Lead(f"No answer: {note}" if note else label))
        if note != BLANK:
            sureness = "" if note else f"Confidence {percent(confidence)}. "
            blocks.append(Gallery([seen], f"{sureness}What the model saw:"))
    return Section("answer", "Answer", blocks)


def _line_tile(table: pd.DataFrame, inputs: LineInputs, row: int) -> Tile:
    name, label, confidence, note = table.loc[row, ["id", "label", "confidence", "note"]]
    original, seen = inputs.thumbnail(row), Image.fromarray(inputs.pictures.pixels[row])
    both = Image.new("RGB", (max(original.width, seen.width), 2 * seen.height + 1), "white")
    both.paste(ImageOps.posterize(original, 6), ((both.width - original.width) // 2, 0))
    both.paste(seen, ((both.width - seen.width) // 2, seen.height + 1))
    lines = (
        [note]
        if note
        else [label, percent(confidence) + ", unsure" * bool(confidence < _CONFIDENCE_THRESHOLD)]
    )
    return Tile(
        np.asarray(both),
        f"A line of {name}, and what the model saw",
        [*lines, short_id(name)],
        True,
    )


def _summary(table: pd.DataFrame, noun: str, failures: list[str]) -> list[Block]:
    unsure = (table["confidence"] < _CONFIDENCE_THRESHOLD).sum()
    notes = table["note"][table["note"] != ""].value_counts()
    remarks = [
        f"{n:,} {'with ' * (note not in (BLANK, TOO_LONG))}{note}" for note, n in notes.items()
    ]
    remarks += [f"{unsure:,} with a confidence under {_CONFIDENCE_THRESHOLD:.0%}"] if unsure else []
    lead = f"Read {counted(len(table), noun)}" + ": " * bool(remarks) + ", ".join(remarks)
    return [Lead(f"{lead}."), *(_failures(failures) if failures else [])]


def _failures(failures: list[str]) -> list[Note | Code]:
    title = f"{counted(len(failures), 'file')} could not be read"
    cut = f" These are the first {_MAX_FAILURES}." if len(failures) > _MAX_FAILURES else ""
    return [
        Note(title, f"All the others are answered.{cut}", warning=True),
        Code("\n".join(failures[:_MAX_FAILURES])),
    ]


def _galleries(
    table: pd.DataFrame, tiles_of: Callable[[int], Sequence[Tile]], *, paired: bool = False
) -> list[Block | str]:
    """The unsure answers first, then the pictures without one, then the rest."""
    urgency = table["confidence"].fillna(_CONFIDENCE_THRESHOLD)
    shown = table.loc[urgency.sort_values(kind="stable").index[:MAX_PICTURES]]
    confidence, limit = shown["confidence"], f"{_CONFIDENCE_THRESHOLD:.0%}"
    groups = {
        f"Check these: the confidence is under {limit}": shown[confidence < _CONFIDENCE_THRESHOLD],
        "Not answered": shown[confidence.isna()],
        f"At {limit} or more, in the order given": shown[
            confidence >= _CONFIDENCE_THRESHOLD
        ].sort_index(),
    }
    cut = f"These are the {MAX_PICTURES} least sure of {len(table):,}; the CSV has them all."
    galleries = [
        Gallery([tile for row in rows.index for tile in tiles_of(row)], caption, paired=paired)
        for caption, rows in groups.items()
        if len(rows)
    ]
    return [cut * (len(shown) < len(table)), *galleries]


def _pictures(table: pd.DataFrame, probabilities: pd.DataFrame, inputs: Inputs) -> Section:
    text = (
        "Each pair is an original, or its part around small writing, then what the model saw, with "
        "its likeliest answers. If the second does not show the one whole digit, crop the original "
        "closer to it."
    )
    galleries = _galleries(
        table,
        lambda row: _pair(inputs, row, table["id"][row], probabilities.iloc[row]),
        paired=True,
    )
    return Section("pictures", "Pictures", [text, *galleries])


def _pair(inputs: Inputs, row: int, name: str, probabilities: pd.Series) -> tuple[Tile, Tile]:
    likeliest = probabilities.nlargest(_TOP_K).items()
    answers = (
        [inputs.reasons[row]]
        if inputs.reasons[row]
        else [f"{n}: {percent(p)}" for n, p in likeliest]
    )
    is_unsure = not inputs.reasons[row] and probabilities.max() < _CONFIDENCE_THRESHOLD
    # Without the faintest shades, which are mostly noise, a photo takes far fewer bytes.
    original = np.asarray(ImageOps.posterize(inputs.thumbnail(row), 6))
    return (
        Tile(original, f"The original of {name}", ["unsure"] * bool(is_unsure) + [short_id(name)]),
        Tile(inputs.pictures.pixels[row], f"What the model saw of {name}", answers),
    )
