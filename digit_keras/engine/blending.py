"""A run whose model averages finished runs, made from their folders alone."""

import hashlib
import time
from collections.abc import Sequence
from datetime import datetime

import numpy as np
import pandas as pd

from digit_keras import environment
from digit_keras.analysis.predictions import split_scores
from digit_keras.config import Config
from digit_keras.data.identity import merged_seen
from digit_keras.engine.identity import other_model
from digit_keras.errors import RunError
from digit_keras.records.locking import locked_folder, staged_results
from digit_keras.records.run_folder import HISTORY_COLUMNS, RunFolder
from digit_keras.records.schema import FORMAT, DataRecord, Manifest, RunRecord
from digit_keras.records.submission import form_of, write_submission

_PSEUDO_LABELS = (
    "Part of this blend trained on its own guesses for the test pictures (pseudo_labels), so a "
    "test score holds for those very pictures."
)
_NO_VALIDATION = (
    "The runs held out different validation pictures, so the blend has no validation score: each "
    "picture may have been trained on by one of them."
)


def blend_runs(sources: Sequence[RunFolder], config: Config) -> RunFolder:
    """Average the runs' probabilities, and write all of a run but its report."""
    started, records = time.perf_counter(), [source.record for source in sources]
    _refuse_unlike(sources, records)
    first, classes = records[0], records[0]["data"]["classes"]
    tables = [source.predictions for source in sources]
    shared = len({record["data"]["fingerprints"]["validation"] for record in records}) == 1
    if not shared:
        tables = [table[table["split"] == "test"] for table in tables]
    predictions, probabilities = _averaged(tables, classes)
    manifest = _manifest(sources, records, config, predictions)
    manifest["notes"] = [] if shared else [_NO_VALIDATION]
    if manifest["config"]["pseudo_labels"]:
        manifest["notes"].append(_PSEUDO_LABELS)

    with locked_folder(manifest, lambda folder: other_model(manifest, folder)) as folder:
        if folder.is_done:
            return folder
        manifest["config"]["run_name"] = folder.name
        environment.load_keras()
        from digit_keras.engine import inference, probes
        from digit_keras.network.assembly import blended_model, with_preparation

        with staged_results(folder) as stage:
            model = blended_model([inference.open_prepared_model(source) for source in sources])
            whole = with_preparation(model, sources[0].preparation)
            own_code = inference.save_model(whole, stage.model_path)
            evidence = probes.for_blend(
                sources[0].arrays("evidence"),
                _known_pixels(sources, tables),
                inference.predictor(model),
                predictions,
                classes,
            )
            stage.write_arrays("evidence", evidence)
            stage.write_table("predictions", predictions)
            stage.write_table("history", pd.DataFrame(columns=HISTORY_COLUMNS))
            stage.write_arrays("seen", merged_seen([source.arrays("seen") for source in sources]))
            if len(guesses := predictions["guess"][predictions["split"] == "test"]):
                write_submission(stage.submission_path, guesses.to_numpy(), form_of(sources[0]))
            times = [record["seconds"]["train"] for record in records]
            train = None if None in times else sum(filter(None, times))
            blend: RunRecord = {
                **manifest,
                "status": "done",
                "own_code": own_code,
                "parameters": first["parameters"],
                "total_parameters": sum(record["total_parameters"] for record in records),
                "layers": first["layers"],
                "calibration": {"temperature": 1, "fitted": False},
                "scores": split_scores(predictions, probabilities, classes),
                "scores_before": None,
                "wrong_labels": None,
                "members": [member for record in records for member in record["members"]],
                "images_per_second": None,
                "resumed_from_step": 0,
                "seconds": {"load": 0, "train": train, "evaluate": time.perf_counter() - started},
                "blend_of": [source.name for source in sources],
            }
            stage.write_record(blend)
    return folder


def _refuse_unlike(sources: Sequence[RunFolder], records: Sequence[RunRecord]) -> None:
    first = records[0]["data"]
    for source, record in zip(sources, records, strict=True):
        pair, data = f"{sources[0].path} and {source.path}", record["data"]
        if record["numbers"]:
            raise RunError(
                f"{source.path} reads numbers, which have no classes whose probabilities could be "
                "averaged. For an ensemble of such readers, train with members."
            )
        if data["classes"] != first["classes"]:
            raise RunError(f"{pair} have different classes, so they cannot be averaged.")
        if source.preparation.in_model != sources[0].preparation.in_model:
            raise RunError(
                f"{pair} take pictures of different size, scale, polarity or orientation, so no "
                "one model can stand for both."
            )
        if data["fingerprints"]["test"] != first["fingerprints"]["test"]:
            raise RunError(
                f"{pair} have different test data, or the same in another order, so their "
                "guesses cannot be averaged. Train them with the same test_data."
            )


def _averaged(
    tables: Sequence[pd.DataFrame], classes: list[str]
) -> tuple[pd.DataFrame, np.ndarray]:
    columns = [f"p_{name}" for name in classes]
    probabilities = np.mean([table[columns].to_numpy(float) for table in tables], axis=0)
    # A fine-tuned run has no label for a picture that its parent trained on.
    labelled = np.all([table["label"] != "" for table in tables], axis=0)
    blended = tables[0].reset_index(drop=True)
    blended["label"] = np.where(labelled, blended["label"], "")
    blended["guess"] = np.array(classes)[probabilities.argmax(axis=1)]
    blended[columns] = probabilities
    return blended, probabilities


def _known_pixels(
    sources: Sequence[RunFolder], tables: Sequence[pd.DataFrame]
) -> dict[int, np.ndarray]:
    """The pictures that any of the runs kept, by their rows in the blend's predictions."""
    known: dict[int, np.ndarray] = {}
    for source, table in zip(sources, tables, strict=True):
        evidence = source.arrays("evidence")
        rows = table.index.get_indexer(evidence["hard_rows"])
        known |= dict(
            zip(rows[rows >= 0].tolist(), evidence["hard_pixels"][rows >= 0], strict=True)
        )
    return known


def _manifest(
    sources: Sequence[RunFolder],
    records: Sequence[RunRecord],
    config: Config,
    predictions: pd.DataFrame,
) -> Manifest:
    data: DataRecord = sources[0].record["data"]
    if not (predictions["split"] == "validation").any():
        data["counts"]["validation"], data["fingerprints"]["validation"] = 0, None
        data["label_counts"].pop("validation", None)
    data["counts"]["seen_before"] = max(
        record["data"]["counts"]["seen_before"] for record in records
    )
    models = hashlib.sha256()
    for source in sources:
        models.update(source.model_path.read_bytes())
    known = {
        "arch": "blend",
        "members": sum(len(record["members"]) for record in records),
        "folds": min(record["config"]["folds"] for record in records),
        "tta": all(record["config"]["tta"] for record in records),
        "pseudo_labels": any(record["config"]["pseudo_labels"] for record in records),
        "run_name": config.run_name,
        "reports_dir": config.reports_dir,
    }
    return {
        "format": FORMAT,
        "status": "running",
        "origin": "blended",
        "started": datetime.now().astimezone().isoformat(timespec="seconds"),
        "config": dict.fromkeys(records[0]["config"]) | known,
        "recipe": None,
        "keras_objects": {},
        "arch_fingerprint": models.hexdigest()[:16],
        "parent_fingerprint": None,
        "data": data,
        "preparation": sources[0].preparation.record(),
        "numbers": None,
        "environment": environment.describe(),
        "notes": [],
    }
