"""A finished run, as Python sees it."""

import time
import warnings
from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from digit_keras.analysis.metrics import headline
from digit_keras.config import Config
from digit_keras.environment import load_keras
from digit_keras.errors import RunError
from digit_keras.records.model_file import check_model_file
from digit_keras.records.run_folder import Record, RunFolder, find_run

if TYPE_CHECKING:
    import keras

    from digit_keras.data.inputs import Input
    from digit_keras.engine.export import Export
    from digit_keras.engine.inference import Predict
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
    def classes(self) -> list[str]:
        """The class names, in the order of the model's outputs."""
        return self.record["data"]["classes"]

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
        check_model_file(self.folder.model_path)  # refuses before the wait for Keras
        load_keras()
        from digit_keras.engine.inference import load_model

        return load_model(self.folder.model_path)

    @cached_property
    def probabilities(self) -> "Predict":
        """The model as a function of an array (n, 28, 28), traced once for all calls."""
        model = self.model
        from digit_keras.engine.inference import predictor

        return predictor(model)

    def predict(self, *inputs: "Input | Iterable[Input]") -> pd.DataFrame:
        """`id`, `label` and `confidence` for the pictures in files, folders, arrays or tables.

        A blank picture's label is empty. A file that cannot be read is named in a warning.
        """
        from digit_keras.api.predicting import predict

        guesses = predict(self, *inputs)
        if guesses.failures:
            warnings.warn("\n".join(guesses.failures), stacklevel=2)
        return guesses.table

    def export(self, format: str, out: str | PathLike[str], *, int8: bool = False) -> "Export":
        """Write the model as onnx, litert or savedmodel, if it answers there as Keras does."""
        from digit_keras.api.exporting import export

        return export(self, format, out, int8=int8)

    @cached_property
    def sections(self) -> dict[str, "Section"]:
        """The report's sections by key. Each displays itself in a notebook."""
        from digit_keras.report.run_report import sections

        return {section.key: section for section in sections(self.folder)}

    def show(self, *keys: str) -> None:
        """Display these sections of the report in a notebook; by default, all."""
        from digit_keras.api.showing import show

        show(self.sections, keys)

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
        before = (record["scores_before"] or {}).get(split)
        earlier = f" Before fine-tuning: {before['accuracy']:.2%}." if before else ""
        return f"{result}, trained in {record['seconds']['train']:.1f} s.{earlier}"

    def _repr_html_(self) -> str:
        return self.sections["summary"]._repr_html_()


def open_run(path: str | PathLike[str] | None = None) -> Run:
    """The finished run in this folder, or of this name in `reports`; by default, the newest."""
    reports = Path(Config.reports_dir)
    if path is None:
        return Run(_newest(reports))
    return Run(find_run(Path(path), reports) or Path(path).expanduser())


def _newest(reports: Path) -> Path:
    models = sorted(reports.glob("*/model.keras"), key=lambda model: -model.stat().st_mtime)
    for model in models:
        if RunFolder(model.parent).is_done:
            return model.parent
    raise RunError(
        f"{reports.resolve()} has no finished run. Train one, or name the folder of a run."
    )
