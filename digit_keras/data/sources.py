"""From what a user names as data to pictures for training and testing."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from digit_keras.data.forms import SubmissionForm
from digit_keras.data.pictures import SIDE, Pictures
from digit_keras.errors import DataError


@dataclass(frozen=True, eq=False)
class Dataset:
    """Everything that a run reads."""

    train: Pictures
    test: Pictures | None
    classes: list[str]
    form: SubmissionForm | None
    bundled: bool


def _pictures(pixels: Any, labels: Any, source: str) -> Pictures:
    pixels = np.asarray(pixels, np.uint8).reshape(-1, SIDE, SIDE)
    labels = None if labels is None else np.array([str(x) for x in np.asarray(labels).tolist()])
    return Pictures(pixels, labels, np.arange(1, len(pixels) + 1).astype(str), source)


def is_table_or_array_file(path: Path) -> bool:
    """Whether `path` names a file of many pictures rather than one photo."""
    return Path(path).suffix.lower() in {".csv", ".npz"}


def read_pictures(source: Any, *, strict: bool = True) -> Pictures:
    """Read one table or array."""
    if isinstance(source, tuple):
        return _pictures(*source, "an array")
    if isinstance(source, np.ndarray):
        return _pictures(source, None, "an array")
    if not isinstance(source, pd.DataFrame) and not Path(source).is_file():
        raise DataError(f"{source} does not exist.")
    table = source.copy() if isinstance(source, pd.DataFrame) else pd.read_csv(source)
    labels = table.pop("label") if "label" in table else None
    return _pictures(table, labels, "a DataFrame" if table is source else str(source))


def load_dataset(data: Any = None, test_data: Any = None, *, strict: bool = True) -> Dataset:
    """Read the training data and the test data."""
    test = None
    if data is None:
        with np.load(Path(__file__).with_name("mnist.npz")) as arrays:
            train = _pictures(arrays["x_train"], arrays["y_train"], "MNIST (bundled)")
            test = _pictures(arrays["x_test"], arrays["y_test"], "MNIST test (bundled)")
    elif isinstance(data, str | Path) and Path(data).is_dir():
        train, test = (read_pictures(Path(data, name)) for name in ("train.csv", "test.csv"))
    else:
        train = read_pictures(data)
    if test_data is not None:
        test = read_pictures(test_data)
    assert train.labels is not None
    classes = sorted(set(train.labels.tolist()))
    return Dataset(train, test, classes, None, data is None and test_data is None)
