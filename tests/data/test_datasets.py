import gzip

import numpy as np
import pandas as pd
import pytest
from data_samples import (
    LABELS,
    PIXELS,
    TEST_PIXELS,
    assert_holds,
    frame,
    png,
    read_pictures,
    rows,
    save,
    text,
    write,
    zipped,
)

from digit_keras.data.sources import load_dataset
from digit_keras.errors import DataError
from digit_keras.records.submission import write_submission

TRAIN, TEST = text(rows()), text(rows(TEST_PIXELS, None))
SAMPLE = "ImageId,Label\r\n1,0\r\n2,0\r\n3,0\r\n"
COMPETITION = {"train.csv": TRAIN, "test.csv": TEST, "sample_submission.csv": SAMPLE}


def with_ids(*ids, column="id"):
    table = zip([column, *ids], rows(TEST_PIXELS, None), strict=True)
    return text([[id_, *row] for id_, row in table])


def submission(dataset, path, guesses=("7", "8", "9")):
    write_submission(path / "out.csv", np.array(guesses), dataset.form)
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
        {"MNIST_Train.CSV": TRAIN, "MNIST_Test.CSV": TEST, "Sample_Submission_lx (1).csv": SAMPLE},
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
    assert load_dataset(tmp_path, tmp_path / "Dig-MNIST.csv").form.ids.size == 12


SHUFFLED = ["c", "a", "b"]


@pytest.mark.parametrize("column", ["uid", "Scan Key"])
@pytest.mark.parametrize("above", ["", "Sample, as of May\n\n", "sep=,\n"])
def test_a_sample_is_joined_on_the_column_that_it_shares(tmp_path, column, above):
    files = {
        "test.csv": with_ids(*SHUFFLED, column=column),
        "sample_submission.csv": f"{above}{column},label\na,0\nb,0\nc,0\n",
    }
    dataset = load_dataset(save(tmp_path, COMPETITION | files))
    assert dataset.form.ids.tolist() == SHUFFLED
    assert (dataset.form.id_column, dataset.form.label_column) == (column, "label")


def test_a_shared_column_with_other_values_is_never_pasted_on(tmp_path):
    files = {
        "test.csv": with_ids(*SHUFFLED, column="key"),
        "sample_submission.csv": "key,label\n1,0\n2,0\n3,0\n",
    }
    with pytest.raises(DataError, match="asks for the id '1'"):
        load_dataset(save(tmp_path, COMPETITION | files))


@pytest.mark.parametrize(
    ("column", "ids", "lines"),
    [
        ("ImageId", "312", ["ImageId,Label", "3,7", "1,8", "2,9"]),
        ("id", "012", ["id,Label", "0,7", "1,8", "2,9"]),
        ("", "012", ["ImageId,Label", "1,7", "2,8", "3,9"]),
    ],
)
def test_without_a_sample_the_test_data_keeps_its_own_ids(tmp_path, column, ids, lines):
    files = {"train.csv": TRAIN, "test.csv": with_ids(*ids, column=column)}
    assert submission(load_dataset(save(tmp_path, files)), tmp_path) == lines


def test_a_submission_holds_exactly_the_given_text(tmp_path):
    test = write(tmp_path / "t.csv", with_ids("-a5", "+1.png", "'x"))
    dataset = load_dataset((PIXELS, list("+-=") * 4), test)
    assert submission(dataset, tmp_path, list("+-="))[1:] == ["-a5,+", "+1.png,-", "'x,="]


@pytest.mark.parametrize("formula", ["=SUM(A1)", "=A1", "-2+3", "@SUM(A1)", "+cmd|x!A0"])
def test_text_that_could_run_stops_the_run(tmp_path, formula):
    with pytest.raises(DataError, match="as a formula"):
        load_dataset((PIXELS, [formula, "a"] * 6), TEST_PIXELS)
    with pytest.raises(DataError, match="as a formula"):
        load_dataset((PIXELS, LABELS), write(tmp_path / "t.csv", with_ids("1", "2", formula)))


def test_labels_that_differ_stay_apart():
    assert load_dataset((PIXELS, ["1,000", "1", "2,0"] * 4)).classes == ["1", "1,000", "2"]
    for prefix in (None, "digit"):
        dummies = pd.get_dummies(pd.Series([1, 2, 3] * 4), prefix=prefix)
        assert load_dataset((PIXELS, dummies)).train.labels.tolist() == list("123") * 4


def test_twins_may_differ_in_their_counts(tmp_path):
    save(tmp_path, {"mnist_train_100.csv": TRAIN, "mnist_test_10.csv": TEST, "other.csv": TRAIN})
    assert_holds(load_dataset(tmp_path / "mnist_train_100.csv").test, TEST_PIXELS, None)
    assert load_dataset(tmp_path).notes == [f"Passed over in reading {tmp_path}: other.csv."]


def test_a_faulty_training_file_is_never_replaced_by_the_test_data(tmp_path):
    save(tmp_path, {"train.csv": "name,age\nAnn,3\n", "test.csv": TRAIN})
    with pytest.raises(DataError, match=r"train\.csv is no table of pictures"):
        load_dataset(tmp_path)


ONE_HOT = np.eye(10)[LABELS].astype(str).tolist()
SECOND_FILES = {
    "a column": text([[str(label)] for label in LABELS]),
    "under a name": text([["digit"], *([str(label)] for label in LABELS)]),
    "under pandas's name": pd.Series(LABELS).to_csv(index=False),
    "with pandas's index": pd.Series(LABELS).to_csv(),
    "one-hot": text(ONE_HOT),
    "one-hot under numbers": pd.DataFrame(ONE_HOT).to_csv(index=False),
    "with a leftover index": pd.Series(LABELS, range(11, -1, -1), name="label").to_csv(),
    "with ids": pd.DataFrame({"id": range(1, 13), "label": LABELS}).to_csv(index=False, sep=";"),
}


@pytest.mark.parametrize("form", SECOND_FILES)
def test_labels_in_a_second_file(tmp_path, form):
    files = {"train_X.csv": text(rows(labels=None)[1:]), "train_label.csv": SECOND_FILES[form]}
    dataset = load_dataset(save(tmp_path, files))
    assert_holds(dataset.train)
    assert dataset.notes == []
    (tmp_path / "train_label.csv").rename(tmp_path / "answers.txt")
    assert_holds(load_dataset(tmp_path / "train_X.csv", labels="answers.txt").train)


def test_a_second_file_is_joined_by_id(tmp_path):
    pictures = frame(labels=None).assign(id=list("abcdefghijkl"))
    labels = pd.DataFrame({"id": pictures["id"], "label": LABELS})[::-1]
    assert_holds(load_dataset(pictures, labels=labels).train)
    for given in (labels.set_index("id"), labels.set_index("id")["label"], dict(labels.to_numpy())):
        assert_holds(load_dataset(pictures.set_index("id"), labels=given).train)
    pictures.rename(columns={"id": "key"}).to_csv(tmp_path / "x.csv")
    labels.reset_index(drop=True).rename(columns={"id": "Key"}).to_csv(tmp_path / "y.csv")
    assert_holds(load_dataset(tmp_path / "x.csv").train)
    with pytest.raises(DataError, match="either the numbers or the positions"):
        load_dataset(PIXELS, labels=labels.assign(id=range(12, 0, -1)))
    with pytest.raises(DataError, match="no label for the id 'l'"):
        load_dataset(pictures, labels=labels[1:])


def test_one_table_labels_a_whole_list_of_sources_and_keeps_the_other_parts(tmp_path):
    table = write(tmp_path / "answers.csv", SECOND_FILES["a column"])
    assert_holds(load_dataset([PIXELS[:6], PIXELS[6:]], labels=table).train)
    save(tmp_path, {"train.csv": text(rows(labels=None)), "test.csv": TEST})
    dataset = load_dataset(tmp_path / "train.csv", labels=LABELS)
    assert_holds(dataset.train)
    assert_holds(dataset.test, TEST_PIXELS, None)


def test_repeated_ids_never_reach_a_submission_or_a_join(tmp_path):
    with pytest.raises(DataError, match="the id 'a' twice"):
        load_dataset((PIXELS, LABELS), write(tmp_path / "t.csv", with_ids(*"aab")))
    twice = pd.DataFrame({"id": list("aacdefghijkl"), "label": LABELS})
    with pytest.raises(DataError, match="the id 'a' twice"):
        load_dataset(frame(labels=None).assign(id=list("abcdefghijkl")), labels=twice)
