"""How well a model reads other people's pictures: our method beside the simple one.

    python -m benchmarks.pictures reports/first paper/ drawn/ phone/

The model is a run folder or its model.keras. Each folder has one subfolder for each class.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage

from digit_keras.data.inputs import read_inputs
from digit_keras.data.photos.decoding import open_photo
from digit_keras.data.photos.masks import bounds
from digit_keras.environment import load_keras
from digit_keras.records.run_folder import RunFolder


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


def main(model_path: Path, folders: list[Path]) -> None:
    load_keras()
    from digit_keras.engine.inference import load_model, predictor

    classes = np.arange(10).astype(str)
    if model_path.is_dir():
        classes = np.array(RunFolder(model_path).record["data"]["classes"])
        model_path /= "model.keras"
    predict = predictor(load_model(model_path))

    rows = []
    for folder in folders:
        started = time.process_time()
        inputs = read_inputs(folder)
        seconds = time.process_time() - started
        paths = [Path(name) for name in inputs.pictures.ids]
        labels = np.array([path.parent.name for path in paths])
        ours = (classes[predict(inputs.pictures.pixels).argmax(axis=1)] == labels) & ~inputs.blank
        simple_pixels = np.array([simple_method(path) for path in paths], np.float32)
        simple = classes[predict(simple_pixels).argmax(axis=1)] == labels
        rows.append(
            {
                "set": folder.name,
                "pictures": len(paths),
                "unreadable": len(inputs.failures),
                "simple %": 100 * simple.mean(),
                "ours %": 100 * ours.mean(),
                "simple errors": (~simple).sum(),
                "our errors": (~ours).sum(),
                "CPU ms each": 1000 * seconds / len(paths),
            }
        )
    print(pd.DataFrame(rows).round(2).to_string(index=False))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    arguments = parser.parse_args()
    main(arguments.model, arguments.folders)
