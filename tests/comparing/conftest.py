"""Runs whose differences are known exactly, and a way to run a notebook."""

import shutil

import numpy as np
import papermill
import pytest

from digit_keras.analysis import metrics
from digit_keras.notebook_files import notebooks_folder
from digit_keras.records.run_folder import RunFolder


@pytest.fixture
def variant(shared_run, tmp_path):
    """Makes tmp_path/reports/<name>: the shared run, but misreading just the pictures given."""

    def make(name, test=(), validation=(), *, unlabelled=None, fingerprints=(), **config):
        folder = RunFolder(shutil.copytree(shared_run.path, tmp_path / "reports" / name))
        record, table = folder.record, folder.predictions
        for split, misread in {"test": test, "validation": validation}.items():
            rows = table.index[table["split"] == split]
            labels = table["label"][rows].astype(int).to_numpy()
            guesses = (labels + np.isin(np.arange(len(rows)), misread)) % 10
            table.loc[rows, "guess"] = guesses.astype(str)
            known = ~np.isin(np.arange(len(rows)), (unlabelled or {}).get(split, ()))
            table.loc[rows[~known], "label"] = ""
            record["scores"][split] = (
                metrics.score(labels[known], np.eye(10)[guesses[known]]) if known.any() else None
            )
        record["data"]["fingerprints"].update(fingerprints)
        record["config"].update(config)
        folder.write_table("predictions", table)
        folder.write_record(record)
        wrong = table.index[table["label"] != table["guess"]].to_numpy()
        pixels = np.broadcast_to(wrong.astype("uint8")[:, None, None], (len(wrong), 28, 28))
        folder.write_arrays("evidence", {"hard_rows": wrong, "hard_pixels": pixels})
        return folder.path

    return make


@pytest.fixture
def run_notebook(tmp_path):
    """Runs one of our notebooks in tmp_path, and returns all that it displayed."""

    def run(name, **parameters):
        done = papermill.execute_notebook(
            notebooks_folder() / f"{name}.ipynb", None, parameters, cwd=tmp_path, progress_bar=False
        )
        return str([cell.get("outputs") for cell in done.cells])

    return run
