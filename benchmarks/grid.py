"""The default settings beside plain Adam for the same time, on data of many sizes and kinds."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks import datasets
from benchmarks.contenders import Contender, Result, ours, plain_adam
from benchmarks.turns import in_turns, markdown
from digit_keras.data.pictures import Pictures

_LABELS: dict[str, Callable[[Pictures], Pictures]] = {
    "Clean": lambda pictures: pictures,
    "A fifth mislabelled": partial(datasets.mislabelled, share=0.2),
    "Unbalanced": datasets.unbalanced,
}


def _pair(data: Path) -> Contender:
    def measure(seed: int) -> Result:
        own = ours(data=data)(seed)
        return own | {"adam": plain_adam(data, own["seconds"])(seed)["accuracy"]}

    return measure


def grid(scratch: Path) -> str:
    """PHOTOS names a folder of 2,000 photographed digits; without it, they are left out."""
    kinds = {
        "Digits": (datasets.parts_of(), (500, 5000, 60_000, 600_000)),
        "Fashion-MNIST": (datasets.fashion_mnist(), (500, 5000, 60_000)),
    }
    if folder := os.environ.get("PHOTOS"):
        kinds["Photos"] = datasets.parts_of(folder), (500, 1500)
    rows = {}
    for kind, ((train, test), counts) in kinds.items():
        for count in counts:
            pictures = datasets.first(count, train)
            cells = {
                name: (
                    _pair(datasets.write_npz(scratch / f"{name}.npz", change(pictures), test)),
                    1,
                )
                for name, change in _LABELS.items()
            }
            table = in_turns(cells)
            rows[f"{kind}, {count:,}"] = dict(table.iterrows())
    columns = {name: f"{{{name}[accuracy]:.2%}} against {{{name}[adam]:.2%}}" for name in _LABELS}
    columns |= {
        "Seconds, clean": "{Clean[seconds]:.1f}",
        "Seconds of all else": "{Clean[other_seconds]:.1f}",
        "Peak memory": "{Clean[peak_gb]:.2f} GB",
    }
    return markdown(pd.DataFrame.from_dict(rows, orient="index"), columns)
