import gzip
import json

import h5py
import keras
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tensorflow as tf
from data_samples import (
    LABELS,
    PIXELS,
    TEST_LABELS,
    TEST_PIXELS,
    assert_holds,
    frame,
    idx,
    png,
    read_pictures,
    save,
    text,
    write,
)
from PIL import Image
from pyarrow import parquet
from scipy.io import savemat
from scipy.sparse import csr_matrix
from sklearn.datasets import dump_svmlight_file

from digit_keras.data.locations.naming import is_data_file
from digit_keras.data.sources import load_dataset
from digit_keras.errors import DataError

FLAT = PIXELS.reshape(-1, 784)

IN_MEMORY = {
    "pair": (PIXELS, LABELS),
    "flat floats": (FLAT / 255, LABELS.astype(float)),
    "channel last, one-hot": (PIXELS[..., None], np.eye(10)[LABELS]),
    "channel first, a column of labels": (PIXELS[:, None], LABELS[:, None]),
    "lists": (FLAT.tolist(), list(map(str, LABELS))),
    "rows with a channel": (FLAT[..., None], LABELS),
    "sparse": (csr_matrix(FLAT), LABELS),
    "two lists": [list(PIXELS), list(LABELS)],
    "as PyTorch gives them": [
        (np.stack([x] * 3) / 255, y) for x, y in zip(PIXELS, LABELS, strict=True)
    ],
    "named arrays": {"X_test": PIXELS, "y_test": LABELS},
    "a loaded data set": load_dataset((PIXELS, LABELS), (PIXELS, LABELS)),
    "label last": np.column_stack([FLAT, LABELS]),
    "DataFrame": frame(),
    "columns reversed": frame().iloc[:, ::-1],
    "label named 0, then pixels 0.1, 1, 2": frame().set_axis([0, "0.1", *range(1, 784)], axis=1),
    "label as index": frame().set_index("label"),
    "nullable types": frame().astype("Int16"),
    "scikit-learn's pair": (frame(labels=None), pd.Series(LABELS).astype(str).astype("category")),
}


@pytest.mark.parametrize("form", IN_MEMORY)
def test_arrays_and_frames(form):
    assert_holds(read_pictures(IN_MEMORY[form]))


def test_one_picture_and_black_and_white():
    assert_holds(read_pictures(PIXELS[0] > 127), (PIXELS[:1] > 127) * 255, None)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.zeros((5, 32, 32, 7)), r"shape \(5, 32, 32, 7\)"),
        ((PIXELS, LABELS[:-1]), "12 pictures but 11 labels"),
        ((PIXELS, np.ones((12, 10))), "labels of shape"),
        (FLAT / 127.5 - 1, "row 1: column 1 is -1"),
        (frame().astype(float).mask(lambda table: table == 254), r"row 1: pixel\d+ is missing"),
        (pd.DataFrame(frame().to_numpy()[:, :-1]), "first column looks like a label"),
        (frame(labels=[[1, 0]] * 12), "one number or name"),
        (((PIXELS, LABELS), (PIXELS, LABELS)), "second such pair as test_data"),
        (PIXELS[:0], "no pictures"),
        ([[1, 2], [3]], "unequal length"),
    ],
)
def test_bad_arrays_are_refused(source, cause):
    with pytest.raises(DataError, match=cause):
        read_pictures(source)


@pytest.mark.parametrize(
    "names",
    [
        ("train-images-idx3-ubyte", "train-labels-idx1-ubyte"),
        ("train-images.idx3-ubyte.gz", "train-labels.idx1-ubyte"),
        ("X_kannada_train-idx3-ubyte.gz", "y_kannada_train-idx1-ubyte.gz"),
        ("emnist-digits-train-images-idx3-ubyte.gz", "emnist-digits-train-labels-idx1-ubyte.gz"),
    ],
)
def test_idx_files_find_their_labels_and_test_data(tmp_path, names):
    for part, pixels, labels in (("train", PIXELS, LABELS), ("t10k", TEST_PIXELS, TEST_LABELS)):
        stored = pixels.transpose(0, 2, 1) if "emnist" in names[0] else pixels
        for name, array in zip(names, (stored, labels), strict=True):
            content = gzip.compress(idx(array)) if name.endswith(".gz") else idx(array)
            write(tmp_path / name.replace("train", part), content)
    assert is_data_file(names[0])
    for data in (tmp_path, tmp_path / names[0]):
        dataset = load_dataset(data)
        assert_holds(dataset.train)
        assert_holds(dataset.test, TEST_PIXELS, TEST_LABELS)
    with pytest.raises(DataError, match="labels only"):
        read_pictures(tmp_path / names[1])


def test_emnist_tables_are_transposed_only_under_their_published_names(tmp_path):
    frame(PIXELS.transpose(0, 2, 1)).to_csv(tmp_path / "emnist-mnist-test.csv", index=False)
    frame().to_csv(tmp_path / "my_emnist.csv", index=False)
    assert_holds(read_pictures(tmp_path / "emnist-mnist-test.csv"))
    assert_holds(read_pictures(tmp_path / "my_emnist.csv"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(idx(PIXELS)[:-1], "cut short"), (idx(PIXELS)[:9], "cut short"), (idx(PIXELS) * 2, "goes on")],
    ids=["data", "header", "too long"],
)
def test_an_idx_file_of_the_wrong_length_is_named(tmp_path, content, cause):
    with pytest.raises(DataError, match=f"images.idx .*{cause}"):
        read_pictures(write(tmp_path / "images.idx", content))


@pytest.mark.parametrize(
    "keys",
    [
        ("x_train", "y_train", "x_test", "y_test"),
        ("train_images", "train_labels", "test_images", "test_labels"),
        ("trainX", "trainY", "testX", "testY"),
        ("X", "y", "Xtest", "ytest"),
    ],
)
def test_npz_with_both_parts(tmp_path, keys):
    arrays = (np.asfortranarray(PIXELS), LABELS.astype(">i4"), TEST_PIXELS, TEST_LABELS)
    np.savez(tmp_path / "d.npz", **dict(zip(keys, arrays, strict=True)))
    dataset = load_dataset(tmp_path / "d.npz")
    assert_holds(dataset.train)
    assert_holds(dataset.test, TEST_PIXELS, TEST_LABELS)
    assert_holds(read_pictures(tmp_path / "d.npz"), TEST_PIXELS, TEST_LABELS)


def test_arrays_saved_without_names_or_in_two_files(tmp_path):
    np.savez(tmp_path / "both.npz", PIXELS, LABELS)
    np.savez(tmp_path / "k-imgs.npz", PIXELS)
    np.savez(tmp_path / "k-labels.npz", LABELS)
    np.save(tmp_path / "x.npy", PIXELS)
    np.save(tmp_path / "y.npy", LABELS.astype(bytes))
    for name in ("both.npz", "k-imgs.npz", "x.npy"):
        dataset = load_dataset(tmp_path / name)
        assert_holds(dataset.train)
        assert dataset.test is None


def test_an_npz_never_runs_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.savez(tmp_path / "d.npz", x=PIXELS[:1], y=np.array([Touch()]))
    with pytest.raises(DataError, match="could run code"):
        read_pictures(tmp_path / "d.npz")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("index", [pd.RangeIndex(5, 17), pd.Index([5, *range(30, 41)])])
def test_parquet_keeps_its_ids(tmp_path, index):
    frame().set_axis(index.rename("id")).to_parquet(tmp_path / "d.parquet")
    pictures = read_pictures(tmp_path / "d.parquet")
    assert_holds(pictures)
    assert pictures.ids.tolist() == list(map(str, index))


def test_parquet_with_a_column_of_whole_pictures(tmp_path):
    files = [{"bytes": png(pixels), "path": None} for pixels in PIXELS]
    for cells in (files, FLAT.tolist(), PIXELS.tolist()):
        pd.DataFrame({"image": cells, "label": LABELS}).to_parquet(tmp_path / "d.parquet")
        assert_holds(read_pictures(tmp_path / "d.parquet"))


def hugging_face(path, pixels, labels):
    cells = [{"bytes": png(each), "path": None} for each in pixels]
    features = {"label": {"names": list("abcdefghij"), "_type": "ClassLabel"}}
    about = {"huggingface": json.dumps({"info": {"features": features}})}
    path.parent.mkdir(exist_ok=True)
    parquet.write_table(pa.table({"image": cells, "label": labels}, metadata=about), path)


def test_hugging_faces_shards_are_one_set_with_its_class_names(tmp_path):
    shards = [tmp_path / f"data/train-0000{i}-of-00002.parquet" for i in range(2)]
    hugging_face(shards[0], PIXELS[:5], LABELS[:5])
    hugging_face(shards[1], PIXELS[5:], LABELS[5:])
    hugging_face(tmp_path / "data/test-00000-of-00001.parquet", TEST_PIXELS, [-1] * 3)
    dataset = load_dataset(tmp_path)
    assert_holds(dataset.train, labels=["abcdefghij"[label] for label in LABELS])
    assert_holds(dataset.test, TEST_PIXELS, None)
    assert "the rest of its 2 shards" in load_dataset(shards[0]).notes[0]
    shards[1].unlink()
    with pytest.raises(DataError, match="one of 2 shards"):
        load_dataset(tmp_path)


def save_hdf5(path):
    with h5py.File(path, "w") as file:
        file["train/data"], file["train/target"] = FLAT, LABELS


def save_arff(path):
    attributes = "".join(f"@attribute pixel{i + 1} real\n" for i in range(784))
    head = f"% Digits\n@RELATION d\n{attributes}@attribute class {{0,1,2,3,4,5,6,7,8,9}}\n@data\n"
    path.write_text(head + text(np.column_stack([FLAT, LABELS]).astype(str)))


def save_workbook(path):
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame({"About": ["Digits"]}).to_excel(book, sheet_name="Read me")
        frame().to_excel(book, sheet_name="Data", index=False, startrow=2)


SAVERS = {
    "d.h5": save_hdf5,
    "d.arff": save_arff,
    "d.xlsx": save_workbook,
    "d.libsvm": lambda path: dump_svmlight_file(FLAT / 1, LABELS / 1, str(path), zero_based=False),
    "rows.mat": lambda path: savemat(path, {"X": FLAT, "y": LABELS}),
    "columns.mat": lambda path: savemat(path, {"data": FLAT.T, "label": LABELS}),
    "cube.mat": lambda path: savemat(path, {"s": {"images": np.dstack(PIXELS), "labels": LABELS}}),
    "table.mat": lambda path: savemat(path, {"mnist": frame().to_numpy()}),
}


@pytest.mark.parametrize("name", SAVERS)
def test_other_formats_are_known_by_their_content(tmp_path, name):
    SAVERS[name](tmp_path / name)
    assert_holds(load_dataset(tmp_path).train)
    assert_holds(load_dataset((tmp_path / name).rename(tmp_path / "digits")).train)


def test_datasets_of_other_libraries(tmp_path):
    pairs = tf.data.Dataset.from_tensor_slices((PIXELS[..., None] / 255, LABELS))
    records = tf.data.Dataset.from_tensor_slices({"image": PIXELS, "label": LABELS})
    one_hot = tf.data.Dataset.from_tensor_slices((FLAT, np.eye(10)[LABELS]))
    images = list(map(Image.fromarray, PIXELS))
    for data in (pairs, pairs.batch(5), pairs.batch(1), records, one_hot, one_hot.batch(11)):
        assert_holds(load_dataset(data).train)
    for data in (
        (images, LABELS),
        zip(images, LABELS, strict=True),
        {"data": FLAT, "target": LABELS},
    ):
        assert_holds(load_dataset(data).train)
    assert_holds(load_dataset(PIXELS, labels=LABELS).train)
    with pytest.raises(DataError, match="never ends"):
        load_dataset(pairs.repeat())

    save(tmp_path, {f"{'ba'[i % 2]}/{i}.png": png(PIXELS[i]) for i in range(4)})
    folders = keras.utils.image_dataset_from_directory(tmp_path, image_size=(28, 28), shuffle=False)
    assert_holds(load_dataset(folders).train, PIXELS[[1, 3, 0, 2]], "aabb")
    paths = tf.data.Dataset.list_files(str(tmp_path / "a/*.png"), shuffle=False)
    assert_holds(read_pictures(paths), PIXELS[[1, 3]], None)


def test_a_list_of_sources_is_one_set(tmp_path):
    frame()[:4].to_csv(tmp_path / "a.csv", index=False)
    dataset = load_dataset([tmp_path / "a.csv", (PIXELS[4:8], LABELS[4:8]), frame()[8:]])
    assert_holds(dataset.train)
    assert dataset.train.ids.tolist() == [str(i) for i in range(1, 13)]
    with pytest.raises(DataError, match="row 1: the label is missing"):
        load_dataset([frame(), TEST_PIXELS])
