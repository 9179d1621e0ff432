"""Reading a table whose cells already have types: a DataFrame or a Parquet file."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import IO

import numpy as np
import pandas as pd
from PIL import Image

from digit_keras.data.labels import to_numbers
from digit_keras.data.limits import check_limit
from digit_keras.data.photos import decoding
from digit_keras.data.pictures import compact
from digit_keras.data.readers.arrays import blocks_of
from digit_keras.data.readers.originals import Originals
from digit_keras.data.tables import columns
from digit_keras.errors import DataError

_ROWS_AT_ONCE = 4096


def read_frame(table: pd.DataFrame, source: str) -> Originals:
    """Read a DataFrame with one picture in each row."""
    check_limit(source, len(table), "pictures")
    starts = range(0, max(1, len(table)), _ROWS_AT_ONCE)
    return _read_blocks((table.iloc[i : i + _ROWS_AT_ONCE] for i in starts), source)


def read_parquet(stream: IO[bytes], source: str) -> Originals:
    """Read a Parquet file with a column for each pixel, or one column of whole pictures."""
    from pyarrow import parquet  # Few runs need it, and every run would wait for it.

    file = parquet.ParquetFile(stream)
    about, schema = file.metadata, file.schema_arrow
    groups = [about.row_group(i) for i in range(about.num_row_groups)]
    check_limit(source, about.num_columns, "columns")
    check_limit(source, max(about.num_rows, sum(group.num_rows for group in groups)), "pictures")
    check_limit(source, sum(group.total_byte_size for group in groups), "bytes unpacked")
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    hugging_face = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))

    def frames() -> Iterator[pd.DataFrame]:
        done = 0
        for batch in file.iter_batches(_ROWS_AT_ONCE) if about.num_rows else [file.read()]:
            table = batch.to_pandas(ignore_metadata=True)
            for index in indexes:  # pandas stores evenly spaced ids only as a note.
                if isinstance(index, dict) and index["name"]:
                    rows = np.arange(done, done + len(table))
                    table.index = pd.Index(
                        index["start"] + index["step"] * rows, name=index["name"]
                    )
            for name, feature in hugging_face.get("info", {}).get("features", {}).items():
                if isinstance(feature, dict) and "names" in feature:  # -1 is no label
                    table[name] = table[name].map(dict(enumerate(feature["names"])))
            done += len(table)
            yield table

    return _read_blocks(frames(), source)


def _read_blocks(tables: Iterable[pd.DataFrame], source: str) -> Originals:
    blocks = map(with_named_index, tables)
    first = next(blocks)
    whole = [i for i, cell in enumerate(first.iloc[:1].to_numpy().flat) if _is_picture(cell)]
    if whole and not columns.is_row_of_pixels(first.select_dtypes("number").shape[1]):
        return _read_column(pd.concat([first, *blocks]), whole[0], source)
    layout = columns.layout_from_header([str(name) for name in first.columns], source)
    numbers, others = [], []
    for block in chain([first], blocks):
        pixels = compact(to_numbers(block.iloc[:, layout.pixels].to_numpy()))
        numbers.append(np.ascontiguousarray(pixels))
        others.append([block.iloc[:, i].to_numpy(copy=True) for i in layout.others])
    by_column = map(np.concatenate, zip(*others, strict=True))
    by_position = dict(zip(layout.others, by_column, strict=True))
    return columns.table_originals(layout, np.concatenate(numbers), by_position, source)


def with_named_index(table: pd.DataFrame) -> pd.DataFrame:
    """An index that has a name, such as id or label, is a column."""
    names = [name for name in table.index.names if name is not None and name not in table]
    return pd.concat([table.index.to_frame()[names], table], axis=1) if names else table


def _is_picture(cell: object) -> bool:
    return isinstance(cell, dict | list | np.ndarray | Image.Image) or decoding.is_photo(cell)


def _read_column(table: pd.DataFrame, column: int, source: str) -> Originals:
    """A column of whole pictures: pixels, files as Hugging Face stores them, or paths."""
    names = columns.plain_names(table)
    pictures = [
        cell.get("bytes") or cell.get("path") if isinstance(cell, dict) else cell
        for cell in table.iloc[:, column]
    ]
    read = Originals(source, blocks_of(pictures, f"{source}, column {table.columns[column]!r}"))
    if len(read) != len(table):
        raise DataError(f"{source}: each cell of {table.columns[column]!r} must hold one picture.")
    ids = [i for i in columns.id_columns(names) if i != column]
    ids += [column] * decoding.is_photo(pictures[0])
    labels = [i for i in columns.label_columns(names) if i != column]
    return replace(
        read,
        labels=columns.labels_in(table.iloc[:, labels], source) if labels else None,
        ids=table.iloc[:, ids[0]].to_numpy() if ids else None,
        id_column=str(table.columns[ids[0]]) if ids else None,
        columns={str(table.columns[i]): table.iloc[:, i].to_numpy() for i in names if i != column},
    )
