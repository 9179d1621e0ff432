"""Facts about the machine that a run is on."""

import os
from pathlib import Path


def kaggle_root() -> Path:
    """The folder that holds Kaggle's `input` and `working` folders."""
    return Path(os.environ.get("DIGIT_KERAS_KAGGLE_ROOT", "/kaggle"))
