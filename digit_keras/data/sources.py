"""From what a user names as data to pictures for training and testing."""

import os
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from digit_keras.data.arrays import array_pictures
from digit_keras.data.cleaning import MISSING_LABEL
from digit_keras.data.limits import check_limit
from digit_keras.data.locations import finding, naming
from digit_keras.data.pictures import Pictures, as_inputs
from digit_keras.data.readers import read_location, read_npz_part
from digit_keras.data.submission_form import SubmissionForm, read_form
from digit_keras.environment import kaggle_root
from digit_keras.errors import DataError, unknown

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | np.ndarray | tuple
"""A path to a file, folder or zip; a DataFrame; an array; or a tuple (pixels, labels)."""

BUNDLED_MNIST = Path(__file__).with_name("mnist.npz")
_COMPETITION = "digit-recognizer"
_HOW_TO_GET = {
    "train": "Give data.",
    "validation": "Load it with a validation above 0.",
    "test": "Load it with test_data.",
}


@dataclass(frozen=True, eq=False)
class Dataset:
    """Pictures to train, validate and test on. Each part has `pixels`, `labels` and `ids`."""

    train: Pictures
    """Always labelled."""
    test: Pictures | None
    classes: list[str]
    """In natural order: 2 before 10."""
    form: SubmissionForm | None
    """From a competition's sample submission, if there is one."""
    bundled: bool
    """Whether the test data is that of the MNIST inside the package."""
    validation: Pictures | None = None
    """Held out of `train`."""
    test_copies: int = 0
    """How many pictures were left out of `train` because they occur in the test data."""

    def part(self, split: str) -> Pictures:
        """The pictures of "train", "validation" or "test"; an error if there are none."""
        if split not in _HOW_TO_GET:
            raise unknown("split", split, _HOW_TO_GET)
        if not (pictures := getattr(self, split)):
            raise DataError(f"This data set has no {split} pictures. {_HOW_TO_GET[split]}")
        return pictures

    def arrays(self, split: str = "train") -> tuple[np.ndarray, np.ndarray | None]:
        """Float pixels from 0 to 1, shape (n, 28, 28, 1), and class numbers if there are labels."""
        pictures = self.part(split)
        labels = None if pictures.labels is None else pictures.class_numbers(self.classes)
        return as_inputs(pictures.pixels), labels

    def __repr__(self) -> str:
        counts = ", ".join(f"{len(getattr(self, name) or ()):,} {name}" for name in _HOW_TO_GET)
        return f"<Dataset of {len(self.classes)} classes from {self.train.source}: {counts}>"


def load_dataset(
    data: Source | None = None,
    test_data: Source | None = None,
    *,
    strict: bool = True,
) -> Dataset:
    """Read and check the training data, and the test data that is given or lies beside it.

    With `strict=False`, missing and out-of-range values are mended and listed in `flaws`.
    """
    data = _default_data() if data is None else data
    with ExitStack() as stack:
        train, train_at = _read(data, "train", stack, strict)
        classes = _classes(train)
        test: Pictures | None
        if test_data is not None:
            test, test_at = _read(test_data, "test", stack, strict)
        else:
            test, test_at = _test_beside(train, train_at, stack, strict)
        sample = finding.sample_submission_for(test_at) if test_at else None
        form = None
        if test is not None and sample is not None:
            form = read_form(finding.find(sample, "test", stack).location, test)

    if data is BUNDLED_MNIST:
        train = replace(train, source="the bundled MNIST")
    bundled = data is BUNDLED_MNIST and test_data is None
    if test is not None:
        test = replace(test, source="the bundled MNIST's test set") if bundled else test
        check_test_labels(test, classes, train.source)
    return Dataset(train, test, classes, form, bundled)


def read_pictures(source: Source | Pictures | Dataset, *, strict: bool = True) -> Pictures:
    """Read one source, labelled or not. Of one with training and test data, the test data."""
    if isinstance(source, Pictures | Dataset):
        return source if isinstance(source, Pictures) else source.part("test")
    with ExitStack() as stack:
        return _read(source, "test", stack, strict)[0]


def _default_data() -> Path:
    inputs = kaggle_root() / "input"
    for folder in (inputs / "competitions" / _COMPETITION, inputs / _COMPETITION):
        if folder.is_dir():
            return folder
    if not BUNDLED_MNIST.is_file():
        raise DataError(
            f"Kaggle's Digit Recognizer competition is not under {inputs}, and this copy of "
            "digit_keras has no MNIST. Add the competition as an input, or set data."
        )
    return BUNDLED_MNIST


def _read(
    source: Source, part: str, stack: ExitStack, strict: bool
) -> tuple[Pictures, finding.Found | None]:
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if not os.fspath(source) or not os.path.exists(path):  # noqa: PTH110 (it never raises)
            raise DataError(f"'{source}' does not exist. Check the path, from {Path.cwd()}.")
        found = finding.find(path, part, stack)
        return read_location(found.location, part, strict=strict), found
    if isinstance(source, tuple) and (len(source) != 2 or isinstance(source[0], tuple)):
        raise DataError("A tuple must be (pixels, labels). Give a second such pair as test_data.")
    pixels, labels = source if isinstance(source, tuple) else (source, None)
    name = "the given DataFrame" if isinstance(pixels, pd.DataFrame) else "the given array"
    return array_pictures(pixels, labels, name, strict=strict), None


def _test_beside(
    train: Pictures, train_at: finding.Found | None, stack: ExitStack, strict: bool
) -> tuple[Pictures | None, finding.Found | None]:
    if train_at is None:
        return None, None
    test = read_npz_part(train_at.location, "test", strict=strict)
    if test is not None and test.source != train.source:
        return test, train_at
    beside = finding.beside(train_at)
    if beside is None:
        return None, None
    found = finding.find(beside, "test", stack)
    return read_location(found.location, "test", strict=strict), found


def _classes(train: Pictures) -> list[str]:
    if train.labels is None:
        raise DataError(
            f"{train.source} has no labels, so it cannot be trained on. A table needs a column "
            "named 'label'; an IDX file, its labels file beside it; pictures, one subfolder for "
            "each class; an array, the form (pixels, labels)."
        )
    names = set(train.labels.tolist())
    check_limit(train.source, len(names), "classes")
    if len(names) < 2:
        raise DataError(
            f"Every picture in {train.source} has the label {names.pop()!r}. "
            "Training needs at least two classes."
        )
    return sorted(names, key=naming.natural_key)


def check_test_labels(test: Pictures, classes: list[str], train_source: str) -> None:
    if test.labels is None:
        return
    unknown = set(test.labels.tolist()) - {*classes, MISSING_LABEL}
    if unknown:
        listed = ", ".join(map(repr, sorted(unknown, key=naming.natural_key)[:10]))
        raise DataError(
            f"{test.source} has labels that {train_source} lacks: {listed}. Spell the classes "
            "alike in both, add training pictures of these, or give other test_data. If these "
            "stand for no label, remove the label column."
        )
