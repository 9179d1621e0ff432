import gzip
import io
import struct
import subprocess
import sys
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest
from data_samples import (
    LABELS,
    MANY_LABELS,
    MANY_PIXELS,
    PIXELS,
    frame,
    idx,
    read_pictures,
    rows,
    text,
    write,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from digit_keras.data.limits import LIMITS
from digit_keras.data.sources import load_dataset
from digit_keras.data.splits import split
from digit_keras.errors import DataError

READ_UNDER_CAPS = """
import resource, sys, psutil
from pyarrow import parquet
from digit_keras.data.inputs import read_inputs
from digit_keras.errors import DataError

parquet.read_table(sys.argv[1])  # Arrow reserves its address space on first use.
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 200_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sys.argv[2:]:
    try:
        print(len(read_inputs(path).pictures))
    except DataError as error:
        print(error)
"""


def saved(save):
    save(content := io.BytesIO())
    return content.getvalue()


def zipped(name, content, claimed_size=None):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
        archive.getinfo(name).file_size = claimed_size or len(content)
    return packed.getvalue()


def npz_claiming(*shape):
    header = {"descr": "|u1", "fortran_order": False, "shape": shape}
    return zipped("x.npy", saved(lambda file: np.lib.format.write_array_header_1_0(file, header)))


def idx_claiming(*shape):
    return struct.pack(">4I", 2051, *shape)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces a cap on memory.")
def test_false_claims_and_bombs_are_refused_under_caps_on_memory_and_time(tmp_path):
    gigabyte_of_zeros = gzip.compress(bytes(1_000_000)) * 1000
    nested = text(rows()).encode()
    for _ in range(5):
        nested = zipped("d.zip", nested)
    many_rows = pd.DataFrame({"label": np.zeros(LIMITS["pictures"] + 1, bool)})
    cases = {
        "many.idx": (idx_claiming(2**32 - 1, 28, 28), "limit of 2,000,000 pictures"),
        "absent.idx": (idx_claiming(1_900_000, 28, 28), "cut short"),
        "huge.idx.gz": (
            gzip.compress(idx_claiming(1, 40_000, 25_000)) + gigabyte_of_zeros,
            "pixels in a picture",
        ),
        "many.npz": (npz_claiming(10**9, 784), "limit of 2,000,000 pictures"),
        "absent.npz": (npz_claiming(1_900_000, 784), "cut short"),
        "claim.zip": (zipped("train.csv", b"0", claimed_size=10**11), "bytes unpacked"),
        "nested.zip": (nested, "archives inside one another"),
        "line.csv.gz": (gigabyte_of_zeros, "characters in a line"),
        "wide.csv": ("0," * 50_000, "limit of 2,000 columns"),
        "many.parquet": (saved(many_rows.to_parquet), "limit of 2,000,000 pictures"),
    }
    paths = [write(tmp_path / name, content) for name, (content, _) in cases.items()]
    command = [sys.executable, "-c", READ_UNDER_CAPS, paths[-1], *paths]
    messages = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for (name, (_, cause)), message in zip(cases.items(), messages.splitlines(), strict=True):
        assert name in message
        assert cause in message


@pytest.mark.parametrize("what", ["pictures", "classes", "lines", "bytes unpacked"])
def test_a_table_that_claims_nothing_is_stopped_at_the_limit(tmp_path, monkeypatch, what):
    monkeypatch.setitem(LIMITS, what, 5)
    with pytest.raises(DataError, match=f"limit of 5 {what}"):
        load_dataset(write(tmp_path / "d.csv", text(rows())))


def test_memory_grows_with_the_pictures_and_no_faster(tmp_path):
    header, *body = rows(MANY_PIXELS, MANY_LABELS)
    peaks = []
    for copies in (20, 38):
        path = write(tmp_path / "d.csv", text([header]) + text(body) * copies)
        tracemalloc.start()
        split(load_dataset(path), validation=0.1, folds=0, seed=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 3 * 18 * MANY_PIXELS.nbytes


TABLE = text(rows(PIXELS[:3], LABELS[:3])).encode()
SOUND = {
    "d.csv": TABLE,
    "bare.csv": text(rows(PIXELS[:3], LABELS[:3])[1:], " ").encode(),
    "d.csv.gz": gzip.compress(TABLE, mtime=0),
    "d.zip": zipped("d.csv", TABLE),
    "d.idx": idx(PIXELS[:3]),
    "d.npy": saved(lambda file: np.save(file, PIXELS[:3])),
    "d.npz": saved(lambda file: np.savez(file, x=PIXELS[:3], y=LABELS[:3])),
    "d.parquet": saved(frame().assign(image=PIXELS.tolist())[["label", "image"]][:3].to_parquet),
}
CHECKSUMMED = ("d.csv.gz", "d.zip", "d.npz")
# Headers and directories lie at the two ends of a file.
PLACES = st.one_of(st.integers(-200, 200), st.integers(0, 10_000))
DAMAGE = st.one_of(st.binary(max_size=4), st.text(',;"\t\n\r .-e#', max_size=4).map(str.encode))


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    name=st.sampled_from(list(SOUND)),
    edits=st.lists(st.tuples(PLACES, DAMAGE, st.sampled_from([0, 1, None, 99_999])), max_size=3),
)
def test_damaged_files_give_pictures_or_our_own_error(tmp_path_factory, name, edits):
    content = bytearray(SOUND[name])
    for place, damage, replaced in edits:
        start = place % (len(content) + 1)
        content[start : start + (len(damage) if replaced is None else replaced)] = damage
    try:
        pictures = read_pictures(write(tmp_path_factory.getbasetemp() / "fuzz" / name, content))
    except DataError as error:
        assert name in str(error)
    else:
        assert pictures.pixels.shape == (len(pictures.ids), 28, 28)
        if name in CHECKSUMMED:
            np.testing.assert_array_equal(pictures.pixels, PIXELS[:3])
