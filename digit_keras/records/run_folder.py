"""The files of one run, as docs/run-folder.md lays them out."""

import json
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from digit_keras.data.photos.masks import border
from digit_keras.data.preparing.preparation import Preparation
from digit_keras.errors import RunError
from digit_keras.files import whole_file, write_text
from digit_keras.records.schema import FORMAT, Manifest, RunRecord, migrated
from digit_keras.records.spreadsheet import as_written, write_csv

HISTORY_COLUMNS = [
    *("member", "step", "epoch", "seconds"),
    *("loss", "accuracy", "val_loss", "val_accuracy"),
]


class RunFolder:
    """Reads and writes a run's files. Each appears whole or not at all."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        self.record_path = self.path / "run.json"
        self.model_path = self.path / "model.keras"
        self.report_path = self.path / "report.html"
        self.submission_path = self.path / "submission.csv"
        self.checkpoints_path = self.path / "checkpoints"

    @property
    def name(self) -> str:
        return self.path.resolve().name

    @property
    def manifest(self) -> Manifest:
        """The content of run.json, whether or not the run is finished."""
        try:
            record = json.loads(self.record_path.read_bytes())
            if (version := int(record["format"])) > FORMAT:
                raise RunError(
                    f"{self.path} has format {version}, from a newer digit_keras; this one reads "
                    f"up to format {FORMAT}. Upgrade digit_keras to open it."
                )
            kind = RunRecord if migrated(record)["status"] == "done" else Manifest
            if lacks := kind.__required_keys__ - record.keys():
                raise KeyError(min(lacks))
        except (FileNotFoundError, NotADirectoryError):
            raise RunError(
                f"{self.path} is not a run folder: it has no run.json. "
                "Name the folder of a run, such as reports/first."
            ) from None
        except (ValueError, KeyError, TypeError) as error:
            raise RunError(
                f"{self.record_path} is damaged, or is not a run's record ({error!r}). "
                "Train again, under another run_name."
            ) from None
        return record

    @property
    def record(self) -> RunRecord:
        """The content of a finished run's run.json."""
        manifest = self.manifest
        if manifest["status"] != "done":
            raise RunError(
                f"The run in {self.path} is not finished: its status is {manifest['status']!r}. "
                f"Train again with the same settings and run_name={self.name!r} to finish it."
            )
        return cast(RunRecord, manifest)

    @property
    def is_done(self) -> bool:
        return self.record_path.exists() and self.manifest["status"] == "done"

    def finished(self) -> Self:
        """This folder, or an error if it does not hold a finished run."""
        _ = self.record
        return self

    @property
    def preparation(self) -> Preparation:
        """How the run takes pictures."""
        record = self.record
        preparation = Preparation.from_record(record["preparation"])
        if record["format"] >= 3:
            return preparation
        papers = np.median(border(self.arrays("evidence")["sample_pixels"]), axis=1)
        return replace(preparation, paper=int(papers.max()))

    @property
    def history(self) -> pd.DataFrame:
        """Loss and accuracy against epochs and seconds, for each member."""
        return pd.read_csv(self.path / "history.csv")

    @property
    def predictions(self) -> pd.DataFrame:
        """Id, split, label ("" if unknown), guess, and the probabilities, for each picture."""
        text = dict.fromkeys(["id", "split", "label", "guess"], str)
        table = pd.read_csv(
            self.path / "predictions.csv",
            dtype=text,
            keep_default_na=False,
            na_values={"label_probability": ""},
        )
        return as_written(table)

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        """The arrays of `<name>.npz`."""
        with np.load(self.path / f"{name}.npz") as arrays:
            return dict(arrays)

    def write_record(self, record: Manifest) -> None:
        write_text(self.record_path, json.dumps({"format": FORMAT, **record}, indent=2) + "\n")

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        write_csv(self.path / f"{name}.csv", table)

    def write_arrays(self, name: str, arrays: Mapping[str, Any]) -> None:
        with whole_file(self.path / f"{name}.npz") as draft:
            np.savez(draft, **arrays)


def find_run(name: str | PathLike[str], reports_dir: str | PathLike[str]) -> Path | None:
    """The run folder that `name` means, as a path or inside `reports_dir`, if there is one."""
    path = Path(name).expanduser()
    candidates = (Path(reports_dir, path), path)
    places = {p.resolve(): p for p in candidates if RunFolder(p).record_path.exists()}
    if len(places) > 1:
        raise RunError(f"'{path}' may be {' or '.join(map(str, places))}. Give its whole path.")
    return next(iter(places.values()), None)
