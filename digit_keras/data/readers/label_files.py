"""Labels in a second file or table: joined by id if both have ids, and else by position."""

from dataclasses import replace

import numpy as np
import pandas as pd

from digit_keras.data.labels import id_texts, one_each
from digit_keras.data.locations import naming
from digit_keras.data.locations.storage import Location
from digit_keras.data.readers import formats
from digit_keras.data.readers.originals import Originals
from digit_keras.data.tables import columns
from digit_keras.errors import DataError


def with_labels(originals: Originals, labels: Location | pd.DataFrame) -> Originals:
    source = "the given labels" if isinstance(labels, pd.DataFrame) else str(labels)
    if not isinstance(labels, pd.DataFrame):
        if (kind := formats.kind_of(labels)) in formats.ARRAY_KINDS:
            with formats.open_arrays(labels, kind) as arrays:
                values = arrays[max(arrays, key=naming.is_labels)].load()
            return replace(originals, labels=one_each(values, source), labels_source=source)
        labels = formats.read_list(labels)
    if len(labels) == len(originals) + 1 and labels.iloc[0].tolist() == ["0"]:
        labels = labels[1:]  # pandas's name for a column that has none

    names = columns.plain_names(labels)
    own = {columns.plain_name(name): values for name, values in originals.columns.items()}
    unique = [i for i in names if labels.iloc[:, i].is_unique]
    indexes = [i for i in names if columns.INDEX_NAME.fullmatch(names[i])]
    ids = [i for i in columns.id_columns(names) if i not in indexes]
    keys = [i for i in names if names[i] in own and i in {*ids, *unique} - {*indexes}] + ids
    if not (keys or indexes) and len(names) == 2 and 0 in unique:
        keys = [0]
    chosen = columns.label_columns(names) or [i for i in names if i not in {*keys, *indexes}]
    if not (chosen and len(labels)):
        raise DataError(f"{source} holds no labels. Give it a column named 'label'.")
    values = columns.labels_in(labels.iloc[:, chosen], source)

    if not (keys or indexes):
        return replace(originals, labels=values, labels_source=source)
    listed = id_texts(labels.iloc[:, (keys or indexes)[0]].to_numpy(), source)
    theirs = own.get(names[keys[0]], originals.ids) if keys else originals.ids
    texts = None if theirs is None else id_texts(theirs, originals.source)
    if keys and texts is not None:
        values = values[_rows_by_id(texts, listed, originals.source, source)]
    elif (keys and _is_shuffled_count(listed)) or (
        indexes and texts is not None and sorted(texts) == sorted(listed) and any(texts != listed)
    ):
        raise DataError(
            f"The rows of {source} are numbered in another order than {originals.source}'s, so "
            "either the numbers or the positions could pair them. Give both a column named 'id'."
        )
    return replace(originals, labels=values, labels_source=source)


def _is_shuffled_count(ids: np.ndarray) -> bool:
    counts = [(np.arange(len(ids)) + start).astype(str) for start in (0, 1)]
    return any(set(ids) == set(count) and any(ids != count) for count in counts)


def _rows_by_id(own: np.ndarray, listed: np.ndarray, pictures: str, labels: str) -> np.ndarray:
    if not (index := pd.Index(listed)).is_unique:
        raise DataError(f"{labels} has the id {index[index.duplicated()][0]!r} twice. Remove one.")
    if (rows := index.get_indexer(own)).min() < 0:
        raise DataError(
            f"{labels} has no label for the id {str(own[rows.argmin()])!r} of {pictures}. "
            "Check that they belong together."
        )
    return rows
