"""A run folder for a model that its owner has trained."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from digit_keras.config import Config
from digit_keras.data.identity import picture_hashes
from digit_keras.data.sources import Dataset
from digit_keras.data.splits import Split
from digit_keras.engine.building import trial_pictures
from digit_keras.engine.evaluation import evaluate
from digit_keras.engine.identity import other_model
from digit_keras.engine.inference import predictor
from digit_keras.engine.plan import Plan
from digit_keras.errors import DataError, SettingError
from digit_keras.network.assembly import Member, logits_model
from digit_keras.network.blueprint import Blueprint, blueprint_of_own
from digit_keras.network.own_code import remember
from digit_keras.recipes import Recipe
from digit_keras.records.locking import locked_folder, staged_results
from digit_keras.records.run_folder import HISTORY_COLUMNS, RunFolder
from digit_keras.records.schema import Outcome, RunRecord

_ACCURACY = r"^(val_)?(acc|(sparse_categorical|categorical|binary)_accuracy)$"


def record_model(config: Config, data: Dataset, history: Any, seconds: float | None) -> RunFolder:
    """Score a copy of `config.arch`, a trained model, and write all of a run but its report."""
    started, plan, curves = time.perf_counter(), _plan(config, data), _curves(history)
    blueprint = blueprint_of_own(config.arch, len(data.classes), *trial_pictures(plan))
    blueprint = _on_the_scale_of_its_history(blueprint, data, curves)
    remember(blueprint.layers.code)
    manifest = plan.manifest()
    manifest["origin"], manifest["recipe"] = "recorded", None
    manifest["arch_fingerprint"] = replace(blueprint, trained=True).fingerprint()
    known = {name: manifest["config"][name] for name in ("arch", "reports_dir", "run_name")}
    known |= {"epochs": float(len(curves)) or None, "members": 1, "folds": 0, "tta": False}
    manifest["config"] = dict.fromkeys(manifest["config"]) | known

    with locked_folder(manifest, lambda folder: other_model(manifest, folder)) as folder:
        if folder.is_done:
            return folder
        manifest["config"]["run_name"] = folder.name
        with staged_results(folder) as stage:
            outcome = evaluate(plan, [Member(blueprint.build(), blueprint.interface)], stage)
            record: RunRecord = {
                **manifest,
                **outcome,
                "status": "done",
                "notes": _doubts(curves, outcome),
                "members": [
                    {
                        "seed": None,
                        "fold": None,
                        "seconds": seconds,
                        "kept_epoch": None,
                        "worker": None,
                        "interface": blueprint.interface.record(),
                    }
                ],
                "images_per_second": None,
                "resumed_from_step": 0,
                "seconds": {"load": 0, "train": seconds, "evaluate": time.perf_counter() - started},
            }
            stage.write_table("history", curves)
            stage.write_record(record)
    return folder


def _plan(config: Config, data: Dataset) -> Plan:
    for name, part in {"validation": data.validation, "test": data.test}.items():
        if part and np.isin(picture_hashes(part.pixels), picture_hashes(data.train.pixels)).any():
            raise DataError(
                f"Some {name} pictures are also training pictures, so they cannot be scored "
                "fairly. Load the data with dk.load_dataset, which keeps them apart."
            )
    pool = data.train.joined(data.validation) if data.validation else data.train
    train_rows, validation_rows = np.split(np.arange(len(pool)), [len(data.train)])
    split = Split(pool, [(train_rows, validation_rows)], data.test_copies)
    return Plan(config, Recipe(temperature=1), data, split)


def _curves(history: Any) -> pd.DataFrame:
    """history.csv, from what `fit` returned or its dictionary."""
    logs = getattr(history, "history", history)
    try:
        # A metric may be missing from some epochs, as with validation_freq, and cannot be placed.
        columns = {name: np.asarray(values, float) for name, values in dict(logs).items()}
        epochs = max(map(len, columns.values()), default=0)
        table = pd.DataFrame({k: v for k, v in columns.items() if v.shape == (epochs,)})
    except (TypeError, ValueError):
        if history is not None:
            raise SettingError(
                "history must be what model.fit returned, or a list of numbers for each metric, "
                f"but got {type(history).__name__}."
            ) from None
        table = pd.DataFrame()
    table.columns = table.columns.astype(str).str.replace(_ACCURACY, r"\1accuracy", regex=True)
    table = table.loc[:, ~table.columns.duplicated()].assign(member=0, epoch=table.index + 1)
    return table.reindex(columns=[*dict.fromkeys([*HISTORY_COLUMNS, *table])])


def _on_the_scale_of_its_history(
    blueprint: Blueprint, data: Dataset, curves: pd.DataFrame
) -> Blueprint:
    """The scale of pixels that gives the history's last validation accuracy is the one it had."""
    theirs = curves["val_accuracy"].dropna()
    if not data.validation or theirs.empty:
        return blueprint
    labels, usual = data.validation.class_numbers(data.classes), blueprint.interface
    for interface in (usual, replace(usual, input_scale=255 // usual.input_scale)):
        model = logits_model([Member(blueprint.build(), interface)], tta=False)
        right = predictor(model)(data.validation.pixels).argmax(axis=1) == labels
        gap = abs(right.mean() - theirs.iloc[-1])
        # Averaged or restored weights score a little differently, so a close one stands.
        if gap < (0.03 if interface is usual else 1e-5):
            return replace(blueprint, interface=interface)
    return blueprint


def _doubts(curves: pd.DataFrame, outcome: Outcome) -> list[str]:
    """A model that was given other pixels or labels than ours scores far below its own history."""
    score = outcome["scores"]["validation"] or outcome["scores"]["test"]
    theirs = curves["val_accuracy"].fillna(curves["accuracy"]).dropna()
    if not score or theirs.empty or score["interval"][1] > theirs.iloc[-1] - 0.05:
        return []
    return [
        f"The history ends at an accuracy of {theirs.iloc[-1]:.1%}, but the model scores "
        f"{score['accuracy']:.1%} here. If you changed the pixels outside the model, other than "
        "by dividing by 255, move that step into it. Its outputs must follow data.classes."
    ]
