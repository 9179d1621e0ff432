"""The reader of whole numbers, beside RapidOCR, on real cheques and a real register."""

import os
import sys
from pathlib import Path

import pandas as pd

import digit_keras as dk
from benchmarks.contenders import (
    Contender,
    Result,
    json_from,
    ocr_peer,
    python_process,
    timed,
    torch_peer,
)
from benchmarks.turns import FIRST_SEED, in_turns, markdown
from digit_keras.api.reader import Reader
from digit_keras.data.sources import BUNDLED_MNIST

_SURE = 0.9
_TRAIN = """
import json, resource, sys
import digit_keras as dk

seconds = dk.train(**json.loads(sys.argv[1])).record["seconds"]["train"]
unit = 1 if sys.platform == "darwin" else 1024
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
print(json.dumps({"seconds": seconds, "peak_gb": peak / 1e9}))
"""


def numbers(scratch: Path) -> str:
    if not (root := os.environ.get("NUMBERS")):
        return "Not measured: NUMBERS names no folder."
    cheques, register = Path(root, "cheques"), Path(root, "register")
    few, unseen = scratch / "few.csv", scratch / "unseen.csv"
    pd.read_csv(cheques / "train.csv", dtype=str)[:100].to_csv(few, index=False)
    pd.read_csv(register / "labels.csv", dtype=str)[1::2].to_csv(unseen, index=False)
    sets = {"cheques": (cheques / "test.csv", cheques / "test"), "register": (unseen, register)}

    real = {"data": cheques / "train", "test_data": cheques / "test"}
    tuned = {"start_from": scratch / "composed", **real}
    trainings: dict[str, dict[str, object]] = {
        "Trained on MNIST alone": {"run_name": "composed", "arch": "numbers"},
        "Fine-tuned on 100 cheques": {"run_name": "few", "labels": few, **tuned},
        "Fine-tuned on 1,500": {"run_name": "all", **tuned},
    }
    peer, rows = torch_peer("one-cycle", BUNDLED_MNIST), {}
    for name, settings in trainings.items():
        before, cost, after = peer(0), _train(scratch, settings), peer(0)
        run = dk.open_run(scratch / str(settings["run_name"]))
        rows[name] = cost | {"in_p": 2 * cost["seconds"] / (before["seconds"] + after["seconds"])}
        for kind, (labels, folder) in sets.items():
            rows[name] |= _scores(kind, run.evaluate(folder, labels=labels).predictions)
        print(name, rows[name], file=sys.stderr, flush=True)
    rows["RapidOCR"] = {
        "cheques": ocr_peer(*sets["cheques"])(0)["accuracy"],
        "register": ocr_peer(*sets["register"], "--detect")(0)["accuracy"],
    }
    columns = {
        "Cheques": "{cheques:.1%}",
        "Of those at 0.9 or more": "{cheques_sure:.1%} of {cheques_share:.0%}",
        "Register": "{register:.1%}",
        "Likewise": "{register_sure:.1%} of {register_share:.0%}",
        "Training": "{seconds:.0f} s, {in_p:.0f} P",
        "Peak memory": "{peak_gb:.1f} GB",
    }
    accuracy = markdown(pd.DataFrame(rows).T, columns)
    return f"{accuracy}\n\n{_speed(dk.open_run(scratch / 'composed'), *sets['cheques'])}"


def _train(scratch: Path, settings: dict) -> Result:
    given = pd.Series({"seed": FIRST_SEED, "reports_dir": scratch, **settings}).map(str)
    return json_from(sys.executable, "-c", _TRAIN, given.to_json())


def _scores(kind: str, predictions: pd.DataFrame) -> dict[str, float]:
    right, sure = predictions["label"] == predictions["guess"], predictions["confidence"] >= _SURE
    return {kind: right.mean(), f"{kind}_sure": right[sure].mean(), f"{kind}_share": sure.mean()}


def _speed(run: dk.Run, labels: Path, folder: Path) -> str:
    files, export = sorted(folder.iterdir()), run.export("onnx", run.path.parent / "model.onnx")

    def ours(reader: Reader) -> Contender:
        reader.predict(files[:50])
        work = timed(lambda: reader.predict(files))
        return lambda seed: {"milliseconds": 1000 * work(seed)["seconds"] / len(files)}

    entries = {
        "RapidOCR": (ocr_peer(labels, folder), 3),
        "The run, in TensorFlow": (ours(run), 3),
        f"Its ONNX file, of {export.size / 1e6:.1f} MB": (ours(dk.open_export(export.path)), 3),
    }
    pace = in_turns(entries)["milliseconds"]
    table = pd.DataFrame({"ms": pace, "ratio": pace.iloc[0] / pace})
    starts = {
        "predict": (python_process("-m", "digit_keras", "predict", export.path, files[0]), 3),
        "import": (python_process("-c", "import keras"), 3),
    }
    seconds = in_turns(starts)["seconds"]
    return (
        markdown(table, {"Milliseconds a cheque": "{ms:.1f}", "Times as fast": "{ratio:.1f}"})
        + f"\n\n`digit-keras predict` with that file and one picture takes "
        f"{seconds['predict']:.2f} s from start to end, and `import keras` "
        f"{seconds['import']:.2f} s."
    )
