import gzip
import io
import zipfile

import numpy as np
import pytest
from data_samples import LABELS, PIXELS, TEST_PIXELS, assert_holds, rows, text, write
from PIL import Image

from digit_keras.data.sources import load_dataset, read_pictures
from digit_keras.errors import DataError
from digit_keras.records.submission import write_submission

TRAIN, TEST = text(rows()), text(rows(TEST_PIXELS, None))
SAMPLE = "ImageId,Label\r\n1,0\r\n2,0\r\n3,0\r\n"
COMPETITION = {"train.csv": TRAIN, "test.csv": TEST, "sample_submission.csv": SAMPLE}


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


def with_ids(*ids):
    table = zip(["id", *ids], rows(TEST_PIXELS, None), strict=True)
    return text([[id_, *row] for id_, row in table])


def submission(dataset, path, guesses=("7", "8", "9")):
    write_submission(path / "out.csv", np.array(guesses), dataset.test, dataset.form)
    return (path / "out.csv").read_text().split()


def test_the_default_is_the_bundled_mnist(tmp_path, monkeypatch):
    monkeypatch.setenv("DIGIT_KERAS_KAGGLE_ROOT", str(tmp_path))
    dataset = load_dataset(None)
    assert (len(dataset.train), len(dataset.test), dataset.bundled) == (60_000, 10_000, True)
    assert dataset.classes == list("0123456789")
    assert dataset.train.labels[:5].tolist() == list("50419")
    assert not load_dataset(None, TEST_PIXELS).bundled


@pytest.mark.parametrize("mount", ["digit-recognizer", "competitions/digit-recognizer"])
def test_a_mounted_competition_is_found(tmp_path, monkeypatch, mount):
    monkeypatch.setenv("DIGIT_KERAS_KAGGLE_ROOT", str(tmp_path))
    save(tmp_path / "input" / mount, COMPETITION)
    dataset = load_dataset(None)
    assert_holds(dataset.train)
    assert not dataset.bundled


LAYOUTS = {
    "folder": (".", COMPETITION | {"README.txt": "Hello", "submission.csv": "", "logo.png": ""}),
    "file": ("train.csv", COMPETITION),
    "Kaggle's download": ("digit-recognizer.zip", {"digit-recognizer.zip": zipped(COMPETITION)}),
    "folder with the download": (".", {"digit-recognizer.zip": zipped(COMPETITION)}),
    "zip of a folder, made on a Mac": (
        "d.zip",
        {
            "d.zip": zipped(
                {f"{top}/{n}": c for n, c in COMPETITION.items() for top in ("d", "__MACOSX")}
            )
        },
    ),
    "each file zipped": (".", {f"{n}.zip": zipped({n: c}) for n, c in COMPETITION.items()}),
    "each file gzipped": (
        ".",
        {f"{n}.gz": gzip.compress(c.encode()) for n, c in COMPETITION.items()},
    ),
    "prefixed": (
        "MNIST_Train.CSV",
        {"MNIST_Train.CSV": TRAIN, "MNIST_Test.CSV": TEST, "sampleSubmission.csv": SAMPLE},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_competition_however_it_is_packed(tmp_path, layout):
    data, files = LAYOUTS[layout]
    dataset = load_dataset(save(tmp_path, files) / data)
    assert_holds(dataset.train)
    assert_holds(dataset.test, TEST_PIXELS, None)
    assert dataset.form.ids.tolist() == ["1", "2", "3"]


@pytest.mark.parametrize(
    "pack", [save, lambda folder, files: write(folder / "d.zip", zipped(files))]
)
def test_folders_of_pictures(tmp_path, pack):
    classes = ["bus", "train"] * 6
    files = {f"train/{classes[i]}/{i}.png": png(PIXELS[i]) for i in range(12)}
    files |= {
        f"test/{name}.png": png(p) for name, p in zip(["2", "10", "11"], TEST_PIXELS, strict=True)
    }
    files |= {"train/bus/.hidden.png": "", "sample_submission.csv": "file,kind\n10,\n11,\n2,\n"}
    dataset = load_dataset(pack(tmp_path, files))
    order = np.argsort(classes, kind="stable")
    assert_holds(dataset.train, PIXELS[order], sorted(classes))
    assert_holds(dataset.test, TEST_PIXELS, None)
    assert dataset.train.ids[1].endswith("2.png")
    assert submission(dataset, tmp_path) == ["file,kind", "2,7", "10,8", "11,9"]


def test_a_picture_beside_the_one_table_is_not_the_data(tmp_path):
    save(tmp_path, {"digits.csv": TRAIN, "preview.png": png(PIXELS[0])})
    assert_holds(load_dataset(tmp_path).train)


def test_a_class_may_be_called_train(tmp_path):
    save(tmp_path, {"bus/a.png": png(PIXELS[0]), "train/b.png": png(PIXELS[1])})
    assert load_dataset(tmp_path).classes == ["bus", "train"]


def test_classes_are_in_natural_order():
    labels = ["10", "2.0", "-1", "b10", "b9", "02", "b9", "b10", "-2", "2", "2", "2"]
    assert load_dataset((PIXELS, labels)).classes == ["-2", "-1", "2", "10", "b9", "b10"]


def test_an_accent_is_one_class_however_it_is_stored():
    assert load_dataset((PIXELS, ["\u00e9", "e\u0301", "a"] * 4)).classes == ["a", "\u00e9"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"notes.md": "", "more.md": ""}, "holds no data"),
        ({"a.csv": TRAIN, "b.csv": TRAIN}, "several sets of data: a.csv, b.csv"),
        ({"train.csv": TEST}, "has no labels"),
        ({"train.csv": text(rows(labels=[3] * 12))}, "at least two classes"),
        ({"train.csv": TRAIN, "test.csv": text(rows(TEST_PIXELS, [1, 77, 1]))}, "lacks: '77'"),
        ({"d.zip": zipped(COMPETITION)[:-30]}, r"d\.zip is damaged or was cut short"),
        ({"0/a.png": png(PIXELS[0]), "1/b.png": "oops"}, r"b\.png"),
        ({"0/a.png": png(PIXELS[0]), "b.png": png(PIXELS[1])}, r"b\.png lies outside"),
        (COMPETITION | {"sample_submission.csv": SAMPLE[:-5]}, "has 2 rows, but .* 3 pictures"),
        (COMPETITION | {"sample_submission.csv": SAMPLE.replace("3", "2")}, "id '2' twice"),
        (COMPETITION | {"sample_submission.csv": "id,a,b\n1,0,0\n"}, "has 3 columns"),
        (COMPETITION | {"test.csv": with_ids("1", "2", "4")}, "asks for the id '3'"),
    ],
)
def test_data_that_cannot_be_trained_on_is_refused(tmp_path, files, cause):
    with pytest.raises(DataError, match=cause):
        load_dataset(save(tmp_path, files))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DataError, match=r"nope\.csv' does not exist"):
        load_dataset((PIXELS, LABELS), tmp_path / "nope.csv")


def test_prediction_reads_a_competitions_test_data(tmp_path):
    assert_holds(read_pictures(write(tmp_path / "d.zip", zipped(COMPETITION))), TEST_PIXELS, None)


def test_the_default_submission_counts_from_one_and_keeps_numbers_plain(tmp_path):
    dataset = load_dataset((PIXELS, LABELS), TEST_PIXELS)
    assert submission(dataset, tmp_path, ["-1", "0", "1"]) == [
        "ImageId,Label",
        "1,-1",
        "2,0",
        "3,1",
    ]
    assert submission(dataset, tmp_path, ["=A1", "b", "c"])[1] == "1,'=A1"


def test_a_sample_sets_the_header_and_is_matched_by_id(tmp_path):
    files = {
        "test.csv": with_ids("2", "0", "1"),
        "sample_submission.csv": "id,label\n0,0\n1,0\n2,0",
    }
    dataset = load_dataset(save(tmp_path, COMPETITION | files))
    assert submission(dataset, tmp_path) == ["id,label", "2,7", "0,8", "1,9"]


def test_a_sample_gives_ids_to_test_data_without_any(tmp_path):
    files = {"sample_submission.csv": "Id;Digit\n007;0\n008;0\n009;0\n"}
    dataset = load_dataset(save(tmp_path, COMPETITION | files))
    assert submission(dataset, tmp_path) == ["Id,Digit", "007,7", "008,8", "009,9"]


def test_a_sample_does_not_bind_other_test_data_in_its_folder(tmp_path):
    save(tmp_path, COMPETITION | {"Dig-MNIST.csv": TRAIN})
    assert load_dataset(tmp_path, tmp_path / "Dig-MNIST.csv").form is None
