"""Whether a folder holds the very run that is asked for, finished or not."""

from typing import Any

import numpy as np

from digit_keras.data.identity import fingerprint
from digit_keras.data.preparing.preparation import Preparation
from digit_keras.engine.plan import Plan
from digit_keras.records.run_folder import RunFolder
from digit_keras.records.schema import Manifest
from digit_keras.records.submission import form_of

# These say where and how a run is made, not what it is. Fingerprints stand for the paths.
_INCIDENTAL = {
    *("data", "test_data", "labels", "invert", "transpose", "start_from"),
    *("device", "workers", "run_name", "reports_dir"),
}


def differences(plan: Plan, manifest: Manifest, folder: RunFolder) -> list[str]:
    """In words, how the run in `folder` differs from the one that `manifest` describes."""
    found = folder.manifest
    if found["origin"] != "trained":
        return [f"its origin (it was {found['origin']})"]
    there, here = _identity(found), _identity(manifest)
    if found["format"] == 1:
        here = _as_format_1(here, plan, folder)
    if folder.is_done and plan.dataset.form and folder.submission_path.exists():
        for identity, form in ((there, form_of(folder)), (here, plan.dataset.form)):
            identity["the submission's ids"] = form.id_column, form.label_column, form.ids.tolist()
    if not folder.is_done:  # Callbacks gather state as they run, and they start afresh anyway.
        for identity in (there, here):
            identity["the callbacks"] = [c["class_name"] for c in identity["the callbacks"] or ()]
    different = [name for name, value in here.items() if there.get(name) != value]
    settings = [
        f"{name} ({there.get(name)} there, {here[name]} now)"
        for name in different
        if name in manifest["config"]
    ]
    # A setting that differs also shows in the recipe, which need not be said twice.
    derived = {"the recipe"} if settings else set()
    return settings + [name for name in different if name not in {*manifest["config"], *derived}]


def other_model(manifest: Manifest, folder: RunFolder) -> list[str]:
    """The same for a recorded or blended run, which is its model and its data."""
    there, here = (
        {
            "its origin": each["origin"],
            "the model": each["arch_fingerprint"],
            "the data": each["data"]["fingerprints"],
        }
        for each in (folder.manifest, manifest)
    )
    return [name for name in here if there[name] != here[name]]


def _identity(record: Manifest) -> dict[str, Any]:
    settings = {name: value for name, value in record["config"].items() if name not in _INCIDENTAL}
    data = {f"the {part} data": hash_ for part, hash_ in record["data"]["fingerprints"].items()}
    objects = record["keras_objects"]
    return (
        settings
        | data
        | {f"the {name}": objects.get(name) for name in ("compile options", "augment", "callbacks")}
        | {
            "the recipe": record["recipe"],
            "how the pictures are taken": Preparation.from_record(record["preparation"]).in_model,
            "the layers or weights of arch": record["arch_fingerprint"],
            "the model in start_from": record["parent_fingerprint"],
        }
    )


def _as_format_1(identity: dict[str, Any], plan: Plan, folder: RunFolder) -> dict[str, Any]:
    """Format 1 has no recipe, and drew another split. A finished run says which that was."""
    identity = identity | {"the recipe": None}
    if not folder.is_done:  # it starts again, so it may as well do so on today's split
        del identity["the train data"], identity["the validation data"]
    elif not plan.config.folds:
        predictions, pool = folder.predictions, plan.split.pool
        held_out = np.isin(
            pool.ids, predictions["id"][predictions["split"] == "validation"].tolist()
        )
        for name, rows in {"train": ~held_out, "validation": held_out}.items():
            identity[f"the {name} data"] = fingerprint(pool.take(rows)) if rows.any() else None
    return identity
