"""Choosing the pictures to train on and the ones to validate on."""

import warnings
from dataclasses import dataclass

import numpy as np

from digit_keras.data.identity import picture_hashes
from digit_keras.data.pictures import Pictures
from digit_keras.data.sources import Dataset
from digit_keras.errors import DataError

_NEVER_HELD_OUT = -1


@dataclass(frozen=True, eq=False)
class Split:
    """The training data, divided once for each model that is to be validated."""

    pool: Pictures
    """The training pictures, less those that occur in the test data."""
    parts: list[tuple[np.ndarray, np.ndarray]]
    """Rows of `pool` to train on and to validate on: one pair, or one for each fold."""
    test_copies: int
    """How many training pictures were left out because they occur in the test data."""


def split(
    dataset: Dataset, *, validation: float, folds: int, seed: int, seen: np.ndarray | None = None
) -> Split:
    """Hold out a stratified share of the training pictures, or deal them into `folds`.

    Copies of one picture stay together, every class keeps a picture to train on, and pictures
    whose hash is in `seen` are never held out.
    """
    pool, hashes = _without_test_copies(dataset)
    assert pool.labels is not None
    class_of_row = np.unique(pool.labels, return_inverse=True)[1]
    distinct, first_row, picture_of_row = np.unique(hashes, return_index=True, return_inverse=True)

    candidates = np.random.default_rng(seed).permutation(len(distinct))
    if seen is not None:
        candidates = candidates[~np.isin(distinct[candidates], seen)]
    classes = class_of_row[first_row[candidates]]

    part_of_picture = np.full(len(distinct), _NEVER_HELD_OUT)
    if folds:
        part_of_picture[candidates] = _stratified_folds(classes, folds)
    elif validation and len(candidates):
        part_of_picture[_stratified_sample(candidates, classes, validation, seed)] = 0
    stranded = _one_row_of_each_stranded_class(class_of_row, part_of_picture[picture_of_row])
    part_of_picture[picture_of_row[stranded]] = _NEVER_HELD_OUT

    held_out = (part_of_picture[picture_of_row] == part for part in range(folds or 1))
    parts = [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held_out]
    if folds and not all(len(rows) for _, rows in parts):
        raise DataError(
            f"{pool.source} has too few distinct pictures that can be held out to fill "
            f"folds={folds}. Use fewer folds, or more pictures."
        )
    return Split(pool, parts, test_copies=len(dataset.train) - len(pool))


def balanced_rows(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Every row once, then the rows of rare classes again until each class equals the largest."""
    _, class_of_row, counts = np.unique(labels, return_inverse=True, return_counts=True)
    by_class = np.split(np.argsort(class_of_row, kind="stable"), counts.cumsum()[:-1])
    repeats = [np.resize(rng.permutation(rows), counts.max() - len(rows)) for rows in by_class]
    return np.concatenate([np.arange(len(labels)), *repeats])


def _stratified_sample(
    rows: np.ndarray, classes: np.ndarray, share: float, seed: int
) -> np.ndarray:
    from sklearn.utils import resample  # Slow to import.

    # train_test_split would refuse a class of one, or a sample smaller than the number of classes.
    count = max(1, round(share * len(rows)))
    return resample(rows, n_samples=count, replace=False, stratify=classes, random_state=seed)


def _stratified_folds(classes: np.ndarray, folds: int) -> np.ndarray:
    """The fold of each row. The rows are already shuffled."""
    from sklearn.model_selection import StratifiedKFold  # Slow to import.

    fold_of_row = np.empty(len(classes), int)
    if np.bincount(classes).max(initial=0) < folds:
        # StratifiedKFold refuses data in which every class is smaller than the number of folds.
        fold_of_row[np.argsort(classes, kind="stable")] = np.arange(len(classes)) % folds
        return fold_of_row
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        for fold, (_, rows) in enumerate(StratifiedKFold(folds).split(classes, classes)):
            fold_of_row[rows] = fold
    return fold_of_row


def _without_test_copies(dataset: Dataset) -> tuple[Pictures, np.ndarray]:
    """The training pictures that are not in the test data, and their hashes."""
    train, hashes = dataset.train, picture_hashes(dataset.train.pixels)
    if dataset.test is None:
        return train, hashes
    copies = np.isin(hashes, picture_hashes(dataset.test.pixels))
    if copies.all():
        raise DataError(
            f"Every picture in {train.source} is also in the test data, {dataset.test.source}, "
            "so none is left to train on. Give other pictures as test_data."
        )
    return (train.take(~copies), hashes[~copies]) if copies.any() else (train, hashes)


def _one_row_of_each_stranded_class(
    class_of_row: np.ndarray, part_of_row: np.ndarray
) -> np.ndarray:
    """A class is stranded if all of it is held out at once, so that none is left to train on."""
    _, first_row = np.unique(class_of_row, return_index=True)
    elsewhere = part_of_row != part_of_row[first_row][class_of_row]
    return first_row[np.bincount(class_of_row, weights=elsewhere) == 0]
