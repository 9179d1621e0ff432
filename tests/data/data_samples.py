"""A few real digits, and ways to save them."""

import io
import struct
import zipfile
from contextlib import ExitStack

import numpy as np
import pandas as pd
from PIL import Image

from digit_keras.data.inputs import MNIST_FORM, prepare, stored_way
from digit_keras.data.readers.given import read
from digit_keras.data.readers.request import Request
from digit_keras.data.sources import BUNDLED_MNIST, with_classes

with np.load(BUNDLED_MNIST) as _mnist:
    MANY_PIXELS, MANY_LABELS = _mnist["x_test"][:300], _mnist["y_test"][:300]
PIXELS, LABELS = MANY_PIXELS[:12], MANY_LABELS[:12]
TEST_PIXELS, TEST_LABELS = MANY_PIXELS[12:15], MANY_LABELS[12:15]
NAMES = [f"pixel{i}" for i in range(784)]


def read_pictures(source, strict=True):
    """One source, labelled or not, as a run that was trained on MNIST takes it."""
    with ExitStack() as stack:
        originals = read(source, Request(stack, "test"))["test"]
        preparation = MNIST_FORM.overridden(None, stored_way(originals, None))
        return with_classes(prepare(originals, preparation, strict=strict), originals, strict)


def frame(pixels=PIXELS, labels=LABELS):
    table = pd.DataFrame(pixels.reshape(-1, 784), columns=NAMES)
    if labels is not None:
        table.insert(0, "label", labels)
    return table


def rows(pixels=PIXELS, labels=LABELS):
    """Kaggle's table as lists of text, the header first."""
    table = frame(pixels, labels)
    return [list(table.columns), *table.to_numpy().astype(str).tolist()]


def text(table, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in table)


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def assert_holds(pictures, pixels=PIXELS, labels=LABELS):
    assert pictures.pixels.dtype == np.uint8
    np.testing.assert_array_equal(pictures.pixels, pixels)
    if labels is None:
        assert pictures.labels is None
    else:
        assert pictures.labels.tolist() == [str(label) for label in labels]


def save(folder, files):
    for name, content in files.items():
        write(folder / name, content)
    return folder


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return content.getvalue()


def png(pixels):
    Image.fromarray(pixels).save(content := io.BytesIO(), "PNG")
    return content.getvalue()
