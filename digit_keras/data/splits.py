"""Choosing the pictures to train on and the ones to validate on."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from digit_keras.data.identity import copy_groups, squares, were_seen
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
    notes: list[str] = field(default_factory=list)


def split(
    dataset: Dataset,
    *,
    validation: float,
    folds: int,
    seed: int,
    seen: Mapping[str, np.ndarray] | None = None,
) -> Split:
    """Hold out a stratified share of the training pictures, or deal them into `folds`.

    The data's own validation part takes the share's place. Copies of one picture stay together,
    every class keeps a picture to train on, and pictures that were `seen` are never held out.
    """
    pool, hashes, is_given, copies = _pool(dataset, keep_validation=bool(validation and not folds))
    assert pool.labels is not None
    notes = [
        f"Left out of training, for being in the {part} data too: {count:,} of its pictures."
        for part, count in copies.items()
        if count
    ]
    # Nearly every number is the only one of its kind.
    class_of_row = np.unique(pool.labels, return_inverse=True)[1] * (not pool.are_lines)
    distinct, first_row, picture_of_row = np.unique(hashes, return_index=True, return_inverse=True)

    candidates = np.random.default_rng(seed).permutation(len(distinct))
    if seen is not None:
        candidates = candidates[~np.isin(candidates, picture_of_row[were_seen(pool.pixels, seen)])]
    classes = class_of_row[first_row[candidates]]

    part_of_picture = np.full(len(distinct), _NEVER_HELD_OUT)
    if folds:
        part_of_picture[candidates] = _stratified_folds(classes, folds)
    elif is_given.any():
        part_of_picture[candidates[is_given[first_row[candidates]]]] = 0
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
    return Split(pool, parts, copies["test"], notes)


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


def _pool(
    dataset: Dataset, *, keep_validation: bool
) -> tuple[Pictures, np.ndarray, np.ndarray, dict[str, int]]:
    """The labelled pictures that are not in the test data, their copy groups, which of them are
    the data's own validation part, and how many were left out as copies of each part."""
    pool = dataset.train.joined(dataset.validation) if dataset.validation else dataset.train
    pixels = squares(pool.pixels)
    pixels = np.concatenate([pixels, squares(dataset.test.pixels)]) if dataset.test else pixels
    groups, of_test = np.split(copy_groups(pixels), [len(pool)])
    is_given = (np.arange(len(pool)) >= len(dataset.train)) & keep_validation
    in_test = np.isin(groups, of_test)
    in_validation = np.isin(groups, groups[is_given]) & ~is_given & ~in_test
    kept = ~in_test & ~in_validation
    if not (kept & ~is_given).any():
        other = dataset.validation if in_validation.any() else dataset.test
        raise DataError(
            f"Every picture in {pool.source} is also in {other and other.source}, so none is left "
            "to train on. Give other pictures as test_data or for validation."
        )
    copies = {"test": int(in_test.sum()), "validation": int(in_validation.sum())}
    return pool if kept.all() else pool.take(kept), groups[kept], is_given[kept], copies


def _one_row_of_each_stranded_class(
    class_of_row: np.ndarray, part_of_row: np.ndarray
) -> np.ndarray:
    """A class is stranded if all of it is held out at once, so that none is left to train on."""
    _, first_row = np.unique(class_of_row, return_index=True)
    elsewhere = part_of_row != part_of_row[first_row][class_of_row]
    return first_row[np.bincount(class_of_row, weights=elsewhere) == 0]
