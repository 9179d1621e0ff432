"""How the model behaves: its confidence, what upsets it, and what it looks at."""

import numpy as np
import pandas as pd

from digit_keras import plots
from digit_keras.analysis.calibration import coverage, reliability
from digit_keras.analysis.metrics import counted
from digit_keras.analysis.results import Results
from digit_keras.plots.pictures import saliency_colours, signed_colours
from digit_keras.report.blocks import Gallery, Row, Table, Tile
from digit_keras.report.chart import Chart
from digit_keras.report.page import Section
from digit_keras.report.run_sections.common import NOT_SCORED, Evidence, scored_tile, with_pixels

_CONFIDENCE_THRESHOLD, _THRESHOLD_FOR_NUMBERS = 0.99, 0.9


def calibration(run: Results) -> Section:
    title, record = "Confidence", run.record["calibration"]
    origin = (
        "It was fitted on the validation pictures"
        if record["fitted"]
        else "With too little validation data to fit one, it is "
        + ("the recipe's fixed temperature" if run.record["origin"] == "trained" else "left at 1")
    )
    temperature = (
        f"The saved model divides its logits by a temperature of {record['temperature']:.3g}, so "
        f"that a confidence of 99% should be right about 99 times in 100. {origin}"
        + (
            ", so these curves flatter it a little."
            if record["fitted"] and run.split != "test"
            else "."
        )
    )
    if run.reads_numbers:
        temperature = "The confidence is the chance that the whole number is right. " + (
            "It was calibrated on the validation lines."
            if record["fitted"]
            else "With too few real validation lines to calibrate it on, it is the network's own, "
            "which tends to be a little low."
        )
    if run.record["origin"] == "blended":
        temperature = "Each of the blend's runs keeps its own temperature."
    if run.split is None:
        return Section("calibration", title, [temperature, NOT_SCORED])
    confidence, right = run.labelled_predictions["confidence"], ~run.labelled_predictions["wrong"]
    bands = reliability(confidence, right)
    bands.columns = ["Pictures", "Mean confidence", "Accuracy", "95% from", "to"]
    threshold = _THRESHOLD_FOR_NUMBERS if run.reads_numbers else _CONFIDENCE_THRESHOLD
    sure = coverage(confidence, right).query(f"threshold >= {threshold}").tail(1)
    outcome = "".join(
        f"Answering only at {threshold:.0%} confidence or more covers "
        f"{row.answered:.1%} of the {run.split} pictures, and {row.accuracy:.2%} of those answers "
        "are right. "
        for row in sure.itertuples()
    )
    gap = run.scores[run.split]["calibration_error"]
    return Section(
        "calibration",
        title,
        [
            f"{outcome}The mean gap between confidence and accuracy is {gap:.2%}.",
            temperature,
            Row(
                Chart(
                    lambda ax: plots.reliability(confidence, right, ax=ax),
                    alt="Accuracy against confidence. The table below has the numbers.",
                    caption="Reliability, with 95% intervals",
                ),
                Chart(
                    lambda ax: plots.coverage(confidence, right, ax=ax),
                    alt=f"Accuracy against the share of pictures answered. {outcome}",
                    caption="Passing over the least sure pictures",
                ),
            ),
            Table(
                bands,
                "Reliability in numbers",
                formats=dict.fromkeys(bands.columns[1:], ".2%"),
                folded=True,
            ),
        ],
    )


def _describe_probed(run: Results, split: str, count: int) -> str:
    """The pictures that a probe ran on, in words."""
    if split == "train":
        blend = run.record["origin"] == "blended"
        why = "all that its runs keep" if blend else "for want of labelled ones held out"
        return f"{counted(count, 'training picture')}, {why}"
    seen = (
        ", which most folds trained on" if split != "test" and run.record["config"]["folds"] else ""
    )
    return counted(count, f"{split} picture") + seen


def robustness(run: Results, evidence: Evidence) -> Section:
    table = pd.DataFrame(
        {
            "distortion": evidence["robustness_distortions"],
            "amount": evidence["robustness_amounts"],
            "accuracy": evidence["robustness_accuracies"],
        }
    )
    kinds: dict[str, list[object]] = {}
    for row, pixels in zip(table.itertuples(), evidence["robustness_pixels"], strict=True):
        if row.amount != "none":
            alt = f"A picture under {row.distortion}, {row.amount}"
            tile = Tile(pixels, alt, [f"{row.accuracy:.1%}", row.amount])
            kinds.setdefault(row.distortion, [row.distortion]).append(tile)
    steps = pd.DataFrame(kinds.values()).rename(
        columns=lambda step: f"Step {step}" if step else "Kind"
    )
    split = str(evidence.get("robustness_split", evidence["probe_split"]))
    pictures = _describe_probed(run, split, int(evidence["robustness_count"]))
    return Section(
        "robustness",
        "Robustness",
        [
            f"Accuracy when pictures are turned, moved, speckled, or drawn with a thicker or "
            f"thinner pen. Measured on {pictures}. "
            f"Left as they are, {table['accuracy'][0]:.1%} of those are right.",
            Row(
                Chart(
                    lambda ax: plots.robustness(table, ax=ax),
                    alt="Accuracy at each step of each distortion. The table has the numbers.",
                    caption="Accuracy as each distortion grows",
                    size=(4.6, 4.6),
                ),
                Table(steps, "What the steps look like"),
            ),
        ],
    )


def inside(run: Results, evidence: Evidence) -> Section:
    filters = [
        Tile(signed_colours(weights), f"Filter {number}")
        for number, weights in enumerate(evidence.get("filters", ()), 1)
    ]
    maps = {
        "first_feature_maps": "One picture, then where each of those filters responds to it",
        "last_feature_maps": "The same picture at the last convolution: coarser, and more choosy",
    }
    points, wrong = evidence["map_points"], evidence["map_wrong"]
    probed = _describe_probed(run, str(evidence["probe_split"]), len(points))
    names = np.array(run.classes)[evidence["map_classes"]]
    return Section(
        "inside",
        "What the model sees",
        [
            "The layers are the first member's." if len(run.record["members"]) > 1 else None,
            Gallery(filters, "First-layer filters: red seeks ink, and blue its absence", small=True)
            if filters
            else None,
            *(
                _feature_maps(evidence["feature_map_input"], evidence[name], caption)
                for name, caption in maps.items()
                if name in evidence
            ),
            _saliency(run, evidence),
            Chart(
                lambda ax: plots.feature_map(points, names, wrong, ax=ax),
                alt="Pictures as points, in a cluster for each class, with errors as crosses.",
                caption="The last hidden layer, in two dimensions",
                size=(5.6, 4.8),
            ),
            f"Each point is one of {probed}, and a cross is an error. "
            "This is a linear view that is chosen to spread the classes out: how tight a cluster "
            "is means something, but which clusters are neighbours does not.",
        ],
    )


def _feature_maps(picture: np.ndarray, maps: np.ndarray, caption: str) -> Gallery:
    responses = np.maximum(maps, 0)
    peaks = responses.max(axis=(1, 2), keepdims=True)
    greys = (255 * responses / np.where(peaks > 0, peaks, 1)).astype(np.uint8)
    tiles = [Tile(grey, f"Feature map {number}") for number, grey in enumerate(greys, 1)]
    return Gallery([Tile(picture, "The picture that was given"), *tiles], caption, small=True)


def _saliency(run: Results, evidence: Evidence) -> Gallery | None:
    pictures = with_pixels(
        run.predictions_with_confidence.iloc[evidence["saliency_rows"]], evidence
    )
    maps = dict(zip(evidence["saliency_rows"], evidence["saliency_maps"], strict=True))
    tiles = [
        scored_tile(picture, saliency_colours(pixels, maps[picture.Index]))
        for picture, pixels in pictures
    ]
    caption = "Saliency, by blanking patches: red ink speaks for the guess, and blue against it"
    return Gallery(tiles, caption) if tiles else None
