"""Reading a user's own pictures with a finished run."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from digit_keras.api.arguments import AnyPath, comma_separated
from digit_keras.api.run import Run, open_run
from digit_keras.data.inputs import Input, Inputs, each_input, read_inputs
from digit_keras.data.photos import decoding
from digit_keras.errors import DataError, SettingError
from digit_keras.files import printable, write_text
from digit_keras.records.destinations import file_destination
from digit_keras.records.spreadsheet import csv_text

if TYPE_CHECKING:
    from digit_keras.report.page import Section

_TITLE = "Guesses by"
# An earlier result, which may be replaced, is known by how it starts.
_CSV_MARK, _PAGE_MARK = "id,label,confidence\n", f"<title>{_TITLE} "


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
        """`id`, `label` and `confidence`, in the order given. A blank picture's label is empty."""
        labels = np.array(self.run.classes)[self.probabilities.argmax(axis=1)]
        return pd.DataFrame(
            {
                "id": [printable(name) for name in self.inputs.pictures.ids.tolist()],
                "label": np.where(self.inputs.blank, "", labels),
                "confidence": np.where(self.inputs.blank, np.nan, self.probabilities.max(axis=1)),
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

    def write_csv(self, path: AnyPath) -> None:
        write_text(_destination(path, self._sources, _CSV_MARK), self.csv_text())

    def write_report(self, path: AnyPath) -> None:
        """Write a page with each original, what the model saw, and the likeliest answers."""
        from digit_keras.report.page import write_page

        destination = _destination(path, self._sources, _PAGE_MARK)
        write_page(destination, f"{_TITLE} {self.run.name}", self._sections, subtitle=str(self.run))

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
    *inputs: Input | Iterable[Input],
    out: AnyPath | None = None,
    report: AnyPath | None = None,
) -> Guesses:
    """Answer every picture that can be read, and write the table to `out` and a page to `report`.

    Keras starts only once there is a picture, and both places are known to be free.
    """
    items = [item for given in inputs for item in each_input(given)]
    paths = [Path(item).expanduser() for item in items if isinstance(item, str | PathLike)]
    sources = [*paths, run.path]
    places = [
        _destination(path, sources, mark)
        for path, mark in [(out, _CSV_MARK), (report, _PAGE_MARK)]
        if path is not None
    ]
    if len(set(places)) < len(places):
        raise SettingError(f"The table and the page cannot both go to {out}. Name two files.")
    read = read_inputs(items)
    guesses = Guesses(run, read, run.probabilities(read.pictures.pixels), sources)
    if out is not None:
        guesses.write_csv(out)
    if report is not None:
        guesses.write_report(report)
    return guesses


def _destination(path: AnyPath, sources: Sequence[Path], mark: str) -> Path:
    # In `--out *.png`, the shell hands the first picture to --out, so it is not an input.
    if Path(path).suffix.lower() in decoding.SUFFIXES:
        raise SettingError(f"{path} is the name of a picture. Name a .csv or .html file.")
    return file_destination(path, sources, mark=mark)


def predict_and_save(
    *,
    run: str | Run | None = None,
    inputs: Input | Iterable[Input] | None = None,
    out: str | Path = "reports/guesses.csv",
) -> Guesses:
    """What predict.ipynb does: write the guesses to `out`, and their page beside it."""
    if not isinstance(run, Run):
        run = open_run(None if run is None else str(run))
    if inputs is None:
        inputs = run.folder.arrays("evidence")["sample_pixels"]
    elif isinstance(inputs, str | int):  # papermill gives a number, or several paths as one text
        text = str(inputs)
        whole = "," not in text or os.path.lexists(Path(text).expanduser())
        inputs = [text] if whole else comma_separated(text)
    return predict(run, inputs, out=str(out), report=str(out).removesuffix(".csv") + ".html")
