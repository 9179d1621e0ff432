"""The suites that set our training against the peers'. Each returns Markdown."""

import itertools
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter
from scipy import ndimage

from benchmarks.contenders import Contender, json_from, keras_peer, ours, torch_peer
from benchmarks.turns import in_turns, markdown
from digit_keras.data.pictures import Pictures
from digit_keras.data.sources import BUNDLED_MNIST, load_dataset
from digit_keras.plots.style import PALETTE

PLOT = Path(__file__).parent.parent / "docs" / "images" / "curve.png"
PEER = "PyTorch peer, 1 epoch"

_SCORES = {"Runs": "{runs:.0f}", "Accuracy": "{accuracy:.3%}", "Seconds": "{seconds:.2f}"}
_AGAINST_PEER = _SCORES | {"Range": "{worst:.2%} to {top:.2%}", "Time in P": "{in_p:.2f}"}

_MATMUL_RATE = """
import json, time
import keras
from digit_keras.network.devices import find_device

dtype = find_device("auto").fastest_dtype
square, times = keras.ops.cast(keras.random.normal((2048, 2048)), dtype), []
for _ in range(20):
    start = time.perf_counter()
    keras.ops.convert_to_numpy((square @ square)[0, 0])
    times.append(time.perf_counter() - start)
print(json.dumps({"gflops": 2 * 2048**3 / min(times) / 1e9, "dtype": dtype}))
"""


def _peer(*options: object) -> Contender:
    return torch_peer("one-cycle", BUNDLED_MNIST, *options)


def _against_peer(entries: dict[str, tuple[Contender, int]], peer: str = PEER) -> pd.DataFrame:
    table = in_turns(entries)
    return table.assign(in_p=table["seconds"] / table.loc[peer, "seconds"])


def _write(path: Path, train: Pictures, test: Pictures) -> Path:
    parts = {"train": train, "test": test}
    arrays = {f"x_{name}": part.pixels for name, part in parts.items()}
    arrays |= {f"y_{name}": np.asarray(part.labels, "uint8") for name, part in parts.items()}
    np.savez(path, allow_pickle=False, **arrays)
    return path


def _load(source: str | Path = BUNDLED_MNIST) -> tuple[Pictures, Pictures]:
    dataset = load_dataset(source)
    assert dataset.test is not None
    return dataset.train, dataset.test


def short(scratch: Path) -> str:
    """The curve's first seconds."""
    entries = {
        PEER: (_peer(), 5),
        "`tiny`": (ours(arch="tiny", validation=0), 5),
        "`fast`": (ours(arch="fast", validation=0), 5),
    }
    return _part_of_curve("short", _against_peer(entries))


def long(scratch: Path) -> str:
    """The rest of the curve, to ten minutes."""
    entries = {
        PEER: (_peer(), 5),
        "PyTorch peer, 4 epochs": (_peer("--epochs", 4), 3),
        "PyTorch peer, 8 epochs": (_peer("--epochs", 8), 2),
        "Keras peer": (keras_peer(BUNDLED_MNIST), 1),
        "`best`": (ours(arch="best", validation=0), 3),
        "`best`, `members=5`": (ours(arch="best", validation=0, members=5), 1),
    }
    return _part_of_curve("long", _against_peer(entries))


def _part_of_curve(suite: str, table: pd.DataFrame) -> str:
    """Redraw the plot with these points in place of the suite's last, and give the tables."""
    points = table[["in_p", "accuracy"]].round(5)
    points.to_csv(PLOT.with_name(f"curve-{suite}.csv"))
    parts = [
        pd.read_csv(path, index_col="name") for path in sorted(PLOT.parent.glob("curve-*.csv"))
    ]
    _plot(pd.concat(parts).groupby("name").mean().sort_values("in_p"))

    limit = json_from(sys.executable, "-c", _MATMUL_RATE)
    own = table.dropna(subset="gflops").assign(share=lambda t: t["gflops"] / limit["gflops"])
    efficiency = {
        "GFLOP/s": "{gflops:.0f}",
        "Share of the limit": "{share:.0%}",
        "Peak memory": "{peak_gb:.2f} GB",
        "Calibration error": "{calibration_error:.2%}",
    }
    return (
        f"{markdown(table, _AGAINST_PEER)}\n\nThe limit is a 2048 × 2048 matrix multiply in "
        f"{limit['dtype']}: {limit['gflops']:.0f} GFLOP/s.\n\n{markdown(own, efficiency)}"
    )


def _plot(table: pd.DataFrame) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    ax = figure.subplots()
    families = {"digit_keras": "`", "PyTorch one-cycle recipe": "PyTorch", "Stock Keras": "Keras"}
    for (family, prefix), colour, marker in zip(families.items(), PALETTE, "os^", strict=False):
        rows = table[table.index.str.startswith(prefix)]
        ax.plot(rows["in_p"], 100 * rows["accuracy"], marker=marker, color=colour, label=family)
        for name, row in rows.iterrows():
            text = str(name).replace("`", "").rpartition("peer")[2].lstrip(", ")
            place = row["in_p"], 100 * row["accuracy"]
            ax.annotate(text, place, (6, -11), textcoords="offset points", fontsize=9)
    ax.set(xscale="log", xlabel="Training time, in P", ylabel="Accuracy on MNIST's test set (%)")
    ax.set_xlim(right=5 * table["in_p"].max())
    ax.margins(y=0.1)
    ax.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    ax.legend(frameon=False, loc="upper left")
    figure.savefig(PLOT, dpi=130)


def kaggle(scratch: Path) -> str:
    """The competition's sizes: the first 42,000 of MNIST, scored on the other 28,000."""
    train, test = _load()
    rest = train.take(np.arange(42_000, 60_000)).joined(test)
    data = _write(scratch / "kaggle.npz", train.take(np.arange(42_000)), rest)
    entries = {
        PEER: (_peer(), 3),
        "`fast`, default settings": (ours(data=data), 3),
        "`best`, `members=5`": (ours(arch="best", data=data, validation=0, members=5), 1),
    }
    return markdown(_against_peer(entries), _AGAINST_PEER)


def textbook(scratch: Path) -> str:
    """Tuned against classic on 42,000 pictures, with the share held out that classic holds out."""
    train, test = _load()
    data = _write(scratch / "textbook.npz", train.take(np.arange(42_000)), test)
    rows = {}
    for arch in ("small", "medium", "big", "mlp"):
        entries = {
            "tuned": (ours(arch=arch, data=data, validation=1 / 21 if arch == "mlp" else 0.2), 3),
            "classic": (ours(arch=arch, data=data, recipe="classic"), 1),
        }
        if arch != "mlp":
            entries["peer"] = (torch_peer(arch, data), 2)
        table = in_turns(entries)
        tuned, classic = table.loc["tuned"], table.loc["classic"]
        pace = table["images_per_second"].get("peer", np.nan)
        peer_seconds = classic["seconds"] * classic["images_per_second"] / pace
        rows[f"`{arch}`"] = {
            "tuned": tuned,
            "classic": classic,
            "pace": pace,
            "faster": classic["images_per_second"] / pace,
            "of_classic": classic["seconds"] / tuned["seconds"],
            "of_peer": peer_seconds / tuned["seconds"],
        }
    columns = {
        "Tuned": "{tuned[accuracy]:.2%} in {tuned[seconds]:.1f} s",
        "Classic": "{classic[accuracy]:.2%} in {classic[seconds]:.0f} s",
        "Tuned's time, of classic's": "1/{of_classic:.0f}",
        "Of the peer's": "1/{of_peer:.0f}",
        "Classic's pictures a second": "{classic[images_per_second]:,.0f}",
        "The peer's": "{pace:,.0f}",
        "Ratio": "{faster:.1f}",
    }
    return markdown(pd.DataFrame.from_dict(rows, orient="index"), columns)


def sizes(scratch: Path) -> str:
    """The default settings on 500 to 600,000 pictures. The largest set is MNIST, moved ten ways."""
    train, test = _load()
    moves = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1)] + [(0, 2)]
    moved = np.concatenate([ndimage.shift(train.pixels, (0, *move), order=0) for move in moves])
    labels = np.tile(np.asarray(train.labels), len(moves))
    large = Pictures(moved, labels, np.arange(len(moved)), "moved")
    entries = {}
    for count in (500, 5000, 60_000, 600_000):
        source = large if count > len(train) else train
        data = _write(scratch / f"{count}.npz", source.take(np.arange(count)), test)
        entries[f"{count:,} pictures"] = (ours(data=data), 2)
    columns = {"Seconds of all else": "{other_seconds:.2f}", "Peak memory": "{peak_gb:.2f} GB"}
    return markdown(in_turns(entries), _SCORES | columns)


def wrong_labels(scratch: Path) -> str:
    """The default settings on 5,000 pictures, some mislabelled at random or as the next digit."""
    train, test = _load()
    train, random = train.take(np.arange(5000)), np.random.default_rng(100)
    entries: dict[str, tuple[Contender, int]] = {}
    for share, way in itertools.product((0.1, 0.3), ("at random", "by habit")):
        steps = random.integers(1, 10, len(train)) if way == "at random" else 1
        labels = np.asarray(train.labels, int) + steps * (random.random(len(train)) < share)
        data = _write(scratch / f"{len(entries)}.npz", replace(train, labels=labels % 10), test)
        entries[f"{share:.0%} wrong, {way}"] = (ours(data=data), 2)
    return markdown(in_turns(entries), _SCORES)


def fashion(scratch: Path) -> str:
    """Pictures that are not writing. FASHION_MNIST names its folder."""
    folder = os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist")
    data = _write(scratch / "fashion.npz", *_load(folder))
    entries = {"Keras peer": (keras_peer(data), 1), "`fast`": (ours(data=data, validation=0), 3)}
    table = _against_peer(entries, "Keras peer")
    return markdown(table, _SCORES | {"Share of the peer's time": "{in_p:.2f}"})


def gpu(scratch: Path) -> str:
    """Warm times are of a second run in the same process."""
    on_gpu: dict[str, Any] = {"device": "gpu", "validation": 0}
    entries = {
        f"{PEER}, warm": (_peer("--device", "cuda", "--warm"), 5),
        f"{PEER}, cold": (_peer("--device", "cuda"), 5),
        "`fast`, warm": (ours(**on_gpu, warm=True), 5),
        "`fast`, cold": (ours(**on_gpu), 5),
        "`best`, `members=5`": (ours(**on_gpu, arch="best", members=5), 1),
    }
    return markdown(_against_peer(entries, f"{PEER}, warm"), _AGAINST_PEER)
