"""A finished run, as Python sees it."""

import time
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from digit_keras.analysis.metrics import headline
from digit_keras.environment import load_keras
from digit_keras.errors import RunError, unknown
from digit_keras.records.run_folder import Record, RunFolder

if TYPE_CHECKING:
    import keras

    from digit_keras.report.page import Section


class Run:
    """A run folder's model and results. In a notebook it displays its summary."""

    def __init__(self, path: str | Path) -> None:
        self.folder = RunFolder(path).finished()
        self.path = self.folder.path
        self.name = self.folder.name

    @property
    def record(self) -> Record:
        """The content of run.json."""
        return self.folder.record

    @property
    def config(self) -> Record:
        return self.record["config"]

    @property
    def scores(self) -> Record:
        """For "validation" and "test": accuracy, errors, interval and more, or None."""
        return self.record["scores"]

    @property
    def history(self) -> pd.DataFrame:
        return self.folder.history

    @property
    def predictions(self) -> pd.DataFrame:
        return self.folder.predictions

    @cached_property
    def model(self) -> "keras.Model":
        """From float pixels 0 to 255, shape (n, 28, 28, 1), to probabilities."""
        load_keras()
        from digit_keras.engine.inference import load_model

        return load_model(self.folder.model_path)

    @cached_property
    def sections(self) -> dict[str, "Section"]:
        """The report's sections by key. Each displays itself in a notebook."""
        from digit_keras.report.run_report import sections

        return {section.key: section for section in sections(self.folder)}

    def show(self, *keys: str) -> None:
        """Display these sections of the report in a notebook; by default, all."""
        from IPython.display import display

        for key in keys or self.sections:
            if key not in self.sections:
                raise unknown("section", key, self.sections)
            display(self.sections[key])

    def write_report(self) -> Path:
        """Draw report.html from the run folder."""
        started = time.perf_counter()
        from digit_keras.report.run_report import write_run_report

        try:
            self.sections = {section.key: section for section in write_run_report(self.folder)}
        except Exception as error:
            raise RunError(
                f"The report could not be drawn ({error!r}). The model and the submission are "
                f"safe in {self.path}; `digit-keras report` on that folder draws it again."
            ) from error
        record = self.record
        if "report" not in record["seconds"]:
            record["seconds"]["report"] = time.perf_counter() - started
            self.folder.write_record(record)
        return self.folder.report_path

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def __str__(self) -> str:
        record = self.record
        scores: dict[str, Any] = record["scores"]
        split = "test" if scores["test"] else "validation"
        result = (
            headline(scores[split], split) if scores[split] else "No labelled pictures to score"
        )
        return f"{result}, trained in {record['seconds']['train']:.1f} s."

    def _repr_html_(self) -> str:
        return self.sections["summary"]._repr_html_()


def open_run(path: str | PathLike[str]) -> Run:
    """The finished run in this folder."""
    return Run(Path(path).expanduser())
