"""All that can be read, decided and checked before Keras is imported."""

import hashlib
import time
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from digit_keras.config import Config
from digit_keras.data.identity import fingerprint, picture_hashes
from digit_keras.data.pictures import Pictures
from digit_keras.data.sources import BUNDLED_SOURCE, Dataset, load_dataset
from digit_keras.data.splits import Split, split
from digit_keras.errors import DataError, SettingError
from digit_keras.recipes import Recipe
from digit_keras.records.run_folder import Record, RunFolder, find_run


@dataclass(frozen=True, eq=False)
class Plan:
    config: Config
    recipe: Recipe
    dataset: Dataset
    split: Split
    parent: RunFolder | None
    """The run that is being fine-tuned."""
    seen: np.ndarray
    """The hashes of the pictures that the parent trained on."""
    seconds: float

    @property
    def train(self) -> Pictures:
        """The pictures that some member trains on. Not cached: a sweep holds many plans at once."""
        return (
            self.split.pool if self.config.folds else self.split.pool.take(self.split.parts[0][0])
        )

    @property
    def validation_rows(self) -> np.ndarray:
        return np.sort(np.concatenate([held_out for _, held_out in self.split.parts]))

    @property
    def test(self) -> Pictures:
        """The test pictures. The label is "" where it is unknown, or the parent has seen it."""
        test = self.dataset.test or self.split.pool.take(np.zeros(0, int))
        labels = np.full(len(test), "") if test.labels is None else test.labels
        return replace(test, labels=np.where(self._seen_before(test), "", labels))

    def intent(self) -> Record:
        """The part of run.json that is known beforehand."""
        config = self.config.resolved(self.recipe)
        parent_fingerprint = None
        if self.parent:
            config["arch"] = self.parent.record["config"]["arch"]
            model = self.parent.model_path.read_bytes()
            parent_fingerprint = hashlib.sha256(model).hexdigest()[:16]
        return {
            "status": "running",
            "started": datetime.now().astimezone().isoformat(timespec="seconds"),
            "config": config,
            "arch_fingerprint": None,
            "parent_fingerprint": parent_fingerprint,
            "data": self._data_record(),
        }

    def _seen_before(self, pictures: Pictures) -> np.ndarray:
        return np.isin(picture_hashes(pictures.pixels), self.seen)

    def _data_record(self) -> Record:
        dataset, test = self.dataset, self.dataset.test
        parts = {
            "train": self.train,
            "validation": self.split.pool.take(self.validation_rows),
            "test": test,
        }
        return {
            "source": dataset.train.source,
            "test_source": test.source if test else None,
            "bundled": dataset.bundled,
            "classes": dataset.classes,
            "counts": {name: len(part or ()) for name, part in parts.items()}
            | {
                "test_copies": self.split.test_copies,
                "seen_before": int(self._seen_before(test).sum()) if test else 0,
            },
            "label_counts": {
                name: _count(part.labels, dataset.classes)
                for name, part in parts.items()
                if part and part.labels is not None
            },
            "fingerprints": {name: fingerprint(p) if p else None for name, p in parts.items()},
        }


def make_plan(config: Config) -> Plan:
    """Read the data, split it and fit the recipe to it."""
    started = time.perf_counter()
    parent = None
    if name := config.start_from:
        parent = RunFolder(find_run(name, config.reports_dir) or name).finished()
    known = parent.record["data"]["classes"] if parent else []
    seen = parent.arrays("seen")["hashes"] if parent else np.zeros(0, np.uint64)
    dataset = load_dataset(config.data, config.test_data, known_classes=known)
    if parent:
        config = _inherit(config, parent, dataset)

    validation = config.recipe_for().validation
    parts = split(
        dataset, validation=validation, folds=config.folds, seed=config.split_seed, seen=seen
    )
    recipe = _fitted_recipe(config, dataset, parts)
    return Plan(config, recipe, dataset, parts, parent, seen, time.perf_counter() - started)


def plan_like(first: Plan, config: Config) -> Plan:
    """The plan for other settings on the same data and split."""
    if first.parent:
        config = _inherit(config, first.parent, first.dataset)
    return replace(first, config=config, recipe=_fitted_recipe(config, first.dataset, first.split))


def _fitted_recipe(config: Config, dataset: Dataset, parts: Split) -> Recipe:
    rows = parts.parts[0][0]
    sample = parts.pool.pixels[rows[:: 1 + len(rows) // 1000]]
    recipe = config.recipe_for(pictures=len(rows), ink=float(sample.mean()) / 255)
    return recipe if dataset.train.source == BUNDLED_SOURCE else replace(recipe, continental=False)


def _inherit(config: Config, parent: RunFolder, dataset: Dataset) -> Config:
    """A fine-tuned run keeps its parent's architecture and classes, and by default its size."""
    record = parent.record
    arch, classes = record["config"]["arch"], record["data"]["classes"]
    if config.arch_name not in (Config.arch, arch):
        raise SettingError(
            f"arch is {config.arch_name!r}, but start_from names a run of {arch!r}. Leave arch out."
        )
    if new := [name for name in dataset.classes if name not in classes]:
        raise DataError(
            f"{dataset.train.source} has classes that {parent.path} does not know: "
            f"{', '.join(new[:10])}. Name them as that run does ({', '.join(classes[:10])}), "
            "or train without start_from."
        )
    present = set(np.asarray(dataset.train.labels).tolist())
    if absent := [name for name in classes if name not in present]:
        raise DataError(
            f"{dataset.train.source} has no pictures of {', '.join(absent[:10])}, so fine-tuning "
            "would make the model forget those classes. Add a few pictures of every class."
        )
    members = len(record["members"]) if config.members == 1 and not config.folds else config.members
    tta = record["config"]["tta"] if config.tta is None else config.tta
    if config.validation is None and dataset.test and dataset.test.labels is not None:
        config = replace(config, validation=0)  # pictures are scarce, and the test data judges
    return replace(config, arch=Config.arch, members=members, tta=tta)


def _count(labels: np.ndarray, classes: list[str]) -> dict[str, int]:
    counts = Counter(labels.tolist())
    return {name: counts[name] for name in classes}
