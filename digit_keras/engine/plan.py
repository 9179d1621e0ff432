"""All that can be decided and checked before Keras is imported."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from itertools import product
from typing import Any

import numpy as np

from digit_keras import environment
from digit_keras.config import Config
from digit_keras.data.identity import fingerprint, merged_seen, seen_record, were_seen
from digit_keras.data.pictures import Pictures
from digit_keras.data.shading import shaded_share
from digit_keras.data.sources import Dataset, load_dataset
from digit_keras.data.splits import Split, split
from digit_keras.errors import SettingError
from digit_keras.numbers.alphabet import MARKS, SEPARATORS, marks_in
from digit_keras.numbers.datasets import load_numbers
from digit_keras.numbers.decoding import Decoder
from digit_keras.numbers.scoring import ignored_notes
from digit_keras.recipes import NUMBERS, Recipe
from digit_keras.records.run_folder import RunFolder, find_run
from digit_keras.records.schema import FORMAT, DataRecord, Manifest, NumbersRecord

_LOWEST_MUON_RATE = 0.005
_NOT_FOR_NUMBERS = {
    "folds": "each fold would be a whole training. Set validation, or give labelled test_data",
    "balance": "it has no classes to balance, and composed lines hold every digit alike",
    "pseudo_labels": "its second round is written for single classes",
    "loss": "it is trained by CTC",
}


@dataclass(frozen=True, eq=False)
class Parent:
    """The run that is being fine-tuned."""

    folder: RunFolder
    classes: list[str]
    seen: dict[str, np.ndarray]
    """What it keeps of the pictures that it trained on."""


@dataclass(frozen=True, eq=False)
class Plan:
    config: Config
    recipe: Recipe
    dataset: Dataset
    split: Split
    parent: Parent | None = None
    notes: list[str] = field(default_factory=list)
    """What the user should know of how the settings were taken."""

    @property
    def train(self) -> Pictures:
        """The pictures that some member trains on. Not cached: a sweep holds many plans at once."""
        pool = self.split.pool
        return pool if self.config.folds else pool.take(self.split.parts[0][0])

    @property
    def validation_rows(self) -> np.ndarray:
        return np.sort(np.concatenate([held_out for _, held_out in self.split.parts]))

    @property
    def validation(self) -> Pictures:
        return self.split.pool.take(self.validation_rows)

    @property
    def test(self) -> Pictures:
        """The test pictures. The label is "" where it is unknown, or the parent has seen it."""
        test = self.dataset.test or self.split.pool.take(np.zeros(0, int))
        labels = np.full(len(test), "") if test.labels is None else test.labels
        return replace(test, labels=np.where(self._seen_by_parent(test), "", labels))

    @property
    def marks(self) -> str | None:
        """For a reader of numbers, the marks that it reads; else None."""
        if self.dataset.preparation.framing != "lines":
            return None
        pool = self.split.pool
        # To drop a minus would always be wrong, even if no label happens to have one.
        return marks_in(["-", *np.asarray(pool.labels)]) if pool.are_lines else MARKS

    @property
    def seen(self) -> dict[str, np.ndarray]:
        """The content of seen.npz."""
        seen = [seen_record(self.train.pixels), *([self.parent.seen] if self.parent else [])]
        if self.config.pseudo_labels:  # All of them: the unsure ones alone would be no fair sample.
            seen.append(seen_record(self.test.pixels))
        return merged_seen(seen)

    def training_sample(self, count: int) -> Pictures:
        """Some of the first member's training pictures, the same each time."""
        rows = np.random.default_rng(0).permutation(self.split.parts[0][0])
        return self.split.pool.take(rows[:count])

    def manifest(self) -> Manifest:
        """The part of run.json that is known beforehand."""
        config, parent_fingerprint = self.config.resolved(self.recipe), None
        if self.parent:
            config["arch"] = self.parent.folder.record["config"]["arch"]
            model = self.parent.folder.model_path.read_bytes()
            parent_fingerprint = hashlib.sha256(model).hexdigest()[:16]
        return {
            "format": FORMAT,
            "status": "running",
            "origin": "trained",
            "started": datetime.now().astimezone().isoformat(timespec="seconds"),
            "config": config,
            "recipe": asdict(self.recipe),
            "keras_objects": {},
            "arch_fingerprint": None,
            "parent_fingerprint": parent_fingerprint,
            "data": self._data_record(),
            "preparation": self.dataset.preparation.record(),
            "numbers": self._numbers_record(),
            "environment": environment.describe(),
            "notes": self.notes,
        }

    def _numbers_record(self) -> NumbersRecord | None:
        if self.marks is None:
            return None
        parts = {"train": self.split.pool, "validation": self.validation, "test": self.dataset.test}
        composed = [name for name, part in parts.items() if part and not part.are_lines]
        return {"marks": self.marks, "composed": composed}

    def _seen_by_parent(self, pictures: Pictures) -> np.ndarray:
        return were_seen(pictures.pixels, self.parent.seen if self.parent else None)

    def _data_record(self) -> DataRecord:
        dataset, test = self.dataset, self.dataset.test
        parts = {"train": self.train, "validation": self.validation, "test": test}
        return {
            "source": dataset.train.source,
            "test_source": test.source if test else None,
            "bundled": dataset.bundled,
            "classes": dataset.classes,
            "counts": {name: len(part or ()) for name, part in parts.items()}
            | {
                "test_copies": self.split.test_copies,
                "seen_before": int(self._seen_by_parent(test).sum()) if test else 0,
            },
            "label_counts": {
                name: _count(part, dataset.classes)
                for name, part in parts.items()
                if part and part.labels is not None
            },
            "fingerprints": {name: fingerprint(p) if p else None for name, p in parts.items()},
        }


def find_parent(config: Config) -> Parent | None:
    if not (name := config.start_from):
        return None
    folder = RunFolder(find_run(name, config.reports_dir) or name)
    return Parent(folder, folder.record["data"]["classes"], folder.arrays("seen"))


def reads_numbers(config: Config, parent: Parent | None) -> bool:
    return bool(parent.folder.record["numbers"]) if parent else config.arch == NUMBERS


def refuse_unfit(configs: Sequence[Config], parent: Parent | None) -> None:
    """Refuse, before any data is read, what a reader of numbers cannot do."""
    if not any(kinds := [reads_numbers(config, parent) for config in configs]):
        return
    if not all(kinds):
        raise SettingError(
            "numbers reads lines and the other architectures single pictures, so they cannot be "
            "scored on the same data. Train them apart."
        )
    for config, (name, reason) in product(configs, _NOT_FOR_NUMBERS.items()):
        if getattr(config, name):
            raise SettingError(f"{name} cannot go with arch=numbers: {reason}. Leave it out.")
    if any(config.recipe == "classic" for config in configs):
        raise SettingError("The classic recipe is for single digits. Leave recipe out.")


def dataset_for(config: Config, parent: Parent | None = None, *, strict: bool = True) -> Dataset:
    if reads_numbers(config, parent):
        overrides = {name: getattr(config, name) for name in ("labels", "invert", "transpose")}
        return load_numbers(config.data, config.test_data, **overrides)
    return load_dataset(
        config.data,
        config.test_data,
        labels=config.labels,
        invert=config.invert,
        transpose=config.transpose,
        parent=parent.folder.preparation if parent else None,
        strict=strict,
    )


def split_for(configs: Sequence[Config], dataset: Dataset, parent: Parent | None = None) -> Split:
    """The one split that these runs share."""
    return split(
        dataset,
        validation=validation_share(configs, dataset),
        folds=configs[0].folds,
        seed=configs[0].split_seed,
        seen=parent.seen if parent else None,
    )


def validation_share(configs: Sequence[Config], dataset: Dataset) -> float:
    """The largest that a recipe asks for: classic holds out less for the mlp than for the rest."""
    config, labelled_test = configs[0], dataset.test and dataset.test.labels is not None
    if config.start_from and labelled_test and config.validation is None and not dataset.validation:
        return 0  # pictures are scarce, and the test data gives the score
    return max(each.recipe_for().validation for each in configs)


def make_plan(
    config: Config,
    dataset: Dataset,
    parts: Split,
    parent: Parent | None = None,
    *,
    trained: bool = False,
) -> Plan:
    """Fit the recipe to the data. `trained` says that the user's own model already is."""
    if config.pseudo_labels and not dataset.test:
        raise SettingError(
            "pseudo_labels trains on the guesses for the test pictures, but there are none. "
            "Give test_data, which needs no labels, or leave pseudo_labels out."
        )
    notes = [*dataset.notes, *parts.notes]
    if parent:
        config = _inherit(config, parent)
        if parent.classes != dataset.classes:
            notes.append(_new_head_note(parent.classes, dataset.classes))
    if dataset.preparation.framing == "lines":
        recipe = config.recipe_for(fine_tuning=bool(parent), numbers=True)
        notes += _line_notes(Plan(config, recipe, dataset, parts))
    else:
        recipe = _recipe_for_pictures(config, dataset, parts, parent, trained)
    if recipe.optimizer == "muon":
        notes += low_rate_notes("learning_rate", recipe.learning_rate)
    return Plan(config, recipe, dataset, parts, parent, notes)


def _line_notes(plan: Plan) -> list[str]:
    marks, test, notes = plan.marks or "", plan.dataset.test, []
    if not any(mark in marks for mark in SEPARATORS):
        notes.append(
            "No label has a point or a comma, so this run leaves them out: it reads 12.5 as 125."
        )
    return notes + (ignored_notes(Decoder(marks), test) if test and test.are_lines else [])


def _recipe_for_pictures(
    config: Config, dataset: Dataset, parts: Split, parent: Parent | None, trained: bool
) -> Recipe:
    rows = parts.parts[0][0]
    shading = shaded_share(parts.pool.pixels[rows[:: 1 + len(rows) // 500]])
    # A class that is new to the parent takes as long to learn as in any other run.
    fine_tuning = set(dataset.classes) <= set(parent.classes) if parent else trained
    return config.recipe_for(len(rows), shading, fine_tuning=fine_tuning)


def low_rate_notes(name: str, rate: Any) -> list[str]:
    """Keras's habit, 0.001, hardly moves a network under Muon."""
    if rate >= _LOWEST_MUON_RATE:
        return []
    return [
        f"{name} is {rate:g}, but this is Muon's rate, which is usually 0.02 to 0.1, so the model "
        "will learn little. For a rate that is meant for Adam, also set optimizer=adam."
    ]


def _inherit(config: Config, parent: Parent) -> Config:
    """A fine-tuned run keeps its parent's architecture, and by default its size."""
    record = parent.folder.record
    if config.arch is not None and config.arch_name != (arch := record["config"]["arch"]):
        raise SettingError(
            f"arch is {config.arch_name!r}, but start_from names a run of {arch!r}. Leave arch out."
        )
    if "arch" in config.keras_objects:
        raise SettingError("start_from gives the model, so arch would go unused. Leave one out.")
    members = config.members or (1 if config.folds else len(record["members"]))
    tta = record["config"]["tta"] if config.tta is None else config.tta
    return replace(config, arch=None, members=members, tta=tta)


def _new_head_note(old: list[str], new: list[str]) -> str:
    changes = {
        "adds": [name for name in new if name not in old],
        "no longer reads": [name for name in old if name not in new],
    }
    listed = [
        f"{verb} {', '.join(names[:10])}{' and more' * (len(names) > 10)}"
        for verb, names in changes.items()
        if names
    ]
    return (
        "The data has other classes than the run in start_from, so the model has a new last "
        f"layer. It {'; and it '.join(listed)}."
    )


def _count(pictures: Pictures, classes: list[str]) -> dict[str, int]:
    labels = np.asarray(pictures.labels).tolist()
    counts = Counter("".join(labels) if pictures.are_lines else labels)
    return {name: counts[name] for name in classes}
