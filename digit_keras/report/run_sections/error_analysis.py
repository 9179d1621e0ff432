"""Where the model goes wrong: by class, picture by picture, and where the label may be at fault."""

from digit_keras import plots
from digit_keras.analysis import metrics
from digit_keras.analysis.metrics import counted
from digit_keras.analysis.results import Results
from digit_keras.plots.classes import MAX_WITH_NUMBERS
from digit_keras.report.blocks import Block, Gallery, Row, Table
from digit_keras.report.chart import Chart
from digit_keras.report.page import Section
from digit_keras.report.run_sections.common import MAX_CLASSES, NOT_SCORED, Evidence, scored_tiles

_PAIRS, _ERRORS_OPEN, _ERRORS_FOLDED = 10, 50, 100
# The MNIST test pictures that cleanlab's study lists as mislabelled, counted from 0.
_KNOWN_WRONG_LABELS = (947, 1621, 1901, 2462, 2597, 3558, 5937, 6651, 6783, 9729)


def classes(run: Results) -> Section:
    title = "Character by character" if run.reads_numbers else "Class by class"
    if run.split is None:
        return Section("classes", title, [NOT_SCORED])
    pairs_and_classes = run.class_by_class(run.labelled_predictions)
    many = len(run.confusion) > MAX_WITH_NUMBERS
    matrix = Chart(
        lambda ax: plots.confusion_matrix(*pairs_and_classes, ax=ax),
        alt="Confusion matrix, with a row for each label. The tables give its main numbers.",
        caption="Confusion matrix, as a percentage of each row",
        size=(8.4, 8.0) if many else (5.6, 5) if len(run.confusion) > 12 else (4.6, 4.2),
    )
    pairs = metrics.confused_pairs(run.confusion).head(_PAIRS)
    pairs.columns = ["Label", "Read as", "Times", "Share of label"]
    confused = Table(pairs, "Most confused pairs", {"Share of label": ".1%"}, bars=["Times"])
    scores = run.per_class.rename(columns=str.capitalize)
    if many:
        scores = scores.sort_values("F1", kind="stable")
    return Section(
        "classes",
        title,
        [
            f"On the {run.split} pictures. Recall is the share of a class that is read correctly, "
            "and precision the share of its guesses that are right. F1 is their harmonic mean.",
            "Each answer is lined up with its label. A character that was dropped is read as "
            '"none", and one that was added has that label.' * run.reads_numbers,
            *([matrix] if pairs.empty else [matrix, confused] if many else [Row(matrix, confused)]),
            Table(
                scores.reset_index(names="Class").rename(
                    columns={"Pictures": "Count"} if run.reads_numbers else {}
                ),
                "Scores for each class" + (", weakest first" if many else ""),
                formats=dict.fromkeys(["Precision", "Recall", "F1"], ".2%"),
                bars=["Errors"],
                most_rows=MAX_CLASSES,
            ),
        ],
    )


def errors(run: Results, evidence: Evidence) -> Section:
    if run.split is None:
        return Section("errors", "Errors", [NOT_SCORED])
    blocks: list[Block | str] = []
    for split in run.scores:
        wrong = metrics.errors(run.for_split(split))
        if wrong.empty:
            blocks.append(f"No {split} picture was misread.")
            continue
        shown = _ERRORS_OPEN if split == run.split else 0
        tiles = scored_tiles(wrong.head(shown + _ERRORS_FOLDED), evidence)
        for part, start, folded in (tiles[:shown], 0, False), (tiles[shown:], shown, True):
            if part:
                caption = (
                    f"{split.capitalize()} errors {start + 1} to {start + len(part)} "
                    f"of {len(wrong):,}"
                )
                blocks.append(Gallery(part, caption, folded=folded))
    key = (
        "Most confident first. Under each picture: its label → the guess, the confidence, and its "
        "file or its number in the data (#1 is the first). The table of predictions has them all."
    )
    any_wrong = run.predictions_with_confidence["wrong"].any()
    return Section("errors", "Errors", [key if any_wrong else None, *blocks])


def labels(run: Results, evidence: Evidence) -> Section:
    title = "Likely wrong labels"
    if run.split is None:
        return Section("labels", title, [NOT_SCORED])
    suspects = {
        split: metrics.suspect_labels(run.for_split(split))
        for split in run.scores
        if not run.is_composed(split)
    }
    if not suspects:
        return Section("labels", title, ["The lines are composed, so their labels are known."])
    galleries = [
        Gallery(
            scored_tiles(pictures, evidence),
            f"{counted(len(pictures), f'{split} label')} to check",
            folded=split != run.split,
        )
        for split, pictures in suspects.items()
        if len(pictures)
    ]
    if not galleries:
        return Section("labels", title, ["None: the model rules out no label."])
    text = (
        f"Misread pictures whose label the model gives under {metrics.SUSPECT_BELOW:.0%}, least "
        "likely first. Under each: its label → the guess, and the confidence in the guess. The "
        "better the model, the likelier it is that the label is at fault."
    )
    if run.record["data"]["bundled"] and "test" in suspects:
        known = {str(index + 1) for index in _KNOWN_WRONG_LABELS}
        found = suspects["test"]["id"].isin(known).sum()
        text += (
            f" These include {found} of the {len(known)} MNIST test pictures that cleanlab's "
            "study lists as mislabelled."
        )
    return Section("labels", title, [text, *galleries])
