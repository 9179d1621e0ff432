"""Reading a user's own pictures with a finished run."""

import os
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from PIL import Image

from digit_keras.api.arguments import AnyPath, comma_separated
from digit_keras.api.reader import Reader
from digit_keras.api.run import Run, open_reader
from digit_keras.config import Config
from digit_keras.converters import flag
from digit_keras.data.inputs import Inputs, read_inputs
from digit_keras.data.photos import decoding
from digit_keras.data.photos.framing import BLANK
from digit_keras.data.pictures import Pictures
from digit_keras.data.preparing.orientation import refuse_transposed
from digit_keras.data.readers.given import Source
from digit_keras.errors import DataError, SettingError
from digit_keras.files import write_text
from digit_keras.messages import print_notes, printable
from digit_keras.numbers.decoding import Decoder, Reading
from digit_keras.numbers.inputs import LineInputs, read_lines
from digit_keras.numbers.lines import trimmed
from digit_keras.records.destinations import file_destination
from digit_keras.records.outputs import remember
from digit_keras.records.spreadsheet import csv_text
from digit_keras.status import status

if TYPE_CHECKING:
    from digit_keras.report.page import Section

_TITLE = "Guesses by"
_NO_NUMBER = "no number"
_BOX = ["left", "top", "right", "bottom"]


@dataclass(frozen=True, eq=False, repr=False)
class Guesses:
    """A reader's answers for some pictures. In a notebook it displays them."""

    run: Reader
    inputs: Inputs | LineInputs
    table: pd.DataFrame
    """`id`, `label`, `confidence`, `note`, which says why a label is empty, and any box."""
    probabilities: np.ndarray | None
    """A row for each picture, and a column for each class. Numbers have none."""
    _sources: Sequence[Path]
    """The inputs and the reader, which no result may overwrite."""

    @property
    def failures(self) -> list[str]:
        """A message for each file that could not be read."""
        return [printable(failure) for failure in self.inputs.failures]

    def raise_failures(self) -> None:
        """Raise an error that names each file that could not be read, if there is any."""
        if self.failures:
            raise DataError("\n".join(self.failures))

    def csv_text(self) -> str:
        return csv_text(self.table)

    def write_csv(self, path: AnyPath, *, overwrite: bool = False) -> None:
        """Write the table, in such a way that a spreadsheet takes its text as text."""
        write_text(destination := _destination(path, self._sources, overwrite), self.csv_text())
        remember(destination)

    def write_report(self, path: AnyPath, *, overwrite: bool = False) -> None:
        """Write a page with each original, what the model saw, and the likeliest answers."""
        from digit_keras.api.showing import publish

        destination = _destination(path, self._sources, overwrite)
        title, reports = f"{_TITLE} {self.run.name}", self.run.path.resolve().parent
        source = printable(self.inputs.pictures.source)
        publish(destination, title, self._sections, source, reports, self.run.links)

    @cached_property
    def _sections(self) -> list["Section"]:
        from digit_keras.report.prediction_report import line_sections, sections

        if isinstance(self.inputs, LineInputs):
            return line_sections(self.table, self.inputs, self.failures)
        probabilities = pd.DataFrame(self.probabilities, columns=self.run.classes)
        return sections(self.table, probabilities, self.inputs, self.failures)

    def __repr__(self) -> str:
        return f"<Guesses by {self.run.name} in {len(self.table):,} rows>"

    def _repr_html_(self) -> str:
        return "".join(section._repr_html_() for section in self._sections)


@status("Reading the pictures")
def predict(
    run: Reader,
    *inputs: Source,
    out: AnyPath | None = None,
    report: AnyPath | None = None,
    invert: bool | None = None,
    transpose: bool | None = None,
    overwrite: bool = False,
) -> Guesses:
    """Answer every picture that can be read, and write the table to `out` and a page to `report`.

    Keras starts only once there is a picture, and both places are known to be free.
    """
    overrides = Config(invert=invert, transpose=transpose)
    given = inputs[0] if len(inputs) == 1 else iter(inputs)  # Two inputs are no (pixels, labels).
    named = [item for each in inputs for item in (each if isinstance(each, list) else [each])]
    sources = [*(Path(i).expanduser() for i in named if isinstance(i, str | PathLike)), run.path]
    places = [_destination(path, sources, overwrite) for path in (out, report) if path is not None]
    if out is not None and Path(out).suffix.lower() in (".html", ".htm"):
        raise SettingError(f"out is for the table, so it cannot be {out}. Give that as report.")
    if len(set(places)) < len(places):
        raise SettingError(f"The table and the page cannot both go to {out}. Name two files.")
    if run.decoder:
        guesses = Guesses(run, *_of_lines(run, run.decoder, given, overrides), sources)
    else:
        guesses = Guesses(run, *_of_pictures(run, given, overrides), sources)
    if out is not None:
        guesses.write_csv(out, overwrite=overwrite)
    if report is not None:
        guesses.write_report(report, overwrite=overwrite)
    return guesses


def _of_pictures(
    run: Reader, given: Source, overrides: Config
) -> tuple[Inputs, pd.DataFrame, np.ndarray]:
    read = read_inputs(
        given, run.preparation, invert=overrides.invert, transpose=overrides.transpose
    )
    print_notes(read.notes)
    if overrides.transpose is None:
        refuse_unless_upright(read.pictures, run)
    probabilities = run.of_prepared(read.pictures.pixels)
    labels = np.array(run.classes)[probabilities.argmax(axis=1)]
    return (
        read,
        _table(read.pictures, labels, probabilities.max(axis=1), read.reasons),
        probabilities,
    )


def _of_lines(
    run: Reader, decoder: Decoder, given: Source, overrides: Config
) -> tuple[LineInputs, pd.DataFrame, None]:
    batches: list[Future[list[Reading]]] = []
    with ThreadPoolExecutor(1) as beside:  # Finding keeps one core busy, and the network another.
        read = read_lines(
            given,
            run.preparation,
            invert=overrides.invert,
            transpose=overrides.transpose,
            on_lines=lambda x: batches.append(beside.submit(decoder.read, run.of_prepared, x)),
        )
    print_notes(read.notes)
    texts, probabilities, _ = zip(
        *(each for done in batches for each in done.result()), strict=True
    )
    notes = np.where((read.reasons == "") & (np.array(texts) == ""), _NO_NUMBER, read.reasons)
    table = _table(read.pictures, np.array(texts), decoder.confidence(probabilities), notes)
    boxes = pd.DataFrame(read.boxes, columns=[*_BOX, "first ink"]).astype("Int64")
    boxes["left"] = boxes["left"].where(table["label"].str[:1].str.isdigit(), boxes["first ink"])
    table[_BOX] = boxes[_BOX].mask(table["note"] == BLANK)
    # Ink that holds no number gets a row only if its picture would otherwise have none.
    is_junk = pd.Series(np.isin(notes, [_NO_NUMBER, BLANK]))
    is_only = is_junk.groupby(read.places).transform("all") & ~pd.Series(read.places).duplicated()
    rows = np.flatnonzero(~is_junk | is_only)
    return read.take(rows), table.iloc[rows].reset_index(drop=True), None


def _table(
    pictures: Pictures, labels: np.ndarray, confidence: np.ndarray, notes: np.ndarray
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "id": [printable(name) for name in pictures.ids.tolist()],
            "label": np.where(notes != "", "", labels),
            "confidence": np.where(notes != "", np.nan, confidence),
            "note": notes.astype(str),
        }
    )


def refuse_unless_upright(pictures: Pictures, run: Reader) -> None:
    usual, other = ("true", "false") if run.preparation.transpose else ("false", "true")
    advice = f"Set transpose to {other} to stand them upright, or to {usual} if they already are."
    refuse_transposed(pictures, run.orientation_sample, advice)


def _destination(path: AnyPath, sources: Sequence[Path], overwrite: bool) -> Path:
    # In `--out *.png`, the shell hands the first picture to --out, so it is not an input.
    if decoding.is_photo(os.fspath(path)):
        raise SettingError(f"{path} is the name of a picture. Name a .csv or .html file.")
    return file_destination(path, sources, overwrite=overwrite)


def _samples_of(run: Reader) -> Source:
    if not isinstance(run, Run):
        raise SettingError(f"{run.path} holds no pictures of its own. Name some as inputs.")
    samples = run.folder.arrays("evidence")["sample_pixels"]
    if run.decoder:
        return [Image.fromarray(255 - trimmed(line)) for line in samples]
    return run.preparation.undo(samples)


def predict_and_save(
    *,
    run: str | Reader | None = None,
    inputs: Source | None = None,
    out: str | Path = "reports/guesses.csv",
    invert: bool | None = None,
    transpose: bool | None = None,
    overwrite: bool = False,
) -> Guesses:
    """What predict.ipynb does: write the guesses to `out`, and their page beside it."""
    if not isinstance(run, Reader):
        run = open_reader(None if run is None else str(run))
    if inputs is None:
        inputs = _samples_of(run)
    elif isinstance(inputs, str | int):  # papermill gives a number, or several paths as one text
        text = str(inputs)
        whole = "," not in text or os.path.lexists(Path(text).expanduser())
        inputs = [text] if whole else comma_separated(text)
    return predict(
        run,
        inputs,
        out=str(out),
        report=str(out).removesuffix(".csv") + ".html",
        invert=invert,
        transpose=transpose,
        overwrite=flag("overwrite", overwrite),
    )
