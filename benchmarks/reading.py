"""What each interface costs beside training, and how fast a table is read and predicted."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import digit_keras as dk
from benchmarks.contenders import Contender, Result
from benchmarks.turns import in_turns, markdown
from digit_keras.data.sources import BUNDLED_MNIST, read_labelled
from digit_keras.environment import load_keras
from digit_keras.notebook import notebooks_folder

_TURNS = 5


def _timed(work: Callable[[], object]) -> Contender:
    def measure(seed: int) -> Result:
        start = time.perf_counter()
        work()
        return {"seconds": time.perf_counter() - start}

    return measure


def _python(*arguments: object) -> Contender:
    command = [sys.executable, *map(str, arguments)]
    return _timed(lambda: subprocess.run(command, check=True, capture_output=True))


def _training(reports: Path, *arguments: object) -> Contender:
    """A command that leaves a run in `reports`. `seconds` is all but the training."""

    def measure(seed: int) -> Result:
        whole = _python(*arguments)(seed)["seconds"]
        newest = max(reports.glob("*/run.json"), key=lambda path: path.stat().st_mtime)
        return {
            "whole": whole,
            "seconds": whole - json.loads(newest.read_text())["seconds"]["train"],
        }

    return measure


def _commands(scratch: Path) -> str:
    reports = scratch / "reports"
    papermill = ["-m", "papermill", notebooks_folder() / "train.ipynb", scratch / "out.ipynb"]
    papermill += ["-p", "reports_dir", reports]
    script = "import sys, digit_keras as dk; dk.train(reports_dir=sys.argv[1])"
    contenders = {
        "`import keras`": _python("-c", "import keras"),
        "papermill": _training(reports, *papermill),
        "papermill, `-p arch big`": _training(reports, *papermill, "-p", "arch", "big"),
        "`digit-keras train`": _training(
            reports, "-m", "digit_keras", "train", "--reports-dir", reports
        ),
        "`dk.train()`": _training(reports, "-c", script, reports),
    }
    table = in_turns({name: (contender, 3) for name, contender in contenders.items()})
    table["ratio"] = table["seconds"] / table["seconds"].iloc[0]
    columns = {
        "Seconds in all": "{whole:.1f}",
        "Less training": "{seconds:.1f}",
        "Times `import keras`": "{ratio:.2f}",
    }
    return markdown(table, columns)


def _write_table(path: Path, rows: int, *, labelled: bool) -> Path:
    with np.load(BUNDLED_MNIST) as mnist:
        table = pd.DataFrame(mnist["x_train"][:rows].reshape(rows, -1)).add_prefix("pixel")
        if labelled:
            table.insert(0, "label", mnist["y_train"][:rows])
    table.to_csv(path, index=False)
    return path


def _tables(scratch: Path) -> str:
    train = _write_table(scratch / "train.csv", 42_000, labelled=True)
    test = _write_table(scratch / "test.csv", 28_000, labelled=False)
    run = next((scratch / "reports").glob("fast-*"))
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
        name: in_turns({"ours": (_timed(own), _TURNS), "stock": (_timed(stock), _TURNS)})["seconds"]
        for name, (own, stock) in jobs.items()
    }
    table = pd.DataFrame(rows).T.assign(ratio=lambda t: t["stock"] / t["ours"])
    columns = {
        "digit_keras": "{ours:.2f} s",
        "pandas or Keras's reader, then `model.predict`": "{stock:.2f} s",
        "Times as fast": "{ratio:.1f}",
    }
    return markdown(table, columns)


def interfaces(scratch: Path) -> str:
    return f"{_commands(scratch)}\n\n{_tables(scratch)}"
