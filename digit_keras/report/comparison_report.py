"""The page that compares runs, made from their folders alone."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from digit_keras.analysis.comparison import SIGNIFICANCE, Ranking, differing_settings
from digit_keras.analysis.metrics import counted
from digit_keras.analysis.results import Results
from digit_keras.plots.runs import MAX_NAMED, accuracy_against, accuracy_bars, overlaid_curves
from digit_keras.records.run_folder import RunFolder
from digit_keras.records.schema import RunRecord
from digit_keras.report.blocks import Block, Lead, Link, Note, Row, Table
from digit_keras.report.chart import Chart
from digit_keras.report.comparison_errors import confusion_matrices, disagreements
from digit_keras.report.links import link
from digit_keras.report.page import Section

Blocks = Iterator[Block | str | None]

_OPEN_PAIRS, _MAX_PAIRS = 10, 500


def comparison_sections(
    table: pd.DataFrame,
    ranked: Sequence[Ranking],
    runs: Mapping[str, Results],
    folders: Mapping[str, RunFolder],
    page: Path,
    splits: Sequence[str],
) -> list[Section]:
    """The sections for `table`, which is `standings(runs, ranked)`, to be written at `page`."""
    runs = {name: runs[name] for name in table["run"]}
    links = {name: link(name, folder.report_path, page) for name, folder in folders.items()}
    groups = [
        (f"Group {number}: " if len(ranked) > 1 else "", ranking, table[table["group"] == number])
        for number, ranking in enumerate(ranked, 1)
    ]
    comparable = [group for group in groups if len(group[1].runs) > 1]
    sections: dict[tuple[str, str], Sequence[Block | str | None]] = {
        ("ranking", "Ranking"): [
            *_caveats(table, ranked, runs, splits),
            *(block for group in groups for block in _ranking(*group, links)),
        ],
        ("accuracy", "Accuracy and cost"): [
            block for prefix, _, rows in comparable for block in _accuracy(prefix, rows)
        ],
        ("pairs", "Is the difference real?"): [*_pairs(comparable)],
        ("curves", "Training curves"): [
            block for prefix, ranking, _ in comparable for block in _curves(prefix, ranking)
        ],
        ("confusion", "Confusion matrices"): [*confusion_matrices(ranked)],
        ("disagreements", "Where they disagree"): [
            disagreements(prefix, ranking, folders) for prefix, ranking, _ in comparable
        ],
        ("settings", "Settings that differ"): [_settings(runs)],
        ("models", "Architectures"): [_architectures(runs)],
    }
    nothing = ["This needs runs that were scored on the same labelled pictures."]
    return [Section(key, title, blocks or nothing) for (key, title), blocks in sections.items()]


def _caveats(
    table: pd.DataFrame,
    ranked: Sequence[Ranking],
    runs: Mapping[str, Results],
    splits: Sequence[str],
) -> Blocks:
    if len(ranked) > 1:
        yield Note(
            "Scored on different data",
            f"These runs are not ranked together. They form {len(ranked)} groups, each with its "
            "own pictures. For one ranking, give them all the same test_data, or the same data, "
            "validation and split_seed.",
            warning=True,
        )
    if unscored := table["run"][table["group"].isna()].tolist():
        yield Note(
            "Not ranked",
            f"These have no labelled {' or '.join(splits)} pictures: {', '.join(unscored)}. "
            "Train with validation above 0 for a score.",
            warning=True,
        )
    if guessed := [name for name, run in runs.items() if run.record["config"]["pseudo_labels"]]:
        yield Note(
            "Trained with pseudo_labels",
            f"These trained on their own guesses for the test pictures: {', '.join(guessed)}. A "
            "lead on those pictures may not hold on new ones.",
            warning=True,
        )
    if "test" not in splits:
        yield "This page uses validation data alone, so choosing by it leaves the test scores fair."


def _p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _ranking(
    prefix: str, ranking: Ranking, rows: pd.DataFrame, links: Mapping[str, Link | str]
) -> Blocks:
    yield Lead(prefix + ranking.headline)
    yield ranking.verdict
    bounds = zip(rows["low"], rows["high"], strict=True)
    columns = {
        "#": rows["rank"].astype(int),
        "Run": rows["run"].map(links),
        "Accuracy": rows["accuracy"],
        "Errors": rows["errors"].astype(int),
        "p against #1": rows["p_adjusted"],
        "Seconds": rows["seconds"],
        "95% interval": [f"{low:.2%}\u00a0to\u00a0{high:.2%}" for low, high in bounds],
        "Parameters": rows["parameters"],
    }
    yield Table(
        pd.DataFrame(columns),
        f"On {ranking.pictures}",
        formats={"Accuracy": ".2%", "p against #1": _p_value, "Seconds": ",.1f"},
        bars=["Errors"],
        highest_first=["Accuracy", "95% interval"],
        sortable=True,
    )


def _legend_key(runs: int) -> str:
    return f" The best {MAX_NAMED} runs are named, and the rest are grey." * (runs > MAX_NAMED)


def _accuracy(prefix: str, rows: pd.DataFrame) -> Blocks:
    yield (
        f"{prefix}Each bar is a 95% interval. Runs whose bars overlap may still differ: the paired "
        f"test below is sharper.{_legend_key(len(rows))}"
    )
    yield Chart(
        lambda ax: accuracy_bars(rows, ax=ax),
        alt="Each run's accuracy and interval. The ranking has the numbers.",
        caption="Accuracy",
        size=(5.2, 0.8 + max(1, 0.22 * len(rows))),
    )
    yield Row(
        *(
            Chart(
                partial(lambda cost, ax: accuracy_against(rows, cost, ax=ax), cost),
                alt=f"Each run's accuracy against its {words}. The ranking has the numbers.",
                caption=f"Against {words}",
            )
            for cost, words in {"seconds": "training time", "parameters": "size"}.items()
            if rows[cost].notna().any()
        )
    )


def _pairs(comparable: Sequence[tuple[str, Ranking, pd.DataFrame]]) -> Blocks:
    if comparable:
        yield (
            "McNemar's exact test counts the pictures that only one run of a pair reads correctly, "
            "and p is the chance of so uneven a split between equals. Many pairs give luck many "
            "tries, so p is adjusted by Holm's method; a pair differs if that is below "
            f"{SIGNIFICANCE}. The test is of these trained models: another seed gives another."
        )
    for prefix, ranking, _ in comparable:
        many = len(ranking.pairs) > _OPEN_PAIRS
        if many:
            yield _pairs_table(ranking.leaders_pairs, f"{prefix}The leader against each other run")
        yield _pairs_table(ranking.pairs, prefix + counted(len(ranking.pairs), "pair"), many)


def _pairs_table(pairs: pd.DataFrame, caption: str, folded: bool = False) -> Table:
    columns = {
        "A": pairs["first"],
        "B": pairs["second"],
        "Verdict": pairs["different"].map({True: "A is better", False: "no clear difference"}),
        "Adjusted p": pairs["p_adjusted"],
        "p": pairs["p"],
        "Only A right": pairs["only_first_right"],
        "Only B right": pairs["only_second_right"],
    }
    formats = dict.fromkeys(["p", "Adjusted p"], _p_value)
    return Table(pd.DataFrame(columns), caption, formats, folded=folded, most_rows=_MAX_PAIRS)


def _curves(prefix: str, ranking: Ranking) -> Blocks:
    histories = {name: run.history for name, run in ranking.runs.items()}
    if all(history.empty for history in histories.values()):
        yield f"{prefix}None of these runs has a history of training."
        return
    smoothed = any(run.recipe["label_smoothing"] for run in ranking.runs.values())
    histories = {name: history.dropna(subset="loss") for name, history in histories.items()}
    clock = "seconds" if all(h["seconds"].notna().all() for h in histories.values()) else "epoch"
    unvalidated = any(len(h) and h["val_loss"].isna().all() for h in histories.values())
    yield (
        f"{prefix}On each run's validation pictures, or a sample of them."
        + " A dashed line is on training pictures: that run held none out." * unvalidated
        + " The tuned recipe's loss includes label smoothing, so it lies higher than another "
        "recipe's would." * smoothed + _legend_key(len(histories))
    )
    yield Row(
        *(
            Chart(
                partial(lambda axes, ax: overlaid_curves(histories, *axes, ax=ax), axes),
                alt="Each run's {} by {}. Its history.csv has the numbers.".format(*axes),
                caption=axes[0].capitalize(),
            )
            for axes in [("loss", "epoch"), ("accuracy", clock)]
        )
    )


def _settings(runs: Mapping[str, Results]) -> Table | str:
    settings = differing_settings(runs)
    if settings.columns.empty:
        return "None: the runs have the same settings and training data."
    worded = settings.map(lambda value: f"{value:g}" if isinstance(value, float) else str(value))
    return Table(worded.reset_index(names="Run"), sortable=True)


def _architectures(runs: Mapping[str, Results]) -> Table:
    table = pd.DataFrame(
        {
            "Architecture": run.record["config"]["arch"],
            "Parameters of one network": run.record["parameters"],
            "Layers, each with its output's shape": _layers(run.record),
        }
        for run in runs.values()
    )
    return Table(table.drop_duplicates(), bars=["Parameters of one network"])


def _layers(record: RunRecord) -> str:
    return " → ".join(
        f"{layer['kind']}\u00a0{'×'.join(str(size) for size in layer['shape'] or () if size)}"
        for layer in record["layers"]
    )
