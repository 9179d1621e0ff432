"""Time our table reader against a default `pandas.read_csv`.

Usage: python benchmarks/reading.py [TABLE]
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from digit_keras.data.sources import BUNDLED_MNIST, read_pictures

KAGGLE_ROWS = 42_000


def write_kaggle_table(path: Path, rows: int = KAGGLE_ROWS) -> Path:
    """Write MNIST's first `rows` pictures as Kaggle's train.csv holds them."""
    with np.load(BUNDLED_MNIST) as mnist:
        pixels, labels = mnist["x_train"][:rows], mnist["y_train"][:rows]
    table = pd.DataFrame(pixels.reshape(rows, -1)).add_prefix("pixel")
    table.insert(0, "label", labels)
    table.to_csv(path, index=False)
    return path


def time_reading(table: Path, turns: int = 5) -> dict[str, float]:
    """Each reader's median seconds. They take turns, so that a busy moment slows both."""
    readers = {"digit_keras": read_pictures, "pandas": pd.read_csv}
    seconds: dict[str, list[float]] = {name: [] for name in readers}
    for _ in range(turns):
        for name, read in readers.items():
            start = time.perf_counter()
            read(table)
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in seconds.items()}


def main(arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(arguments[0]) if arguments else write_kaggle_table(Path(folder, "train.csv"))
        seconds = time_reading(table)
    ours, theirs = seconds["digit_keras"], seconds["pandas"]
    print(f"digit_keras {ours:.2f} s, pandas {theirs:.2f} s: {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    main(sys.argv[1:])
