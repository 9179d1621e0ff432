"""The evidence that a report needs and that only the model and the data can give.

docs/run-folder.md describes each array. One that does not apply to a run is left out.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from keras import ops
from threadpoolctl import threadpool_limits

from digit_keras.analysis import metrics
from digit_keras.analysis.explanation import flatten_to_map, occlusion
from digit_keras.analysis.robustness import Predict, distorted, robustness
from digit_keras.data.pictures import SIDE, Pictures, as_inputs
from digit_keras.engine.inside import look_inside
from digit_keras.network.assembly import Member

Arrays = dict[str, np.ndarray]
PixelsByRow = np.ndarray | dict[int, np.ndarray]

_SAMPLES = 40
_ERRORS_PER_SPLIT, _LEAST_CONFIDENT_PER_SPLIT = 10_000, 300
_ROBUSTNESS_PICTURES, _MAP_PICTURES, _SALIENCY_PICTURES = 300, 1000, 8
_CHANNELS = 32


def gather(
    *,
    member: Member,
    predict: Predict,
    train: Pictures,
    warped: np.ndarray,
    scored: Pictures,
    predictions: pd.DataFrame,
    classes: Sequence[str],
) -> Arrays:
    """The arrays of evidence.npz.

    `member` is one of the networks, and `predict` is the saved model.
    `warped` holds originals and their warped copies. `scored` matches `predictions` row for row.
    """
    predictions = metrics.with_confidence(predictions, classes).reset_index(drop=True)
    split, pictures = _pictures_to_probe(train, scored, predictions)
    labels = pictures.class_numbers(classes)
    originals, copies = _as_bytes(warped)
    return {
        **_samples(train, classes),
        "augmentation_originals": originals,
        "augmentation_copies": copies,
        **_hard_examples(scored.pixels, predictions),
        **_saliency(predict, scored.pixels, predictions),
        "probe_split": np.array(split),
        **_robustness(predict, pictures.pixels, labels),
        **_inside(member, pictures.pixels, labels),
    }


def for_blend(
    first: Arrays,
    known: dict[int, np.ndarray],
    predict: Predict,
    predictions: pd.DataFrame,
    classes: Sequence[str],
) -> Arrays:
    """The arrays for a blend, from its first run's, and the pictures known by their rows."""
    predictions = metrics.with_confidence(predictions, classes).loc[sorted(known)]
    return {
        **first,
        **_hard_examples(known, predictions),
        **_saliency(predict, known, predictions),
        **_robustness(predict, first["sample_pixels"], first["sample_classes"]),
        "robustness_split": np.array("train"),
    }


def _at(pixels: PixelsByRow, rows: np.ndarray) -> np.ndarray:
    return np.array([pixels[row] for row in rows], np.uint8).reshape(-1, SIDE, SIDE)


def _as_bytes(pixels: np.ndarray) -> np.ndarray:
    return np.clip(np.round(pixels), 0, 255).astype(np.uint8)


def _pictures_to_probe(
    train: Pictures, scored: Pictures, predictions: pd.DataFrame
) -> tuple[str, Pictures]:
    """Labelled pictures in random order. Readers act on the probes, so validation comes first."""
    labelled = predictions[predictions["label"] != ""]
    split, source, rows = "train", train, np.arange(len(train))
    for name in ("test", "validation"):
        if len(found := labelled.index[labelled["split"] == name]):
            split, source, rows = name, scored, found.to_numpy()
    rows = np.random.default_rng(0).permutation(rows)[:_MAP_PICTURES]
    # The first serves as the example, and a faint one would show little.
    example = source.pixels[rows].sum(axis=(1, 2)).argsort()[3 * len(rows) // 4]
    return split, source.take(np.roll(rows, -example))


def _samples(train: Pictures, classes: Sequence[str]) -> Arrays:
    """The first few pictures of each class."""
    labels = pd.Series(train.class_numbers(classes))
    firsts = labels.groupby(labels).head(max(1, _SAMPLES // len(classes)))
    firsts = firsts.sort_values(kind="stable")[: 2 * _SAMPLES]
    return {"sample_pixels": train.pixels[firsts.index], "sample_classes": firsts.to_numpy()}


def hard_rows(predictions: pd.DataFrame, most_errors: int = _ERRORS_PER_SPLIT) -> np.ndarray:
    """The pictures that a report may show."""
    rows: set[int] = set()
    for _, split in predictions.groupby("split"):
        rows.update(metrics.errors(split).index[:most_errors])
        rows.update(metrics.suspect_labels(split).index)
        rows.update(split.nsmallest(_LEAST_CONFIDENT_PER_SPLIT, "confidence").index)
    return np.array(sorted(rows), int)


def _hard_examples(pixels: PixelsByRow, predictions: pd.DataFrame) -> Arrays:
    rows = hard_rows(predictions)
    return {"hard_rows": rows, "hard_pixels": _at(pixels, rows)}


def _saliency(predict: Predict, pixels: PixelsByRow, predictions: pd.DataFrame) -> Arrays:
    """For the surest errors, those on test data first; with none, for the least sure guesses."""
    chosen = metrics.errors(predictions).sort_values("split", kind="stable")
    if chosen.empty:
        chosen = predictions.nsmallest(_SALIENCY_PICTURES, "confidence")
    rows = chosen.index[:_SALIENCY_PICTURES].to_numpy(int)
    return {"saliency_rows": rows, "saliency_maps": occlusion(predict, _at(pixels, rows))}


def _robustness(predict: Predict, pixels: np.ndarray, labels: np.ndarray) -> Arrays:
    pixels, labels = pixels[:_ROBUSTNESS_PICTURES], labels[:_ROBUSTNESS_PICTURES]
    table = robustness(predict, pixels, labels)
    return {
        "robustness_count": np.array(len(pixels)),
        "robustness_distortions": np.array(table["distortion"].tolist()),
        "robustness_amounts": np.array(table["amount"].tolist()),
        "robustness_accuracies": table["accuracy"].to_numpy(),
        "robustness_pixels": _as_bytes(np.stack([one for *_, (one,) in distorted(pixels[:1])])),
    }


def _inside(member: Member, pixels: np.ndarray, labels: np.ndarray) -> Arrays:
    network, interface = member
    inputs = ops.convert_to_numpy(interface.inputs(as_inputs(pixels)))
    inside = look_inside(network, inputs)
    logits = ops.convert_to_numpy(interface.logits(ops.convert_to_tensor(inside.outputs)))
    # On a busy machine, threads make these small decompositions many times slower.
    with threadpool_limits(1, "blas"):
        points = flatten_to_map(inside.hidden, labels)
    views = {
        "filters": inside.filters,
        "first_feature_maps": inside.first_maps,
        "last_feature_maps": inside.last_maps,
    }
    return {
        **{name: view[:_CHANNELS] for name, view in views.items() if view is not None},
        "feature_map_input": pixels[0],
        "map_points": points,
        "map_classes": labels,
        "map_wrong": logits.argmax(axis=1) != labels,
    }
