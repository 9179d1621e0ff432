"""Reading a user's own pictures with a finished run."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from digit_keras.api.arguments import AnyPath, comma_separated
from digit_keras.api.run import Run, open_run
from digit_keras.config import Config
from digit_keras.converters import flag
from digit_keras.data.inputs import Inputs, read_inputs
from digit_keras.data.photos import decoding
from digit_keras.data.pictures import Pictures
from digit_keras.data.preparing.orientation import refuse_transposed
from digit_keras.data.readers.given import Source
from digit_keras.errors import DataError, SettingError
from digit_keras.files import printable, tell, write_text
from digit_keras.records.destinations import file_destination
from digit_keras.records.outputs import remember
from digit_keras.records.spreadsheet import csv_text

if TYPE_CHECKING:
    from digit_keras.report.page import Section

_TITLE = "Guesses by"


@dataclass(frozen=True, eq=False, repr=False)
class Guesses:
    """A run's answers for some pictures. In a notebook it displays them."""

    run: Run
    inputs: Inputs
    probabilities: np.ndarray
    """A row for each picture, and a column for each of the run's classes."""
    _sources: Sequence[Path]
    """The inputs and the run folder, which no result may overwrite."""

    @cached_property
    def table(self) -> pd.DataFrame:
        """`id`, `label`, `confidence` and `note`, which says why a label is empty."""
        labels = np.array(self.run.classes)[self.probabilities.argmax(axis=1)]
        unanswered = self.inputs.reasons != ""
        return pd.DataFrame(
            {
                "id": [printable(name) for name in self.inputs.pictures.ids.tolist()],
                "label": np.where(unanswered, "", labels),
                "confidence": np.where(unanswered, np.nan, self.probabilities.max(axis=1)),
                "note": self.inputs.reasons.astype(str),
            }
        )

    @property
    def failures(self) -> list[str]:
        """A message for each file that could not be read."""
        return [printable(failure) for failure in self.inputs.failures]

    def raise_failures(self) -> None:
        if self.failures:
            raise DataError("\n".join(self.failures))

    def csv_text(self) -> str:
        return csv_text(self.table)

    def write_csv(self, path: AnyPath, *, overwrite: bool = False) -> None:
        write_text(destination := _destination(path, self._sources, overwrite), self.csv_text())
        remember(destination)

    def write_report(self, path: AnyPath, *, overwrite: bool = False) -> None:
        """Write a page with each original, what the model saw, and the likeliest answers."""
        from digit_keras.report.page import write_page

        destination = _destination(path, self._sources, overwrite)
        write_page(destination, f"{_TITLE} {self.run.name}", self._sections, subtitle=str(self.run))
        remember(destination)

    @cached_property
    def _sections(self) -> list["Section"]:
        from digit_keras.report.prediction_report import sections

        probabilities = pd.DataFrame(self.probabilities, columns=self.run.classes)
        return sections(self.table, probabilities, self.inputs, self.failures)

    def __repr__(self) -> str:
        return f"<Guesses by {self.run.name} for {len(self.table):,} pictures>"

    def _repr_html_(self) -> str:
        return "".join(section._repr_html_() for section in self._sections)


def predict(
    run: Run,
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
    told = Config(invert=invert, transpose=transpose)
    given = inputs[0] if len(inputs) == 1 else iter(inputs)  # Two inputs are no (pixels, labels).
    named = [item for each in inputs for item in (each if isinstance(each, list) else [each])]
    sources = [*(Path(i).expanduser() for i in named if isinstance(i, str | PathLike)), run.path]
    places = [_destination(path, sources, overwrite) for path in (out, report) if path is not None]
    if len(set(places)) < len(places):
        raise SettingError(f"The table and the page cannot both go to {out}. Name two files.")
    read = read_inputs(given, run.preparation, invert=told.invert, transpose=told.transpose)
    tell(read.notes)
    if told.transpose is None:
        refuse_unless_upright(read.pictures, run)
    guesses = Guesses(run, read, run.of_prepared(read.pictures.pixels), sources)
    if out is not None:
        guesses.write_csv(out, overwrite=overwrite)
    if report is not None:
        guesses.write_report(report, overwrite=overwrite)
    return guesses


def refuse_unless_upright(pictures: Pictures, run: Run) -> None:
    usual, other = ("true", "false") if run.preparation.transpose else ("false", "true")
    advice = f"Set transpose to {other} to stand them upright, or to {usual} if they already are."
    refuse_transposed(pictures, run.folder.arrays("evidence")["sample_pixels"], advice)


def _destination(path: AnyPath, sources: Sequence[Path], overwrite: bool) -> Path:
    # In `--out *.png`, the shell hands the first picture to --out, so it is not an input.
    if decoding.is_photo(os.fspath(path)):
        raise SettingError(f"{path} is the name of a picture. Name a .csv or .html file.")
    return file_destination(path, sources, overwrite=overwrite)


def predict_and_save(
    *,
    run: str | Run | None = None,
    inputs: Source | None = None,
    out: str | Path = "reports/guesses.csv",
    invert: bool | None = None,
    transpose: bool | None = None,
    overwrite: bool = False,
) -> Guesses:
    """What predict.ipynb does: write the guesses to `out`, and their page beside it."""
    if not isinstance(run, Run):
        run = open_run(None if run is None else str(run))
    if inputs is None:
        inputs = run.preparation.undo(run.folder.arrays("evidence")["sample_pixels"])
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
