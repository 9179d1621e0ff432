"""Writing the guesses for the test data in the form that a competition takes."""

from pathlib import Path

import numpy as np
import pandas as pd

from digit_keras.data.pictures import Pictures
from digit_keras.data.submission_form import SubmissionForm
from digit_keras.records.spreadsheet import as_written, write_csv


def write_submission(
    path: Path, guesses: np.ndarray, test: Pictures, form: SubmissionForm | None
) -> None:
    """Write one class name for each test picture: in `form`, or else as `ImageId,Label` from 1."""
    form = form or SubmissionForm("ImageId", "Label", np.arange(1, len(test) + 1))
    columns = {form.id_column: form.ids, form.label_column: guesses}
    write_csv(path, pd.DataFrame(columns))


def write_submission_like(other: Path, path: Path, guesses: pd.Series) -> None:
    """Write guesses for the same test pictures as the submission `other`, in its form."""
    table = as_written(pd.read_csv(other, dtype=str, keep_default_na=False))
    write_csv(path, table.assign(**{table.columns[1]: guesses.to_numpy()}))
