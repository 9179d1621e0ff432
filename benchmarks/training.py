"""The suites that set our training against the peers'. Each returns Markdown."""

import itertools
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from benchmarks import datasets
from benchmarks.contenders import (
    Contender,
    json_from,
    keras_peer,
    on_this_processor,
    ours,
    torch_peer,
)
from benchmarks.turns import in_turns, markdown
from digit_keras.data.sources import BUNDLED_MNIST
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


def short(scratch: Path) -> str:
    """The curve's first seconds."""
    entries = {
        PEER: (_peer(), 5),
        "`tiny`": (ours(arch="tiny", validation=0), 5),
        "`fast`": (ours(arch="fast", validation=0), 5),
        "`big`": (ours(arch="big", validation=0), 5),
    }
    return _part_of_curve("short", _against_peer(entries))


def bfloat16(scratch: Path) -> str:
    """Both sides with all that the processor has. P is the quicker of the peer's two ways."""
    entries = {PEER: (_peer(), 3), f"{PEER}, autocast": (_peer("--autocast"), 3)}
    for arch, runs in {"tiny": 3, "fast": 3, "big": 3, "best": 1}.items():
        entries[f"`{arch}`"] = (ours(arch=arch, validation=0, precision="bfloat16"), runs)
    with on_this_processor():
        table = in_turns(entries)
    return markdown(table.assign(in_p=table["seconds"] / table["seconds"][:2].min()), _AGAINST_PEER)


def long(scratch: Path) -> str:
    """The rest of the curve."""
    entries = {
        PEER: (_peer(), 5),
        "PyTorch peer, 4 epochs": (_peer("--epochs", 4), 2),
        "PyTorch peer, 8 epochs": (_peer("--epochs", 8), 1),
        "Keras peer": (keras_peer(BUNDLED_MNIST), 1),
        "`best`": (ours(arch="best", validation=0), 2),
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
            # The curves rise, so above and to the left is clear of them, as is beyond their ends.
            offset, side = ((8, -3), "left") if name == rows.index[-1] else ((-3, 6), "right")
            ax.annotate(text, place, offset, textcoords="offset points", ha=side, fontsize=9)
    ax.set(xscale="log", xlabel="Training time, in P", ylabel="Accuracy on MNIST's test set (%)")
    ax.set_xlim(table["in_p"].min() / 2, 3 * table["in_p"].max())
    ax.margins(y=0.1)
    ax.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    ax.legend(frameon=False, loc="upper left")
    figure.savefig(PLOT, dpi=130)


def kaggle(scratch: Path) -> str:
    """The competition's sizes: the first 42,000 of MNIST, scored on the other 28,000.

    Accuracy alone is measured, so the runs take the processor's quickest precision and two workers.
    """
    train, test = datasets.parts_of()
    rest = train.take(np.arange(42_000, 60_000)).joined(test)
    data = datasets.write_npz(scratch / "kaggle.npz", datasets.first(42_000, train), rest)
    five: dict[str, Any] = {"arch": "best", "validation": 0, "members": 5, "workers": 2}
    entries = {
        "`fast`, default settings": (ours(data=data), 3),
        "`fast`, `pseudo_labels`": (ours(data=data, pseudo_labels=True), 3),
        "`best`, `members=5`, `pseudo_labels`": (ours(data=data, **five, pseudo_labels=True), 1),
    }
    with on_this_processor():
        return markdown(in_turns(entries), {name: _SCORES[name] for name in ("Runs", "Accuracy")})


def textbook(scratch: Path) -> str:
    """The classic recipe's pace: ours over one epoch of 16,000 pictures, with its tracing."""
    train, test = datasets.parts_of()
    data = datasets.write_npz(scratch / "textbook.npz", datasets.first(16_000, train), test)
    rows = {}
    for arch in ("small", "medium", "big"):
        classic = ours(arch=arch, data=data, recipe="classic", epochs=1)
        pace = in_turns({"ours": (classic, 1), "peer": (torch_peer(arch, data), 1)})
        rows[f"`{arch}`"] = pace["images_per_second"]
    table = pd.DataFrame(rows).T.assign(ratio=lambda t: t["ours"] / t["peer"])
    columns = {"Pictures a second": "{ours:,.0f}", "The peer's": "{peer:,.0f}"}
    return markdown(table, columns | {"Ratio": "{ratio:.1f}"})


def wrong_labels(scratch: Path) -> str:
    """The default settings on 5,000 pictures, some mislabelled at random or as the next digit."""
    train, test = datasets.parts_of()
    entries: dict[str, tuple[Contender, int]] = {}
    for share, way in itertools.product((0.1, 0.3), ("at random", "by habit")):
        wrong = datasets.mislabelled(datasets.first(5000, train), share, by_habit=way == "by habit")
        data = datasets.write_npz(scratch / f"{len(entries)}.npz", wrong, test)
        entries[f"{share:.0%} wrong, {way}"] = (ours(data=data), 2)
    return markdown(in_turns(entries), _SCORES | {"The report's estimate": "{wrong_labels:.1%}"})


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
