"""Reading a table whose cells already have types: a DataFrame or a Parquet file."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from digit_keras.data.cleaning import AREA, Origin, compact, to_numbers
from digit_keras.data.limits import check_limit
from digit_keras.data.photos.decoding import open_photo
from digit_keras.data.photos.framing import frame
from digit_keras.data.pictures import Pictures
from digit_keras.data.tables import columns
from digit_keras.errors import DataError

_ROWS_AT_ONCE = 4096


def read_frame(table: pd.DataFrame, source: str, *, strict: bool) -> Pictures:
    """Read a DataFrame with one picture in each row."""
    check_limit(source, len(table), "pictures")
    starts = range(0, max(1, len(table)), _ROWS_AT_ONCE)
    return _read_blocks((table.iloc[i : i + _ROWS_AT_ONCE] for i in starts), source, strict)


def read_parquet(stream: IO[bytes], source: str, *, strict: bool) -> Pictures:
    """Read a Parquet file with a column for each pixel, or one column of whole pictures."""
    from pyarrow import parquet  # Few runs need it, and every run would wait for it.

    try:
        file = parquet.ParquetFile(stream)
        about = file.metadata
        groups = [about.row_group(i) for i in range(about.num_row_groups)]
        check_limit(source, about.num_columns, "columns")
        check_limit(source, max(about.num_rows, sum(g.num_rows for g in groups)), "pictures")
        check_limit(source, sum(group.total_byte_size for group in groups), "bytes unpacked")
        batches = file.iter_batches(_ROWS_AT_ONCE) if about.num_rows else [file.read()]
        return _read_blocks(_as_frames(batches, file.schema_arrow), source, strict)
    except (pa.ArrowException, KeyError, TypeError) as error:
        raise ValueError(error) from None


def _as_frames(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> Iterator[pd.DataFrame]:
    """Each batch as a DataFrame. pandas stores an index of evenly spaced ids only as a note."""
    notes = (schema.pandas_metadata or {}).get("index_columns", [])
    spaced = [note for note in notes if isinstance(note, dict) and note["name"]]
    done = 0
    for batch in batches:
        table = batch.to_pandas(ignore_metadata=True)
        for note in spaced:
            rows = np.arange(done, done + len(table))
            table.index = pd.Index(note["start"] + note["step"] * rows, name=note["name"])
        done += len(table)
        yield table


def _read_blocks(tables: Iterable[pd.DataFrame], source: str, strict: bool) -> Pictures:
    blocks = (_with_column_for_each_pixel(_with_named_index(table), source) for table in tables)
    first = next(blocks, pd.DataFrame())
    layout = columns.layout_from_header([str(name) for name in first.columns], source)
    numbers, others = [], []
    for block in chain([first], blocks):
        pixels = compact(to_numbers(block.iloc[:, layout.pixels].to_numpy()))
        numbers.append(np.ascontiguousarray(pixels))
        others.append([block.iloc[:, i].to_numpy(copy=True) for i in layout.others])
    joined = map(np.concatenate, zip(*others, strict=True))
    by_position = dict(zip(layout.others, joined, strict=True))
    origin = Origin(source)
    return columns.table_pictures(
        layout, np.concatenate(numbers), by_position, origin, strict=strict
    )


def _with_named_index(table: pd.DataFrame) -> pd.DataFrame:
    """An index that has a name, such as id or label, is a column."""
    names = [name for name in table.index.names if name is not None and name not in table]
    if not names:
        return table
    return pd.concat([table.index.to_frame()[names], table], axis=1)


def _with_column_for_each_pixel(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """Spread out a column of whole pictures, as Hugging Face's data sets have."""
    kinds = (dict, list, np.ndarray)
    whole = [i for i, cell in enumerate(table.iloc[:1].to_numpy().flat) if isinstance(cell, kinds)]
    if len(whole) != 1 or table.shape[1] >= AREA:
        return table
    name = table.columns[whole[0]]
    place = f"{source}, column {name!r}"
    pixels = np.array([_picture_in_cell(cell, place) for cell in table.iloc[:, whole[0]]])
    spread = pd.DataFrame(pixels, index=table.index).add_prefix("pixel")
    return pd.concat([table.drop(columns=name), spread], axis=1)


def _picture_in_cell(cell: object, place: str) -> np.ndarray:
    if isinstance(cell, dict) and isinstance(cell.get("bytes"), bytes):
        return frame(open_photo(io.BytesIO(cell["bytes"]), place)).pixels.ravel()
    if isinstance(cell, list | np.ndarray) and len(cell) in (AREA, AREA**0.5):
        pixels = np.hstack(list(cell)) if len(cell) < AREA else np.asarray(cell)
        if pixels.shape == (AREA,):
            return pixels
    raise DataError(f"{place}: every cell must hold a picture file or {AREA} numbers.")
