"""How well models read other people's pictures: our method beside the simple one.

    python -m benchmarks.pictures --runs reports/0 reports/1 --digits paper/ --numbers cheques/test

A folder of digits has one subfolder for each. A folder of numbers should get no sure answers.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage
from threadpoolctl import threadpool_limits

from digit_keras.data.photos.decoding import open_photo
from digit_keras.data.photos.framing import SEVERAL, frame
from digit_keras.data.photos.masks import bounds
from digit_keras.environment import load_keras
from digit_keras.records.run_folder import RunFolder

Predict = Callable[[np.ndarray], np.ndarray]


def otsu(grey: np.ndarray) -> int:
    """The threshold that leaves the most variance between the two sides."""
    shares = np.bincount(grey.ravel(), minlength=256) / grey.size
    below, moment = np.cumsum(shares), np.cumsum(shares * np.arange(256))
    return int(np.argmax((moment[-1] * below - moment) ** 2 / (below * (1 - below) + 1e-9)))


def simple_method(path: Path) -> np.ndarray:
    """Make the ink light, crop to Otsu's threshold, fit into 20×20 and centre by mass."""
    grey = np.asarray(open_photo(path, str(path)).convert("L"))
    if np.median(grey) > grey.mean():
        grey = 255 - grey
    mask = grey > otsu(grey)
    if mask.all() or not mask.any():
        return np.zeros((28, 28))
    ink = np.clip((grey - np.median(grey[~mask])).astype(np.float32), 0, None)
    digit = Image.fromarray(ink).crop(bounds(mask))
    width, height = (max(1, round(20 * side / max(digit.size))) for side in digit.size)
    small = np.asarray(digit.resize((width, height), Image.Resampling.LANCZOS)).clip(0)
    row, column = ndimage.center_of_mass(small)
    page = Image.new("F", (28, 28))
    page.paste(Image.fromarray(small * (255 / small.max())), (round(14 - column), round(14 - row)))
    return np.asarray(page)


def held_out(paths: list[Path], prefixes: list[str]) -> np.ndarray:
    """The files whose names start with one of `prefixes`; if none do, every second file."""
    chosen = np.array([path.name.startswith(tuple(prefixes)) for path in paths])
    return chosen if chosen.any() else np.arange(len(paths)) % 2 == 1


def read(paths: list[Path]) -> tuple[np.ndarray, np.ndarray, float]:
    """The framed pictures, their notes, and the CPU milliseconds that each took."""
    started = time.process_time()
    with threadpool_limits(1):  # idle threads spin, which would count
        pixels, notes = zip(*(frame(open_photo(path, str(path))) for path in paths), strict=True)
    return np.array(pixels), np.array(notes), 1000 * (time.process_time() - started) / len(paths)


def score_digits(folder: Path, models: list[Predict], prefixes: list[str]) -> dict[str, object]:
    paths = sorted(folder.glob("[0-9]/*"))
    labels = np.array([int(path.parent.name) for path in paths])
    pixels, notes, milliseconds = read(paths)
    simple = np.array([simple_method(path) for path in paths], np.float32)
    right = np.array([(model(pixels).argmax(axis=1) == labels) & (notes == "") for model in models])
    return {
        "set": folder.name,
        "pictures": len(paths),
        "ours %": 100 * right.mean(),
        "least %": 100 * right.mean(axis=1).min(),
        "most %": 100 * right.mean(axis=1).max(),
        "held out %": 100 * right[:, held_out(paths, prefixes)].mean(),
        "simple %": 100 * np.mean([model(simple).argmax(axis=1) == labels for model in models]),
        "CPU ms each": milliseconds,
    }


def score_numbers(folder: Path, models: list[Predict]) -> dict[str, object]:
    pixels, notes, milliseconds = read(sorted(folder.iterdir()))
    sure = [(model(pixels).max(axis=1) > 0.9) & (notes == "") for model in models]
    return {
        "set": folder.name,
        "pictures": len(notes),
        "several %": 100 * np.mean(notes == SEVERAL),
        "one digit, above 0.9 %": 100 * np.mean(sure),
        "CPU ms each": milliseconds,
    }


def main(runs: list[Path], digits: list[Path], numbers: list[Path], prefixes: list[str]) -> None:
    load_keras()
    from digit_keras.engine.inference import open_model, predictor

    models = [predictor(open_model(RunFolder(run))) for run in runs]
    for rows in (
        [score_digits(folder, models, prefixes) for folder in digits],
        [score_numbers(folder, models) for folder in numbers],
    ):
        if rows:
            print(pd.DataFrame(rows).round(2).to_string(index=False))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, nargs="+", required=True)
    parser.add_argument("--digits", type=Path, nargs="+", default=[])
    parser.add_argument("--numbers", type=Path, nargs="+", default=[])
    parser.add_argument(
        "--held-out", dest="prefixes", nargs="+", default=[], help="how their names start"
    )
    main(**vars(parser.parse_args()))
