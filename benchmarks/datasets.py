"""The data that the suites train on, made from MNIST or read from a folder."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import ndimage

from digit_keras.data.pictures import Pictures
from digit_keras.data.sources import BUNDLED_MNIST, load_dataset

Parts = tuple[Pictures, Pictures]
"""To train on and to test on."""


def parts_of(source: str | Path = BUNDLED_MNIST) -> Parts:
    """Without a test part, a quarter of the pictures become one."""
    dataset = load_dataset(source)
    if dataset.test:
        return dataset.train, dataset.test
    rows = np.random.default_rng(100).permutation(len(dataset.train))
    test, train = np.split(rows, [len(rows) // 4])
    return dataset.train.take(train), dataset.train.take(test)


def fashion_mnist() -> Parts:
    return parts_of(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


def first(count: int, pictures: Pictures) -> Pictures:
    """Past the last picture, they come again, moved by a pixel or two."""
    if count <= len(pictures):
        return pictures.take(np.arange(count))
    moves = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1)] + [(0, 2)]
    moved = np.concatenate([ndimage.shift(pictures.pixels, (0, *move), order=0) for move in moves])
    labels = np.tile(np.asarray(pictures.labels), len(moves))
    return Pictures(moved, labels, np.arange(len(moved)), "moved").take(np.arange(count))


def mislabelled(pictures: Pictures, share: float, *, by_habit: bool = False) -> Pictures:
    """By habit, a wrong label is always the next class."""
    random = np.random.default_rng(100)
    steps = 1 if by_habit else random.integers(1, 10, len(pictures))
    labels = np.asarray(pictures.labels, int) + steps * (random.random(len(pictures)) < share)
    return replace(pictures, labels=labels % 10)


def unbalanced(pictures: Pictures) -> Pictures:
    """Each odd class keeps a tenth of its pictures."""
    labels = pd.Series(np.asarray(pictures.labels, int))
    return pictures.take(
        np.flatnonzero((labels % 2 == 0) | (labels.groupby(labels).cumcount() % 10 == 0))
    )


def write_npz(path: Path, train: Pictures, test: Pictures) -> Path:
    parts = {"train": train, "test": test}
    arrays = {f"x_{name}": part.pixels for name, part in parts.items()}
    arrays |= {f"y_{name}": np.asarray(part.labels, "uint8") for name, part in parts.items()}
    np.savez(path, allow_pickle=False, **arrays)
    return path


def write_csv(path: Path, pictures: Pictures, *, labelled: bool = True) -> Path:
    """As Kaggle's tables are."""
    table = pd.DataFrame(pictures.pixels.reshape(len(pictures), -1)).add_prefix("pixel")
    if labelled:
        table.insert(0, "label", pictures.labels)
    table.to_csv(path, index=False)
    return path
