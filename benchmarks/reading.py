"""How fast tables and picture files are read and predicted, beside the stock way."""

from pathlib import Path

import pandas as pd
from PIL import Image

import digit_keras as dk
from benchmarks import datasets
from benchmarks.contenders import timed
from benchmarks.turns import in_turns, markdown
from digit_keras.data.sources import read_labelled
from digit_keras.environment import load_keras

_TURNS = 5


def reading(scratch: Path) -> str:
    digits, _ = datasets.parts_of()
    train = datasets.write_csv(scratch / "train.csv", datasets.first(42_000, digits))
    test = datasets.write_csv(scratch / "test.csv", datasets.first(28_000, digits), labelled=False)
    run = dk.train(reports_dir=scratch).path
    load_keras()
    import keras

    def stock_predict() -> None:
        pixels = pd.read_csv(test).to_numpy("float32").reshape(-1, 28, 28, 1)
        keras.saving.load_model(run / "model.keras").predict(pixels, verbose=0)

    (files := scratch / "files").mkdir()
    for number, row in enumerate(pd.read_csv(test, nrows=5000).to_numpy("uint8")):
        Image.fromarray(row.reshape(28, 28)).save(files / f"{number}.png")

    def stock_files() -> None:
        options = {"labels": None, "color_mode": "grayscale", "shuffle": False, "verbose": False}
        pixels = keras.utils.image_dataset_from_directory(files, image_size=(28, 28), **options)
        keras.saving.load_model(run / "model.keras").predict(pixels, verbose=0)

    jobs = {
        "Read 42,000 rows": (lambda: read_labelled(train), lambda: pd.read_csv(train)),
        "5,000 picture files to predictions": (
            lambda: dk.open_run(run).predict(files),
            stock_files,
        ),
        "28,000 rows to predictions": (lambda: dk.open_run(run).predict(test), stock_predict),
    }
    rows = {
        name: in_turns({"ours": (timed(own), _TURNS), "stock": (timed(stock), _TURNS)})["seconds"]
        for name, (own, stock) in jobs.items()
    }
    table = pd.DataFrame(rows).T.assign(ratio=lambda t: t["stock"] / t["ours"])
    columns = {
        "digit_keras": "{ours:.2f} s",
        "pandas or Keras's reader, then `model.predict`": "{stock:.2f} s",
        "Times as fast": "{ratio:.1f}",
    }
    return markdown(table, columns)
