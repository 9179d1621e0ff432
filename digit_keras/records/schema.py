"""The content of run.json, which docs/run-folder.md explains, and migrations from older formats."""

from typing import Any, Literal, NotRequired, TypedDict

from digit_keras.data.preparing.preparation import Preparation

FORMAT = 4


class Score(TypedDict):
    accuracy: float
    errors: int
    count: int
    interval: list[float]
    loss: float
    calibration_error: float
    character_accuracy: NotRequired[float]


Scores = dict[str, Score | None]
"""For "validation" and "test"."""


class DataRecord(TypedDict):
    source: str
    test_source: str | None
    bundled: bool
    classes: list[str]
    counts: dict[str, int]
    label_counts: dict[str, dict[str, int]]
    fingerprints: dict[str, str | None]


class NumbersRecord(TypedDict):
    marks: str
    composed: list[str]


class Manifest(TypedDict):
    """What is known before training. An unfinished run's record has no more."""

    format: int
    status: Literal["running", "done", "failed", "interrupted"]
    error: NotRequired[str]
    origin: Literal["trained", "recorded", "blended"]
    started: str
    config: dict[str, Any]
    recipe: dict[str, Any] | None
    keras_objects: dict[str, Any]
    arch_fingerprint: str | None
    parent_fingerprint: str | None
    data: DataRecord
    preparation: dict[str, Any]
    numbers: NumbersRecord | None
    environment: dict[str, Any]
    notes: list[str]


class InterfaceRecord(TypedDict):
    input_shape: list[int]
    input_scale: int
    outputs: Literal["softmax", "sigmoid", "logits"]


class MemberRecord(TypedDict):
    seed: int | None
    fold: int | None
    seconds: float | None
    kept_epoch: float | None
    worker: dict[str, Any] | None
    interface: InterfaceRecord


class LayerRecord(TypedDict):
    name: str
    kind: str
    shape: list[int | None] | None
    parameters: int


class Calibration(TypedDict):
    temperature: float
    fitted: bool


class WrongLabels(TypedDict):
    share: float
    interval: list[float]


class Seconds(TypedDict):
    load: float
    train: float | None
    evaluate: float
    report: NotRequired[float]


class Outcome(TypedDict):
    """What evaluating the trained members adds."""

    own_code: dict[str, str]
    parameters: int
    total_parameters: int
    layers: list[LayerRecord]
    calibration: Calibration
    scores: Scores
    scores_before: Scores | None
    wrong_labels: WrongLabels | None
    training_accuracy: NotRequired[float]


class RunRecord(Manifest, Outcome):
    """A finished run."""

    members: list[MemberRecord]
    images_per_second: int | None
    resumed_from_step: int
    seconds: Seconds
    blend_of: NotRequired[list[str]]


def migrated(record: dict[str, Any]) -> dict[str, Any]:
    """A record of any format with today's keys. `format` still says what wrote the folder."""
    if record["format"] == 1:
        record |= {"origin": "trained", "recipe": None, "keras_objects": {}, "notes": []}
        record["own_code"], config = {}, record["config"]
        optimizer = "sgd" if config["arch"] == "mlp" else "adam"
        config["optimizer"] = optimizer if config["recipe"] == "classic" else "muon"
        config |= {"loss": None, "callbacks": None, "precision": "auto"}
        record["total_parameters"] = record.get("parameters", 0) * len(record.get("members", []))
        for member in record.get("members", []):
            member["interface"] = {
                "input_shape": [28, 28, 1],
                "input_scale": 1,
                "outputs": "logits",
            }
    if record["format"] <= 2:  # Only the source's name says how the pictures were taken.
        is_inverted = "(inverted to light on dark)" in record["data"]["source"]
        record["preparation"] = Preparation(invert=is_inverted).record()
        record["config"] |= dict.fromkeys(["labels", "invert", "transpose"]) | {
            "pseudo_labels": False
        }
        record["wrong_labels"] = None
        if record["recipe"]:
            record["recipe"] |= {"first_layer_batch": 0, "first_layer_rate": 1}
    if record["format"] <= 3:
        record["numbers"] = None
    return record
