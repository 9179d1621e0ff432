"""From what a user names as data to pictures for training and testing."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from digit_keras.data.inputs import MNIST_FORM, Inputs, prepare, stored_way
from digit_keras.data.labels import MISSING_LABEL, class_names
from digit_keras.data.limits import check_limit
from digit_keras.data.locations import naming, path_labels
from digit_keras.data.pictures import Pictures, as_inputs
from digit_keras.data.preparing.deciding import prepare_training
from digit_keras.data.preparing.levels import flaw_table
from digit_keras.data.preparing.orientation import orientation_sample, refuse_transposed
from digit_keras.data.preparing.preparation import Preparation
from digit_keras.data.readers.given import Source, read
from digit_keras.data.readers.originals import Originals
from digit_keras.data.readers.request import Request
from digit_keras.data.submission_form import SubmissionForm, form_for
from digit_keras.environment import kaggle_root
from digit_keras.errors import DataError, unknown
from digit_keras.messages import some_of

BUNDLED_MNIST = Path(__file__).with_name("mnist.npz")
_BUNDLED_TEST = "the bundled MNIST's test set"
_COMPETITION = "digit-recognizer"
_SAVE_ALIKE = "transpose applies to every part of the data, so save them all the same way."
_HOW_TO_GET = {
    "train": "Give data.",
    "validation": "Load it with a validation above 0.",
    "test": "Load it with test_data.",
}


@dataclass(frozen=True, eq=False)
class Dataset:
    """Pictures to train, validate and test on. Each part has `pixels`, `labels` and `ids`."""

    train: Pictures
    """Always labelled."""
    test: Pictures | None
    classes: list[str]
    """In natural order: 2 before 10."""
    form: SubmissionForm | None
    """The header and ids of the submission, if there is test data."""
    bundled: bool
    """Whether the test data is that of the MNIST inside the package."""
    validation: Pictures | None = None
    """The data's own validation part, or else held out of `train` by `dk.load_dataset`."""
    test_copies: int = 0
    """How many pictures were left out of `train` because they occur in the test data."""
    preparation: Preparation = MNIST_FORM
    """How the pictures were brought to their form."""
    notes: list[str] = field(default_factory=list)
    """What was passed over or left out."""
    refusals: list[str] = field(default_factory=list)
    """After a reading with `strict=False`: the other errors that training would stop with."""
    strays: dict[str, np.ndarray] = field(default_factory=dict)
    """After such a reading, for each part: which pictures differ from most in paper or size."""

    def part(self, split: str) -> Pictures:
        """The pictures of "train", "validation" or "test"; an error if there are none."""
        if split not in _HOW_TO_GET:
            raise unknown("split", split, _HOW_TO_GET)
        if not (pictures := getattr(self, split)):
            raise DataError(f"This data set has no {split} pictures. {_HOW_TO_GET[split]}")
        return pictures

    def arrays(self, split: str = "train") -> tuple[np.ndarray, np.ndarray | None]:
        """Float pixels from 0 to 1, shape (n, 28, 28, 1), and class numbers if there are labels."""
        pictures = self.part(split)
        labels = None if pictures.labels is None else pictures.class_numbers(self.classes)
        return as_inputs(pictures.pixels), labels

    def __repr__(self) -> str:
        counts = ", ".join(f"{len(getattr(self, name) or ()):,} {name}" for name in _HOW_TO_GET)
        return f"<Dataset of {len(self.classes)} classes from {self.train.source}: {counts}>"


def load_dataset(
    data: Source | None = None,
    test_data: Source | None = None,
    *,
    labels: Any = None,
    invert: bool | None = None,
    transpose: bool | None = None,
    parent: Preparation | None = None,
    strict: bool = True,
) -> Dataset:
    """Read and prepare the training data, and the validation and test data given or beside it.

    `parent` is the Preparation of a run that is to be fine-tuned. With `strict=False`, missing and
    out-of-range values are mended and listed in `flaws`, other faults are listed in `refusals`, and
    only unreadable files are left out.
    """
    with ExitStack() as stack:
        parts, notes = read_parts(stack, data, test_data, labels)
        prepared = partial(
            prepared_dataset, invert=invert, transpose=transpose, parent=parent, strict=strict
        )
        try:
            return prepared(parts, notes)
        except DataError:
            if strict:
                raise
            failures: list[str] = []  # Looking for them decodes every picture once more.
            readable = {name: part.readable(failures) for name, part in parts.items()}
            if not failures:
                raise
            dataset = prepared(readable, notes)
            return replace(dataset, refusals=failures + dataset.refusals)


def read_parts(
    stack: ExitStack,
    data: Source | None,
    test_data: Source | None,
    labels: Any,
    *,
    of_numbers: bool = False,
) -> tuple[dict[str, Originals], list[str]]:
    """The parts "train", and perhaps "validation" and "test", and notes on them."""
    data = _default_data() if data is None else data
    also = ("validation", "test") if test_data is None else ("validation",)
    request = Request(stack, "train", also, of_numbers=of_numbers, for_submission=True)
    parts = read(data, request, labels)
    if parts["train"].labels is None:
        raise no_labels(parts["train"], "trained on", of_numbers=of_numbers)
    if test_data is not None:
        # A pattern may fit the test pictures too. A table could fit them by mere chance.
        parts |= read(test_data, replace(request, main="test", also=(), table=None))
    if data is BUNDLED_MNIST:
        parts["train"] = replace(parts["train"], source="the bundled MNIST")
        if test_data is None:
            parts["test"] = replace(parts["test"], source=_BUNDLED_TEST)
    return parts, request.notes


def prepared_dataset(
    parts: dict[str, Originals],
    notes: list[str],
    *,
    invert: bool | None,
    transpose: bool | None,
    parent: Preparation | None = None,
    strict: bool = True,
) -> Dataset:
    refusals: list[str] = []
    checking = partial(_listing_errors, None if strict else refusals)
    names = _labels_of(parts["train"], "trained on", strict)
    classes = _classes(names, parts["train"].source)
    prepared = prepare_training(
        parts["train"], names, invert=invert, transpose=transpose, parent=parent, strict=strict
    )
    train, preparation = with_classes(prepared, parts["train"], strict), prepared.preparation
    strays = {"train": prepared.strays}
    notes = notes + (_framing_notes(prepared) if strict else [])
    if strict and (blanked := prepared.blank & prepared.framed).any():
        train, classes = train.take(~blanked), _classes(names[~blanked], train.source)
    others, form = {}, None
    for name, part in parts.items():
        if not strict:
            with checking():
                class_names(part)
        if name == "train":
            continue
        is_turned = (transpose is None and part.transposed) or None
        prepared = prepare(part, preparation.overridden(None, is_turned), strict=strict)
        others[name], strays[name] = with_classes(prepared, part, strict), prepared.strays
        with checking():
            check_labels(others[name], classes, train.source)
        notes += unanswerable_notes(prepared)
        with checking():
            if transpose is None:
                refuse_transposed(others[name], orientation_sample(train.pixels), _SAVE_ALIKE)
    with checking():
        form = form_for(parts["test"], classes) if "test" in parts else None
    bundled = "test" in parts and parts["test"].source == _BUNDLED_TEST

    if "validation" in others and others["validation"].labels is None:
        notes.append(f"Passed over, for want of labels: {others.pop('validation').source}.")
    test, validation = others.get("test"), others.get("validation")
    dataset = Dataset(train, test, classes, form, bundled, validation, 0, preparation, notes)
    return dataset if strict else replace(dataset, refusals=refusals, strays=strays)


@contextmanager
def _listing_errors(messages: list[str] | None) -> Iterator[None]:
    """With a list, a DataError goes there and is not raised."""
    try:
        yield
    except DataError as error:
        if messages is None:
            raise
        messages.append(str(error))


def read_labelled(
    source: Source,
    preparation: Preparation = MNIST_FORM,
    *,
    classes: Collection[str] = (),
    labels: Any = None,
    invert: bool | None = None,
    transpose: bool | None = None,
) -> tuple[Pictures, list[str]]:
    """Pictures to score a run on, and notes on them. Of a source with parts, the test part."""
    with ExitStack() as stack:
        originals = read(source, request := Request(stack, "test", classes=classes), labels)["test"]
        _labels_of(originals, "scored")
        preparation = preparation.overridden(invert, stored_way(originals, transpose))
        prepared = prepare(originals, preparation)
    return with_classes(prepared, originals, True), request.notes + unanswerable_notes(prepared)


def unanswerable_notes(prepared: Inputs) -> list[str]:
    """Photos in which no one digit was found still get a guess, in a score or a submission."""
    ids, reasons = prepared.pictures.ids[prepared.framed], prepared.reasons[prepared.framed]
    return [
        f"Taken for {reason}, so only guessed at: {some_of(ids[reasons == reason].tolist())}."
        for reason in sorted(set(reasons.tolist()) - {""})
    ]


def with_classes(prepared: Inputs, originals: Originals, strict: bool) -> Pictures:
    labels, flaws = class_names(originals, strict), [prepared.pictures.flaws]
    if labels is not None and len(missing := np.flatnonzero(labels == MISSING_LABEL)):
        if strict:
            raise DataError(
                f"{originals.place(missing[0])}: the label is missing. Fill it in, or remove it."
            )
        flaws.append(flaw_table(missing, "label", np.full(len(missing), np.nan)))
    found = [table for table in flaws if table is not None]
    table = pd.concat(found).sort_values("row", kind="stable", ignore_index=True) if found else None
    first, *more = originals.blocks
    if table is not None and not more and (lines := getattr(first, "lines", None)) is not None:
        table["line"] = lines[table["row"]]
    return replace(prepared.pictures, labels=labels, flaws=table)


def _framing_notes(train: Inputs) -> list[str]:
    kinds = {
        "Left out, as no writing was found": train.framed & train.blank,
        "Taken for photos, being unlike the other pictures in size, colour or paper": train.strays,
    }
    ids = train.pictures.ids
    return [f"{text}: {some_of(ids[rows].tolist())}." for text, rows in kinds.items() if rows.any()]


def default_digits() -> tuple[np.ndarray, np.ndarray]:
    """The pixels and labels of the training data that is taken when none is given."""
    train = load_dataset().train
    return train.pixels, np.asarray(train.labels)


def _default_data() -> Path:
    inputs = kaggle_root() / "input"
    for folder in (inputs / "competitions" / _COMPETITION, inputs / _COMPETITION):
        if folder.is_dir():
            return folder
    if not BUNDLED_MNIST.is_file():
        raise DataError(
            f"Kaggle's Digit Recognizer competition is not under {inputs}, and this copy of "
            "digit_keras has no MNIST. Add the competition as an input, or set data."
        )
    return BUNDLED_MNIST


def _labels_of(originals: Originals, purpose: str, strict: bool = True) -> np.ndarray:
    if (labels := class_names(originals, strict)) is not None:
        return labels
    raise no_labels(originals, purpose)


def no_labels(originals: Originals, purpose: str, *, of_numbers: bool = False) -> DataError:
    if of_numbers:
        return DataError(
            f"{originals.source} has no labels, so it cannot be {purpose}. Set labels to a table "
            "with the columns 'file' and 'label', or to a pattern for the pictures' names, such as "
            "'*_{label}' for scan_12.50.png."
        )
    in_names = "" if originals.names is None else path_labels.suggestions(originals.names.tolist())
    return DataError(
        f"{originals.source} has no labels, so it cannot be {purpose}. A table needs a column "
        "named 'label'; picture files, one subfolder for each class; an array, the form (pixels, "
        f"labels). If the labels are in another file, set labels to that.{in_names}"
    )


def _classes(labels: np.ndarray, source: str) -> list[str]:
    names = set(pd.unique(labels).tolist())
    check_limit(source, len(names), "classes")
    if len(names) < 2:
        raise DataError(
            f"Every picture in {source} with writing has the label {min(names, default='')!r}. "
            "Training needs at least two classes."
        )
    return sorted(names, key=naming.natural_key)


def check_labels(test: Pictures, classes: list[str], train_source: str) -> None:
    if test.labels is None:
        return
    unknown = set(test.labels.tolist()) - {*classes, MISSING_LABEL}
    if unknown:
        listed = ", ".join(map(repr, sorted(unknown, key=naming.natural_key)[:10]))
        raise DataError(
            f"{test.source} has labels that {train_source} lacks: {listed}. Spell the classes "
            "alike in both, add training pictures of these, or give other test_data. If these "
            "stand for no label, remove the label column, or put the pictures in one folder."
        )
