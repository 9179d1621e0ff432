"""Every command from start to end, on small and large tables, through each interface."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import digit_keras as dk
from benchmarks import datasets
from benchmarks.contenders import Contender, python_process
from benchmarks.turns import in_turns, markdown
from digit_keras.notebook_files import notebooks_folder

_SIZES = {"small": (500, 100), "large": (42_000, 28_000)}
_INTERFACES = ("papermill", "Command line", "Python")


def commands(scratch: Path) -> str:
    rows = {}
    for size, counts in _SIZES.items():
        (folder := scratch / size).mkdir()
        for name, ways in _ways(folder, *counts).items():
            times = in_turns({way: (contender, 1) for way, contender in ways.items()})["seconds"]
            rows[f"`{name}`, {size}"] = times.reindex(_INTERFACES)
    keras = in_turns({"import": (python_process("-c", "import keras"), 3)})["seconds"].item()
    table = markdown(
        pd.DataFrame(rows).T.sort_index(), {way: f"{{{way}:.1f}}" for way in _INTERFACES}
    )
    return f"{table}\n\n`import keras` alone takes {keras:.1f} s."


def _ways(folder: Path, train_rows: int, test_rows: int) -> dict[str, dict[str, Contender]]:
    """For each command, a contender for each interface that has it."""
    train, test = datasets.parts_of()
    train, test = (
        datasets.first(train_rows, train),
        train.joined(test).take(np.arange(-test_rows, 0)),
    )
    data, reports, page = folder / "data", folder / "reports", folder / "page.html"
    data.mkdir()
    datasets.write_csv(data / "train.csv", train)
    inputs = datasets.write_csv(data / "test.csv", test, labelled=False)
    labelled = datasets.write_csv(folder / "labelled.csv", test)
    run, other = (dk.train(data=data, seed=seed, reports_dir=reports).path for seed in (0, 1))
    guesses, onnx = folder / "guesses.csv", folder / "model.onnx"

    def notebook(name: str, **parameters: Any) -> Contender:
        options = [word for item in parameters.items() for word in ("-p", *item)]
        paths = notebooks_folder() / f"{name}.ipynb", folder / "out.ipynb"
        return python_process("-m", "papermill", *paths, *options)

    def command(*words: object) -> Contender:
        return python_process("-m", "digit_keras", *words)

    def python(call: str, *paths: Path) -> Contender:
        return python_process("-c", "import digit_keras as dk; dk." + call.format(*map(str, paths)))

    ways = {
        "train": (
            notebook("train", data=data, reports_dir=reports),
            command("train", "--data", data, "--reports-dir", reports),
            python("train(data={!r}, reports_dir={!r})", data, reports),
        ),
        "predict": (
            notebook("predict", run=run, inputs=inputs, out=guesses),
            command("predict", run, inputs, "--out", guesses),
            python("open_run({!r}).predict({!r})", run, inputs),
        ),
        "evaluate": (
            None,
            command("evaluate", run, labelled, "--out", page),
            python("open_run({!r}).evaluate({!r}, {!r})", run, labelled, page),
        ),
        "blend": (
            None,
            command("blend", run, other, "--reports-dir", reports),
            python("blend([{!r}, {!r}], reports_dir={!r})", run, other, reports),
        ),
        "explore": (
            notebook("explore", data=data, out=page),
            command("explore", "--data", data, "--out", page),
            python("explore({!r}, out={!r})", data, page),
        ),
        "compare": (
            notebook("compare", runs=f"{run},{other}", out=page),
            command("compare", run, other, "--out", page),
            python("compare([{!r}, {!r}], out={!r})", run, other, page),
        ),
        "export": (
            None,
            command("export", run, "--format", "onnx", "--out", onnx),
            python("open_run({!r}).export('onnx', {!r})", run, onnx),
        ),
    }
    return {
        name: {way: each for way, each in zip(_INTERFACES, contenders, strict=True) if each}
        for name, contenders in ways.items()
    }
