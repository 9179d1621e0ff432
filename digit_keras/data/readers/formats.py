"""Telling what a file is by its content, and handing it to the library that reads that."""

import io
import math
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from typing import IO, Any, NamedTuple, cast

import numpy as np
import pandas as pd

from digit_keras.data.limits import LIMITS, check_limit
from digit_keras.data.locations import naming
from digit_keras.data.locations.storage import Location, open_bytes, open_zip, read_claimed
from digit_keras.data.pictures import compact
from digit_keras.data.readers.arrays import side_of_rows
from digit_keras.data.readers.originals import Originals, Stack
from digit_keras.data.tables import dataframes, lists, text
from digit_keras.errors import DataError

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_SIGNATURES = {
    "photo": rb"\x89PNG|\xff\xd8\xff|GIF8|BM....\0\0|II\*\0|MM\0\*|RIFF....WEBP|....ftyp|P[1-6]\s",
    "npy": rb"\x93NUMPY",
    "idx": rb"\0\0[\x08\x09\x0b-\x0e][\x01-\x04]",
    "hdf5": rb"\x89HDF|MATLAB 7\.3",
    "mat": rb"MATLAB 5",
    "parquet": rb"PAR1",
    "zip": rb"PK\x03\x04",
    "arff": rb"(?i)(\xef\xbb\xbf)?(\s*%[^\n]*\n)*\s*(@relation|%[^\n]*$)",
    "libsvm": rb"(#[^\n]*\n)*[-+\d.]+ +\d+:[-+\d.e]+ +\d+:",
}
_REFUSED = {
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Fetch it with `git lfs pull`",
    rb"\x80[\x02-\x05]|\([dl]p\d+\n|\(cnumpy": "a pickle, and loading one could run code. Save its "
    "arrays with numpy.savez",
    rb"Rar!": "a RAR archive. Unpack it, or pack it as a zip",
    rb"7z\xbc\xaf": "a 7-Zip archive. Unpack it, or pack it as a zip",
    rb"\x28\xb5\x2f\xfd": "a Zstandard file. Unpack it, or pack it as a zip",
    rb".{257}ustar": "a tar archive. Unpack it, or pack it as a zip",
    rb"\xd0\xcf\x11\xe0": "an old Office file. Save a workbook as .xlsx or CSV",
    rb"%PDF": "a PDF. Save its pages as PNG pictures",
    rb"(?i)\s*<(!doctype|html)": "a web page, not the data. Download the raw file",
}

_WIDEST_LIST = 30


class Array(NamedTuple):
    """An array in a file, which is loaded only if it is needed."""

    shape: tuple[int, ...]
    load: Callable[[], np.ndarray]


def kind_of(file: Location) -> str:
    """A key of `_SIGNATURES`; for a zip, "npz" or "xlsx" if it is one; or else "text"."""
    with open_bytes(file) as stream:
        start = stream.read(4096)
        for signature, what in _REFUSED.items():
            if re.match(signature, start, re.DOTALL):
                raise DataError(f"{file} is {what}.")
        kinds = (kind for kind, mark in _SIGNATURES.items() if re.match(mark, start, re.DOTALL))
        if (kind := next(kinds, "text")) != "zip":
            return kind
        names = open_zip(stream, file).namelist()
    if any(name.endswith("data.pkl") for name in names):
        raise DataError(f"{file} is a PyTorch pickle. Save its arrays with numpy.savez.")
    is_npz = all(name.endswith(".npy") for name in names) and not naming.is_zip(file.name)
    return "npz" if is_npz else "xlsx" if "xl/workbook.xml" in names else "zip"


def read_table(file: Location, kind: str) -> Originals:
    """The pictures in a file of one of the kinds that have a row for each."""
    if kind in ("text", "xlsx"):
        with _lines(file, kind) as lines:
            return text.read_table(lines, str(file))
    with open_bytes(file) as stream:
        reader = {"parquet": dataframes.read_parquet, "arff": _read_arff, "libsvm": _read_libsvm}
        return reader[kind](stream, str(file))


def read_list(file: Location, *, has_header: bool = False) -> pd.DataFrame:
    """A narrow table, as text."""
    if (kind := kind_of(file)) == "parquet":
        with open_bytes(file) as stream:
            return pd.read_parquet(stream)
    with _lines(file, kind) as lines:
        return lists.read_list(lines, str(file), has_header=has_header)


def is_list(file: Location) -> bool:
    """Whether this is a table with too few columns for pixels."""
    try:
        if (kind := kind_of(file)) not in ("text", "xlsx"):
            return False
        with _lines(file, kind, text.LONGEST_TITLE + 1) as lines:
            head = list(islice(lines, text.LONGEST_TITLE + 1))
        return bool(head) and not any(map(text.holds_pixels, head))
    except DataError:  # It is named when it is read.
        return False


@contextmanager
def open_arrays(file: Location, kind: str) -> Iterator[dict[str, Array]]:
    """The arrays in a file of one of the `ARRAY_KINDS`, by name."""
    with open_bytes(file) as stream:
        arrays = ARRAY_KINDS[kind](stream, str(file))
        check_limit(file, len(arrays), "columns")
        for array in arrays.values():
            check_limit(file, max(array.shape, default=0), "pictures")
        yield arrays


@contextmanager
def _lines(file: Location, kind: str, rows: int | None = None) -> Iterator[Iterator[text.Line]]:
    with open_bytes(file) as stream:
        if kind == "xlsx":
            stream = io.BufferedReader(io.BytesIO(_sheet_as_text(stream, str(file), rows)))
        elif kind == "zip":  # Kaggle packs each file of a competition on its own.
            archive = open_zip(stream, file)
            stream = cast(io.BufferedReader, archive.open(archive.namelist()[0]))
        elif kind != "text":
            raise DataError(f"{file} is no CSV file or workbook. Save it as one.")
        yield text.filled_lines(stream, str(file))


def _sheet_as_text(stream: IO[bytes], source: str, rows: int | None) -> bytes:
    open_zip(stream, source)  # for its limits
    sheets = pd.read_excel(stream, None, header=None, dtype=object, nrows=rows, na_filter=False)
    widest = max(sheet.shape[1] for sheet in sheets.values())
    first, *others = (name for name, sheet in sheets.items() if sheet.shape[1] >= 0.9 * widest)
    if others and widest:
        raise DataError(
            f"{source} has several sheets of data, such as {first!r} and {others[0]!r}. "
            "Save each as a file of its own."
        )
    if widest <= _WIDEST_LIST:
        _pad_as_shown(sheets[first], stream, first)
    return sheets[first].to_csv(header=False, index=False).encode()


def _pad_as_shown(sheet: pd.DataFrame, stream: IO[bytes], name: str) -> None:
    """A cell that shows 007 or 12.50 holds 7 or 12.5, and its format has the zeros."""
    from openpyxl import load_workbook

    with closing(load_workbook(stream, read_only=True, data_only=True)) as book:
        rows = book[name].iter_rows(max_row=len(sheet), max_col=sheet.shape[1])
        for cell in (cell for row in rows for cell in row if type(cell.value) in (int, float)):
            if zeros := re.fullmatch(r"0+(?:\.(0+))?", cell.number_format):
                digits = f"{abs(cell.value):0{len(zeros[0])}.{len(zeros[1] or '')}f}"
                if float(digits) == abs(cell.value):
                    sheet.iat[cell.row - 1, cell.column - 1] = "-" * (cell.value < 0) + digits


def _read_arff(stream: IO[bytes], source: str) -> Originals:
    from scipy.io import arff

    records, _ = arff.loadarff(io.TextIOWrapper(stream, "utf-8-sig"))
    return dataframes.read_frame(pd.DataFrame(records), source)


def _read_libsvm(stream: IO[bytes], source: str) -> Originals:
    from sklearn.datasets import load_svmlight_file

    sparse, labels = load_svmlight_file(stream, dtype=np.float32)
    check_limit(source, sparse.shape[0], "pictures")
    check_limit(source, sparse.shape[1], "columns")
    side = side_of_rows(sparse[:200].toarray())  # The file stops at its last pixel with ink.
    sparse.resize(sparse.shape[0], side**2)
    sparse.data = compact(sparse.data)
    return Originals(source, [Stack(sparse.toarray().reshape(-1, side, side), source)], labels)


def _idx(stream: IO[bytes], source: str) -> dict[str, Array]:
    *_, code, rank = stream.read(4)
    shape, dtype = struct.unpack(f">{rank}I", stream.read(4 * rank)), np.dtype(_IDX_TYPES[code])
    check_limit(source, math.prod(shape[1:]), "pixels in a picture")

    def load() -> np.ndarray:
        content = read_claimed(stream, math.prod(shape) * dtype.itemsize, source)
        return np.frombuffer(content, dtype).reshape(shape)

    return {"": Array(shape, load)}


def _npy(stream: IO[bytes], source: str) -> dict[str, Array]:
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)  # later versions are for records

    def load() -> np.ndarray:
        if dtype.hasobject:
            raise DataError(
                f"{source} holds Python objects, and loading them could run code. "
                "Save plain arrays of numbers or text."
            )
        check_limit(source, math.prod(shape) * dtype.itemsize, "bytes unpacked")
        stream.seek(0)
        array = np.lib.format.read_array(stream)
        stream.read(1)  # Reaching the end makes gzip and zip compare their checksums.
        return array

    return {"": Array(shape, load)}


def _npz(stream: IO[bytes], source: str) -> dict[str, Array]:
    archive = open_zip(stream, source)
    names = archive.namelist()[: LIMITS["columns"] + 1]
    return {name[:-4]: _npy(archive.open(name), source)[""] for name in names}


def _hdf5(stream: IO[bytes], source: str) -> dict[str, Array]:
    import h5py

    arrays = {}

    def add(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.shape and not (item.external or item.is_virtual):
            check_limit(source, item.nbytes, "bytes unpacked")
            arrays[name] = Array(item.shape, partial(item.__getitem__, ()))

    is_matlab = stream.read(6) == b"MATLAB"
    h5py.File(stream, "r").visititems(add)
    if is_matlab:  # It lists an array's axes from the last to the first.
        return {name: _from_matlab(array.load().T) for name, array in arrays.items()}
    return arrays


def _mat(stream: IO[bytes], source: str) -> dict[str, Array]:
    from scipy.io import loadmat, whosmat

    check_limit(source, sum(math.prod(shape) for _, shape, _ in whosmat(stream)), "bytes unpacked")
    fields = pd.json_normalize(loadmat(stream, simplify_cells=True)).iloc[0]
    return {name: _from_matlab(a) for name, a in fields.items() if isinstance(a, np.ndarray)}


def _from_matlab(array: np.ndarray) -> Array:
    """MATLAB's habit is to count the pictures along the last axis."""
    array = array.squeeze()
    if array.ndim > 2 and array.shape[0] == array.shape[1] != array.shape[2]:
        array = np.moveaxis(array, -1, 0)
    return Array(array.shape, lambda: array)


ARRAY_KINDS = {"idx": _idx, "npy": _npy, "npz": _npz, "hdf5": _hdf5, "mat": _mat}
