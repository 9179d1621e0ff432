"""Writing the guesses for the test data in the form that a competition takes."""

from pathlib import Path

import numpy as np
import pandas as pd

from digit_keras.data.submission_form import SubmissionForm
from digit_keras.records.run_folder import RunFolder
from digit_keras.records.spreadsheet import as_written, write_csv


def write_submission(path: Path, guesses: np.ndarray, form: SubmissionForm) -> None:
    """Write one class name for each test picture. A scorer needs exactly the given text."""
    table = pd.DataFrame({form.id_column: form.ids, form.label_column: guesses})
    write_csv(path, table, exact=True)


def form_of(folder: RunFolder) -> SubmissionForm:
    """The form of a finished run's submission."""
    table = pd.read_csv(folder.submission_path, dtype=str, keep_default_na=False)
    if folder.manifest["format"] < 3:  # Its text was guarded with apostrophes.
        table = as_written(table)
    return SubmissionForm(table.columns[0], table.columns[-1], table.iloc[:, 0].to_numpy(str))
