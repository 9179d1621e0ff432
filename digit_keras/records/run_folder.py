"""The files of one run, as docs/run-folder.md lays them out."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from digit_keras.errors import RunError
from digit_keras.files import whole_file, write_text
from digit_keras.records.spreadsheet import as_written, write_csv

FORMAT = 1

Record = dict[str, Any]


class RunFolder:
    """Reads and writes a run's files. Each appears whole or not at all."""

    def __init__(self, path: str | Path) -> None:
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
    def record(self) -> Record:
        """The content of run.json."""
        try:
            record: Record = json.loads(self.record_path.read_bytes())
            version = int(record["format"])
        except (FileNotFoundError, NotADirectoryError):
            raise RunError(
                f"{self.path} is not a run folder: it has no run.json. "
                "Name the folder of a run, such as reports/first."
            ) from None
        except (ValueError, KeyError, TypeError) as error:
            raise RunError(f"{self.record_path} is damaged ({error}). Train again.") from None
        if version > FORMAT:
            raise RunError(
                f"{self.path} has format {version}, from a newer digit_keras; this one reads up to "
                f"format {FORMAT}. Upgrade digit_keras to open it."
            )
        return record

    @property
    def is_done(self) -> bool:
        return self.record_path.exists() and self.record["status"] == "done"

    def finished(self) -> Self:
        """This folder, or an error if it does not hold a finished run."""
        if (status := self.record["status"]) != "done":
            raise RunError(
                f"The run in {self.path} is not finished: its status is {status!r}. "
                f"Train again with the same settings and run_name={self.name!r} to finish it."
            )
        return self

    @property
    def history(self) -> pd.DataFrame:
        """Loss and accuracy against epochs and seconds, for each member."""
        return pd.read_csv(self.path / "history.csv")

    @property
    def predictions(self) -> pd.DataFrame:
        """Id, split, label ("" if unknown), guess, and `p_<class>` for each scored picture."""
        text = dict.fromkeys(["id", "split", "label", "guess"], str)
        table = pd.read_csv(self.path / "predictions.csv", dtype=text, keep_default_na=False)
        return as_written(table)

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        """The arrays of `<name>.npz`."""
        with np.load(self.path / f"{name}.npz") as arrays:
            return dict(arrays)

    def write_record(self, record: Record) -> None:
        write_text(self.record_path, json.dumps({"format": FORMAT, **record}, indent=2) + "\n")

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        write_csv(self.path / f"{name}.csv", table)

    def write_arrays(self, name: str, arrays: Mapping[str, Any]) -> None:
        with whole_file(self.path / f"{name}.npz") as draft:
            np.savez(draft, **arrays)


def find_run(name: str | Path, reports_dir: str | Path) -> Path | None:
    """The run folder that `name` means, as a path or inside `reports_dir`, if there is one."""
    path = Path(name).expanduser()
    candidates = (Path(reports_dir, path), path)
    places = {p.resolve(): p for p in candidates if RunFolder(p).record_path.exists()}
    if len(places) > 1:
        raise RunError(f"'{path}' may be {' or '.join(map(str, places))}. Give its whole path.")
    return next(iter(places.values()), None)
