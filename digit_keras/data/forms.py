"""The form that a competition wants its submission in."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class SubmissionForm:
    """A submission's header, and the id of each test picture in the test data's order."""

    id_column: str
    label_column: str
    ids: np.ndarray
