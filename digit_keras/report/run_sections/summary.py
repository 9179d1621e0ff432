"""How good the model is, and what it said about the test data."""

from pathlib import Path

import pandas as pd

from digit_keras.analysis import metrics
from digit_keras.analysis.characters import NONE
from digit_keras.analysis.findings import MIN_PICTURES, findings
from digit_keras.analysis.metrics import counted
from digit_keras.analysis.results import Results
from digit_keras.messages import printable
from digit_keras.report.blocks import Cards, Code, Gallery, Lead, Note, Table
from digit_keras.report.page import Section
from digit_keras.report.run_sections.common import MAX_CLASSES, Evidence, scored_tiles
from digit_keras.report.run_sections.record import command

_LEAST_CONFIDENT, _TIES_NAMED = 20, 3


def summary(run: Results, folder: Path) -> Section:
    record, found = run.record, findings(run)
    seconds, pace = record["seconds"]["train"], record["images_per_second"]
    cards = {
        **({"Training time": f"{seconds:,.1f} s"} if seconds else {}),
        **({"Pictures a second": f"{pace:,.0f}"} if pace else {}),
        "Parameters": f"{run.parameters:,}",
    }
    took = f" in {seconds:,.1f} s" if seconds else ""
    if run.split:
        score = run.scores[run.split]
        lead = f"{metrics.headline(score, run.split, record)}{took and f', trained{took}'}."
        accuracy = score["accuracy"]
        cards = {"Accuracy": f"{accuracy:.2%}", "Error rate": f"{1 - accuracy:.2%}", **cards}
    else:
        lead = (
            f"Trained on {counted(record['data']['counts']['train'], 'picture')}{took}, "
            "and not scored: no labelled pictures were held out."
        )
    return Section(
        "summary",
        "Summary",
        [
            Lead(lead),
            f"The {record['config']['arch']} model, in {printable(folder)}.",
            by_character(run),
            _before_fine_tuning(run),
            most_confused_pair(run),
            None
            if run.split
            else "For a score, set validation above 0 or give labelled test_data.",
            Cards(cards),
            _origin(run),
            *(Note("Note", note, warning=True) for note in record["notes"]),
            *(Note(finding.title, finding.text, warning=True) for finding in found),
            None if found or record["notes"] else _no_findings(run),
            _scores(run) if run.split else None,
        ],
    )


def by_character(run: Results) -> str | None:
    if not (run.split and run.reads_numbers):
        return None
    accuracy = run.scores[run.split]["character_accuracy"]
    return f"A number counts only if all of it is right. By character, {accuracy:.2%} is."


def _origin(run: Results) -> Note | None:
    if run.is_composed(run.split):
        return Note(
            "Scored on composed lines",
            "These numbers were put together from held-out digits, on made-up paper. To learn how "
            "it reads your own, label some and use digit-keras evaluate.",
        )
    if run.record["origin"] == "recorded":
        return Note(
            "Not trained by digit_keras",
            "This model was trained by its owner's code, and recorded afterwards. Its scores are "
            "fair only if it was never trained on the validation or test pictures.",
        )
    if runs := run.record.get("blend_of"):
        return Note("A blend", f"It averages the probabilities of these runs: {', '.join(runs)}.")
    return None


def _before_fine_tuning(run: Results) -> str | None:
    before = run.score_before
    if not (run.split and before):
        return None
    return f"Before fine-tuning: {metrics.headline(before, run.split, run.record)}."


def most_confused_pair(run: Results) -> str | None:
    pairs = metrics.confused_pairs(run.confusion)
    if pairs.empty:
        return None
    count = pairs["count"].max()
    tied = pairs[pairs["count"] == count]
    if count == 1 and len(tied) > _TIES_NAMED:
        return "No mistake was made twice."
    fates = [_fate(run, pair.label, pair.guess) for pair in tied.head(_TIES_NAMED).itertuples()]
    more = f", and {len(tied) - len(fates):,} more" * (len(tied) > len(fates))
    times = counted(count, "time") + " each" * (len(tied) > 1)
    return f"Most often confused: {', '.join(fates)}{more} ({times})."


def _fate(run: Results, label: str, guess: str) -> str:
    if run.reads_numbers and NONE in (label, guess):
        return f"{guess} added" if label == NONE else f"{label} dropped"
    return f"{label} read as {guess}"


def _no_findings(run: Results) -> Note:
    if (scored := len(run.labelled_predictions)) < MIN_PICTURES:
        text = (
            f"Most checks need {MIN_PICTURES} scored pictures, and this run has {scored or 'none'}."
        )
        return Note("Too little to judge by", text)
    unchecked = (
        ""
        if "validation" in run.scores or run.reads_numbers
        else " Overfitting needs validation data to be checked."
    )
    return Note("No findings", f"No check on this run raised a concern.{unchecked}")


def _scores(run: Results) -> Table:
    before, rows = run.record["scores_before"] or {}, {}
    for split, score in run.scores.items():
        name = split + (
            ", out of fold" if split != "test" and run.record["config"]["folds"] else ""
        )
        if earlier := before.get(split):
            rows[f"{name}, before fine-tuning"] = earlier
            name += ", after"
        rows[name] = score
    table = pd.DataFrame(
        {
            "Scored on": name,
            "Accuracy": score["accuracy"],
            "95% interval": "{:.2%}\u00a0to\u00a0{:.2%}".format(*score["interval"]),
            "Errors": score["errors"],
            "Pictures": score["count"],
            "Log loss": score["loss"],
        }
        for name, score in rows.items()
    )
    return Table(table, formats={"Accuracy": ".2%", "Log loss": ".4f"})


def submission(run: Results, evidence: Evidence) -> Section:
    test, title = run.for_split("test"), "Predictions"
    if test.empty:
        return Section("submission", title, ["There was no test data, so there is no submission."])
    trained = run.label_counts["train"]
    mix = {
        "Class": run.classes,
        "Guesses": run.guess_counts,
        "Share of guesses": run.guess_counts / len(test),
        "Share of training": trained / trained.sum(),
    }
    shares = ["Share of guesses", "Share of training"]
    return Section(
        "submission",
        title,
        [
            f"submission.csv has a guess for each of {counted(len(test), 'test picture')}, and "
            "predictions.csv has every class's probability.",
            *(_not_the_competition(run, len(test)) if run.record["data"]["bundled"] else []),
            Table(
                pd.DataFrame(mix),
                "Predicted labels. They should follow the training mix",
                formats=dict.fromkeys(shares, ".1%"),
                bars=shares,
                most_rows=MAX_CLASSES,
            ),
            Gallery(
                scored_tiles(test.nsmallest(_LEAST_CONFIDENT, "confidence"), evidence),
                "The least sure guesses",
            ),
        ],
    )


def _not_the_competition(run: Results, rows: int) -> list[Note | Code]:
    again = {
        "trained": command(run.record, data="digit-recognizer.zip", test_data=None),
        "recorded": 'data = digit_keras.load_dataset("digit-recognizer.zip")',
        "blended": "digit-keras train --data digit-recognizer.zip",
    }[run.record["origin"]]
    return [
        Note(
            "This is not the competition's submission",
            f"Its {rows:,} rows are for MNIST's own test set, and Kaggle's Digit Recognizer has "
            "28,000 in another order. To enter it, train on Kaggle's data:",
        ),
        Code(f"kaggle competitions download -c digit-recognizer\n{again}"),
    ]
