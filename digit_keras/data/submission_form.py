"""The form that a submission takes: a sample's, or else the test data's own ids."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from digit_keras.data.labels import id_texts, row_numbers
from digit_keras.data.locations.file_lists import Matcher
from digit_keras.data.locations.storage import Location
from digit_keras.data.readers import formats
from digit_keras.data.readers.originals import Originals
from digit_keras.data.tables.columns import ID_NAME, LABEL_NAME, plain_name
from digit_keras.errors import DataError

_FIX = "Use the sample that came with this test data, or remove it."
# "+", "==", "-1" and "-a5" do no harm. "=A1" and "@SUM(A1)" would compute, or worse.
_FORMULA = r"(?s)\s*(=.*\w|[-+@](?![\w. -]*$).*\w)"


@dataclass(frozen=True, eq=False)
class SubmissionForm:
    """A submission's header, and the id of each test picture in the test data's order."""

    id_column: str
    label_column: str
    ids: np.ndarray


def form_for(test: Originals, classes: list[str]) -> SubmissionForm:
    """A submission must hold exactly the given text, so text that could run is refused."""
    sample = test.sample_submission
    form = _from_sample(sample, test) if sample else _without_sample(test)
    texts = pd.Series(
        [form.id_column, form.label_column, *classes, *form.ids.tolist()], dtype=object
    )
    if len(formulas := texts[texts.str.match(_FORMULA)]):
        raise DataError(
            f"A spreadsheet would run {formulas.iloc[0]!r} as a formula, and submission.csv must "
            "hold it exactly. Rename that class, id or column."
        )
    return form


def _without_sample(test: Originals) -> SubmissionForm:
    own = test.ids if test.names is None else test.names
    if own is not None:
        ids = id_texts(own, test.source)
        if len(twice := ids[pd.Index(ids).duplicated()]):
            raise DataError(
                f"{test.source} has the id {str(twice[0])!r} twice, so a submission cannot tell "
                "its pictures apart. Correct the ids, or remove them to count from 1."
            )
        if test.id_column or not _is_pandas_index(ids):
            return SubmissionForm(test.id_column or "ImageId", "Label", ids)
    return SubmissionForm("ImageId", "Label", row_numbers(len(test)))


def _from_sample(sample: Location, test: Originals) -> SubmissionForm:
    table = formats.read_list(sample, has_header=True)
    if table.shape[1] != 2:
        raise DataError(
            f"{sample} has {table.shape[1]} columns, but we write two: an id and a label. {_FIX}"
        )
    id_column, label_column = table.columns
    if LABEL_NAME.fullmatch(plain_name(id_column)) and ID_NAME.fullmatch(plain_name(label_column)):
        id_column, label_column = label_column, id_column
    if len(table) != len(test):
        raise DataError(
            f"{sample} has {len(table):,} rows, but {test.source} has {len(test):,} pictures. "
            f"One of them may have been cut short. {_FIX}"
        )
    wanted = table[id_column].to_numpy()
    id_texts(wanted, str(sample))  # for its limit: the sample's own spelling is what counts
    if len(twice := wanted[table[id_column].duplicated()]):
        raise DataError(f"{sample} has the id {twice[0]!r} twice. {_FIX}")
    return SubmissionForm(
        id_column, label_column, _joined(wanted.astype(str), id_column, test, sample)
    )


def _joined(wanted: np.ndarray, column: str, test: Originals, sample: Location) -> np.ndarray:
    """The sample's ids, each at the row of its test picture."""
    shared = [
        values for name, values in test.columns.items() if plain_name(name) == plain_name(column)
    ]
    own = shared or [values for values in [test.ids] if values is not None]
    for values in [*own, *([] if shared else test.columns.values())]:
        if len(pd.unique(values)) < len(values):
            continue
        ids = id_texts(values, test.source)
        if pd.Index(wanted).get_indexer(ids).min() >= 0:
            return ids
        # The sample may have a name for a path, or 7 for 007.
        rows = [hits[0] for hits in Matcher(ids.tolist()).match(wanted.tolist()) if len(hits) == 1]
        if len(set(rows)) == len(ids):
            return wanted[np.argsort(rows)]
    counted = row_numbers(len(test))
    if not own or (not shared and _is_pandas_index(id_texts(own[0], test.source))):
        # Without ids, row 1 is the sample's first id; or its id 1, if the sample is shuffled.
        for ids in (counted, np.char.mod("%d", np.arange(len(test)))):
            if set(wanted.tolist()) == set(ids.tolist()):
                return ids
        return wanted
    absent = set(wanted.tolist()) - set(id_texts(own[0], test.source).tolist())
    raise DataError(f"{sample} asks for the id {min(absent)!r}, which {test.source} lacks. {_FIX}")


def _is_pandas_index(ids: np.ndarray) -> bool:
    return ids[0] == "0" and np.array_equal(ids[1:], row_numbers(len(ids))[:-1])
