"""The data of a run of numbers: single digits to compose lines from, or labelled lines."""

from contextlib import ExitStack
from typing import Any

import numpy as np

from digit_keras.data.inputs import photo_at, stored_way
from digit_keras.data.labels import class_names
from digit_keras.data.pictures import Pictures
from digit_keras.data.preparing.preparation import LARGEST_UNFRAMED, Preparation
from digit_keras.data.readers.given import Source
from digit_keras.data.readers.originals import Originals
from digit_keras.data.sources import Dataset, no_labels, prepared_dataset, read_parts
from digit_keras.data.submission_form import form_for
from digit_keras.errors import DataError
from digit_keras.numbers.alphabet import CLASSES, DIGITS
from digit_keras.numbers.inputs import main_lines


def load_numbers(
    data: Source | None,
    test_data: Source | None,
    *,
    labels: Any,
    invert: bool | None,
    transpose: bool | None,
) -> Dataset:
    """Each part holds lines or, like MNIST, small pictures of single digits."""
    with ExitStack() as stack:
        parts, notes = read_parts(stack, data, test_data, labels, of_numbers=True)
        preparation = Preparation(framing="lines", framed=True)
        digits = {name: part for name, part in parts.items() if _are_digits(part)}
        found: dict[str, Pictures | None] = {}
        if "train" in digits:
            of_digits = prepared_dataset(digits, [], invert=invert, transpose=transpose)
            _refuse_other_classes(of_digits)
            found = {name: getattr(of_digits, name) for name in digits}
            notes += of_digits.notes
            if of_digits.test and of_digits.test.labels is None:
                notes.append(
                    f"Passed over, as single digits with no labels: {parts['test'].source}."
                )
                found["test"] = None
            if "validation" in parts.keys() - digits.keys():
                raise DataError(
                    f"{parts['train'].source} has single digits, but its validation part has "
                    "lines. Give those as test_data."
                )
        else:
            preparation = preparation.overridden(invert, stored_way(parts["train"], transpose))
        for name in [name for name in parts if name not in found]:
            found[name], own_notes = main_lines(parts[name], preparation)
            notes += own_notes
        train, test, validation = (found.get(name) for name in ("train", "test", "validation"))
        form = form_for(parts["test"], []) if test and test.are_lines else None
    if not train or train.labels is None:
        raise no_labels(parts["train"], "trained on", of_numbers=True)
    if validation and validation.labels is None:
        notes.append(f"Passed over, for want of labels: {validation.source}.")
        validation = None
    if train.are_lines and not (train := train.take(np.array([x.any() for x in train.pixels]))):
        raise DataError(f"No writing was found in any picture of {train.source}. Check them.")
    return Dataset(train, test, CLASSES, form, False, validation, 0, preparation, notes)


def _are_digits(part: Originals) -> bool:
    if any(max(photo_at(*each).size) > LARGEST_UNFRAMED for each in part.sample(5)):
        return False
    try:
        names = class_names(part)
    except DataError:  # such as 12.5
        return False
    return names is None or not any(len(name) > 1 and name.isdecimal() for name in set(names))


def _refuse_other_classes(digits: Dataset) -> None:
    if digits.classes != list(DIGITS):
        raise DataError(
            f"Lines are composed from the ten digits, but the classes of {digits.train.source} "
            f"are {', '.join(digits.classes[:12])}. Give all ten, or labelled pictures of numbers."
        )
