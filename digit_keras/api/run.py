"""A finished run, as Python sees it."""

import time
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from digit_keras.analysis.metrics import headline
from digit_keras.analysis.results import Results
from digit_keras.api.exported import open_export
from digit_keras.api.reader import Reader
from digit_keras.config import Config
from digit_keras.data.preparing.orientation import orientation_sample
from digit_keras.data.preparing.preparation import Preparation
from digit_keras.environment import load_keras
from digit_keras.errors import RunError
from digit_keras.messages import printable
from digit_keras.numbers.decoding import Decoder
from digit_keras.records.model_file import check_model_file
from digit_keras.records.run_folder import RunFolder, find_run
from digit_keras.records.schema import FORMAT, RunRecord, Scores
from digit_keras.status import status

if TYPE_CHECKING:
    import keras

    from digit_keras.api.evaluating import Evaluation
    from digit_keras.data.pictures import Pictures
    from digit_keras.data.readers.given import Source
    from digit_keras.engine.export import Export
    from digit_keras.engine.inference import Predict
    from digit_keras.report.page import Section


class Run(Reader):
    """A run folder's model and results. In a notebook it displays its summary."""

    def __init__(self, path: str | Path) -> None:
        self.folder = RunFolder(path).finished()
        self.path = self.folder.path
        self.name = self.folder.name

    @property
    def record(self) -> RunRecord:
        """The content of run.json."""
        return self.folder.record

    @property
    def config(self) -> dict[str, Any]:
        """Every setting, as it was resolved."""
        return self.record["config"]

    @property
    def classes(self) -> list[str]:
        return self.record["data"]["classes"]

    @property
    def scores(self) -> Scores:
        """For "validation" and "test": accuracy, errors, interval and more, or None."""
        return self.record["scores"]

    @property
    def history(self) -> pd.DataFrame:
        """Each member's loss and accuracy as it trained, as in history.csv."""
        return self.folder.history

    @property
    def predictions(self) -> pd.DataFrame:
        """Each validation and test picture's `id`, `split`, `label`, `guess` and probabilities."""
        return self.with_typed_labels(self.folder.predictions)

    @property
    def links(self) -> dict[str, Path]:
        return {f"The report of {printable(self.name)}": self.folder.report_path}

    @cached_property
    def preparation(self) -> Preparation:
        return self.folder.preparation

    @cached_property
    def model(self) -> "keras.Model":
        """From float pixels like the training data's, (n, height, width, 1), to probabilities."""
        self._start_keras()
        from digit_keras.engine.inference import open_model

        model = open_model(self.folder)
        model.summary = partial(model.summary, expand_nested=True)  # the layers lie within it
        return model

    @cached_property
    def network(self) -> "keras.Model":
        """The trained network itself, with its layers; of an ensemble, the first member.

        It takes and gives what it did in training. Changing it changes nothing in the run.
        """
        self._start_keras()
        from digit_keras.engine.inference import members_of

        return members_of(self.folder)[0].network

    def _start_keras(self) -> None:
        check_model_file(self.folder.model_path, self.record["own_code"])  # before Keras's wait
        load_keras()

    @property
    def mistakes(self) -> pd.DataFrame:
        """The misread test pictures, or if those have no labels the validation pictures.

        Up to 10,000 rows, most confident first: `id`, `split`, `label`, `guess`, `confidence` and
        `pixels`. `dk.plots.picture_grid(run.mistakes)` draws them.
        """
        results = Results(self.record, self.history, self.folder.predictions)
        return self.with_typed_labels(results.mistakes(self.folder.arrays("evidence")))

    @status("Scoring")
    def evaluate(
        self,
        data: "Source | Pictures",
        out: str | PathLike[str] | None = None,
        *,
        labels: Any = None,
        invert: bool | None = None,
        transpose: bool | None = None,
    ) -> "Evaluation":
        """Score the run on labelled pictures, in any form that `test_data` takes.

        Pictures that the run trained on are left out. `out` names an HTML page to write.
        `labels`, `invert` and `transpose` speak of these pictures, as in `dk.train`.
        """
        from digit_keras.api.evaluating import evaluate

        return evaluate(self, data, out, labels=labels, invert=invert, transpose=transpose)

    @cached_property
    def probabilities(self) -> "Predict":
        """The model as a function of an array (n, height, width), traced once for all calls."""
        model = self.model
        from digit_keras.engine.inference import predictor

        return predictor(model)

    @cached_property
    def of_prepared(self) -> "Predict":
        model = self.model
        from digit_keras.engine.inference import predictor
        from digit_keras.network.assembly import without_preparation

        return predictor(without_preparation(model))

    @cached_property
    def decoder(self) -> Decoder | None:
        return Decoder.of(record) if (record := self.record)["numbers"] else None

    @property
    def orientation_sample(self) -> np.ndarray:
        samples = self.folder.arrays("evidence")["sample_pixels"]
        return np.zeros(0, int) if self.decoder else orientation_sample(samples)

    @status("Exporting")
    def export(
        self, format: str, out: str | PathLike[str], *, int8: bool = False, overwrite: bool = False
    ) -> "Export":
        """Write the model as onnx, litert or savedmodel, if it answers there as Keras does."""
        from digit_keras.api.exporting import export

        return export(self, format, out, int8=int8, overwrite=overwrite)

    @cached_property
    def sections(self) -> dict[str, "Section"]:
        """The report's sections by key. Each displays itself in a notebook."""
        from digit_keras.report.run_report import sections

        return {section.key: section for section in sections(self.folder)}

    def show(self, *keys: str) -> None:
        """Display these sections of the report in a notebook; by default, all."""
        from digit_keras.api.showing import show
        from digit_keras.report.run_report import ONLY_FOR_PICTURES

        wanted = [key for key in keys if key in self.sections or key not in ONLY_FOR_PICTURES]
        if wanted or not keys:
            show(self.sections, wanted)

    def write_report(self) -> Path:
        """Draw report.html from the run folder."""
        started = time.perf_counter()
        try:
            with status("Drawing the report"):
                from digit_keras.report.run_report import write_run_report

                self.sections = {section.key: section for section in write_run_report(self.folder)}
        except Exception as error:
            raise RunError(
                f"The report could not be drawn ({error!r}). The model and the submission are "
                f"safe in {self.path}; `digit-keras report` on that folder draws it again."
            ) from error
        record = self.record
        if "report" not in record["seconds"] and record["format"] == FORMAT:
            record["seconds"]["report"] = time.perf_counter() - started
            self.folder.write_record(record)
        return self.folder.report_path

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def __str__(self) -> str:
        record = self.record
        split = "test" if record["scores"]["test"] else "validation"
        score = record["scores"][split]
        result = headline(score, split, record) if score else "No labelled pictures to score"
        before = (record["scores_before"] or {}).get(split)
        earlier = f" Before fine-tuning: {before['accuracy']:.2%}." if before else ""
        seconds = record["seconds"]["train"]
        return f"{result}{f', trained in {seconds:.1f} s' if seconds else ''}.{earlier}"

    def _repr_html_(self) -> str:
        return self.sections["summary"]._repr_html_()


def open_run(path: str | PathLike[str] | None = None) -> Run:
    """The finished run in this folder, or of this name in `reports`; by default, the newest."""
    reports = Path(Config.reports_dir)
    if path is None:
        return Run(_newest(reports))
    if Path(path).expanduser().is_file():
        raise RunError(
            f"{path} is a file. Name a run's folder; an exported model opens with dk.open_export."
        )
    return Run(find_run(Path(path), reports) or Path(path).expanduser())


def open_reader(path: str | PathLike[str] | None) -> Reader:
    """A run, or else a file that was exported from one."""
    return open_export(path) if path and Path(path).expanduser().is_file() else open_run(path)


def _newest(reports: Path) -> Path:
    models = sorted(reports.glob("*/model.keras"), key=lambda model: -model.stat().st_mtime)
    for model in models:
        if RunFolder(model.parent).is_done:
            return model.parent
    raise RunError(
        f"{reports.resolve()} has no finished run. Train one, or name the folder of a run."
    )
