"""Picture files, with their labels and parts wherever people keep them."""

from pathlib import Path

import data_samples
import numpy as np
import pandas as pd
import pytest
from data_samples import png, rows, save, text, write, zipped

from digit_keras.data.inputs import read_inputs
from digit_keras.data.sources import load_dataset, read_labelled
from digit_keras.errors import DataError

COUNT = 40
# Every run of ten pictures has each digit once.
ORDER = np.transpose(
    [np.flatnonzero(d == data_samples.MANY_LABELS)[:12] for d in range(10)]
).ravel()
PIXELS, LABELS = data_samples.MANY_PIXELS[ORDER], data_samples.MANY_LABELS[ORDER]
TRUTH = {PIXELS[i].tobytes(): str(LABELS[i]) for i in range(3 * COUNT)}


def files(template, start=0, count=COUNT):
    return {
        template.format(i=i, label=LABELS[i], writer=f"w{i % 3}", set=i // 60): png(PIXELS[i])
        for i in range(start, start + count)
    }


def listing(template, header="file,label", start=0, count=COUNT):
    lines = [template.format(i=i, label=LABELS[i]) for i in range(start, start + count)]
    return "\n".join([header, *reversed(lines)])


def assert_right(pictures, count=COUNT):
    assert len(pictures) == count
    assert pictures.labels.tolist() == [TRUTH[each.tobytes()] for each in pictures.pixels]


FOUND = {
    "class folders": files("{label}/{i}.png"),
    "wrapped twice": files("digits/v1/{label}/{i}.png"),
    "writers inside classes": files("{label}/{writer}/{i}.png"),
    "the label in the name too": files("{label}/{label}_{i}.png"),
    "after the word label": files("id_{i}_label_{label}.png"),
    "a table": files("{i}.png") | {"labels.csv": listing("{i}.png,{label}")},
    "a table beside subfolders": files("{writer}/{i}.png")
    | {"labels.csv": listing("{i}.png,{label}")},
    "a table of any name": files("images/{i}.png") | {"a.tsv": listing("{i}.png\t{label}", "")},
    "another machine's paths": files("images/{i}.png")
    | {"labels.csv": listing("C:\\me\\Images\\{i}.PNG;{label};x", "Scans\nPath;Class;note")},
    "numbers for names": files("img/{i:04}.png") | {"train.csv": listing("{label},{i}", "y,id")},
    "a text file": files("{i}.png") | {"labels.txt": listing("{i}.png {label}", "")},
    "earlier guesses": files("{label}/{i}.png")
    | {"guesses.csv": listing("{i}.png,0,0.5", "id,label,confidence")},
    "pandas's index": files("images/{i}.png")
    | {"labels.csv": pd.DataFrame({"id": range(39, -1, -1), "label": LABELS[39::-1]}).to_csv()},
    "guesses with pandas's index": files("{label}/{i}.png")
    | {"mine.csv": listing("{i},{i}.png,0,0.5", ",id,label,confidence")},
    "a table of a few": files("{label}/{i}.png") | {"odd.csv": listing("{i}.png,1", count=3)},
    "a table of writers": files("{label}/{i}.png") | {"a.csv": listing("{i}.png,x", "file,writer")},
}


@pytest.mark.parametrize("layout", FOUND)
@pytest.mark.parametrize("pack", [save, lambda to, files: write(to / "d.zip", zipped(files))])
def test_labels_are_found(tmp_path, layout, pack):
    dataset = load_dataset(pack(tmp_path, FOUND[layout]))
    assert_right(dataset.train)
    assert dataset.test is None


@pytest.mark.parametrize(
    ("template", "patterns"),
    [
        ("{writer}/{label}_{i}.png", ["{label}/*", "*/{label}_*"]),
        ("Set{set}/{label}/{i}.png", ["{label}/*/*", "*/{label}/*"]),
        ("{set}/{label}/{i}.png", ["{label}/*/*", "*/{label}/*"]),
        ("{writer}/scan {i} ({label}).png", ["{label}/*", "*/* * ({label})"]),
        ("Arial_{label}_{i}.png", ["*_{label}_*"]),
    ],
)
def test_where_two_readings_are_plausible_each_is_offered(tmp_path, template, patterns):
    save(tmp_path, files(template, count=120))
    with pytest.raises(DataError, match=r"(?i)set labels") as refusal:
        load_dataset(tmp_path)
    for pattern in patterns:
        assert f"'{pattern}' gives" in str(refusal.value)
    assert_right(load_dataset(tmp_path, labels=patterns[-1]).train, 120)


@pytest.mark.parametrize(
    "pattern", ["{label}_*", "**/{label}_*.png", "train/*/{label}_*", "*\\{label}_*"]
)
def test_a_pattern_may_be_written_in_several_ways(tmp_path, pattern):
    save(tmp_path, files("train/{writer}/{label}_{i}.png") | files("test/{i}.png", COUNT))
    dataset = load_dataset(tmp_path, labels=pattern)
    assert_right(dataset.train)
    assert dataset.test.labels is None


def test_named_classes_with_counted_files_need_no_pattern(tmp_path):
    names = [f"{kind}/img_{i}.png" for kind in ("minus", "plus") for i in range(5)]
    save(tmp_path, dict(zip(names, map(png, PIXELS), strict=False)))
    assert load_dataset(tmp_path).classes == ["minus", "plus"]


TRAIN, VALIDATION, TEST = ({"start": start} for start in (0, COUNT, 2 * COUNT))
PARTS = {
    "folders": files("train/{label}/{i}.png")
    | files("val/{label}/{i}.png", **VALIDATION)
    | files("test/{label}/{i}.png", **TEST),
    "beside the classes": files("{label}/{i}.png")
    | files("Validation/{label}/{i}.png", **VALIDATION)
    | files("test/{label}/{i}.png", **TEST),
    "tables": files("images/{i}.png", count=120)
    | {
        f"{name}.csv": listing("{i}.png,{label}", **part)
        for name, part in {"train": TRAIN, "val": VALIDATION, "test": TEST}.items()
    },
    "a column": files("{i}.png", count=120)
    | {
        "metadata.csv": listing("{i}.png,{label},train", "file_name,label,split")
        + listing("{i}.png,{label},valid", "", **VALIDATION)
        + listing("{i}.png,{label},test", "", **TEST)
    },
}


@pytest.mark.parametrize("layout", PARTS)
def test_train_validation_and_test_parts(tmp_path, layout):
    dataset = load_dataset(save(tmp_path, PARTS[layout]))
    for part, start in (("train", 0), ("validation", COUNT), ("test", 2 * COUNT)):
        assert_right(dataset.part(part))
        assert min(int(Path(id_).stem) for id_ in dataset.part(part).ids) == start
    assert dataset.notes == []
    assert read_labelled(tmp_path)[0].ids.tolist() == dataset.test.ids.tolist()


def test_a_table_or_the_train_folder_may_be_named_as_the_data(tmp_path):
    tables = {"train.csv": listing("{i}.png,{label}"), "test.csv": listing("{i}.png", "id", COUNT)}
    save(tmp_path, files("train/{i}.png") | files("test/{i}.png", COUNT) | tables)
    for data in ("train.csv", "train"):
        dataset = load_dataset(tmp_path / data)
        assert_right(dataset.train)
        assert (dataset.test.labels, dataset.form.ids[0]) == (None, "40.png")


def test_test_pictures_do_not_take_the_labels_of_their_namesakes(tmp_path):
    test = {f"test/images/{i}.png": png(PIXELS[COUNT + i]) for i in range(COUNT)}
    save(tmp_path, files("train/{i}.png") | test | {"labels.csv": listing("{i}.png,{label}")})
    for more in ({}, {"labels": "labels.csv"}):
        dataset = load_dataset(tmp_path, **more)
        assert_right(dataset.train)
        assert dataset.test.labels is None
        assert load_dataset(tmp_path / "train", tmp_path / "test", **more).test.labels is None
    assert len(read_inputs(tmp_path).pictures) == COUNT


def test_what_is_left_out_or_passed_over_is_told(tmp_path):
    table = listing("{i}.png,{label}", start=1)
    save(tmp_path, files("{i}.png") | {"labels.csv": table, "scan.pdf": "", "README.md": ""})
    dataset = load_dataset(tmp_path)
    assert_right(dataset.train, COUNT - 1)
    assert [note.rpartition(": ")[2] for note in dataset.notes] == [
        "40.png.",
        "0.png.",
        "scan.pdf.",
    ]


def test_a_table_that_contradicts_class_folders_stops_the_run(tmp_path):
    table = listing("{i}.png,{label}").replace("39.png,9", "39.png,0")
    save(tmp_path, files("{label}/{i}.png") | {"predictions.csv": table})
    with pytest.raises(DataError, match="other labels than their folders"):
        read_labelled(tmp_path)
    assert_right(load_dataset(tmp_path, labels="**/{label}/*").train)
    assert load_dataset(tmp_path, labels="predictions.csv").train.labels[-1] == "0"


@pytest.mark.parametrize("table", ["labels.csv", "train.csv", "other_labels.csv"])
def test_a_table_about_another_folder_is_not_taken(tmp_path, table):
    mine = {f"mine/{LABELS[i + 1]}/{i}.png": png(PIXELS[i + 1]) for i in range(COUNT)}
    save(tmp_path, mine | files("other/{i}.png") | {table: listing("other/{i}.png,{label}")})
    assert_right(load_dataset(tmp_path / "mine").train)
    assert_right(load_dataset(tmp_path / "other", labels=table).train)
    assert_right(
        load_dataset([tmp_path / "mine", tmp_path / "other"], labels=tmp_path / table).train, 80
    )


def test_folders_without_labels_are_no_classes(tmp_path):
    others = files("val/{i}.png", **VALIDATION) | files("test/0/{i}.png", **TEST)
    dataset = load_dataset(save(tmp_path, files("{label}/{i}.png") | others))
    assert_right(dataset.train)
    assert (dataset.validation, dataset.test.labels) == (None, None)
    assert "for want of labels" in dataset.notes[0]


@pytest.mark.parametrize(
    ("more", "labels", "cause"),
    [
        ({"a.csv": listing("{i}.png,{label}"), "b.csv": listing("{i}.png,1")}, None, "set labels"),
        ({"a.csv": listing("{i}.png,{label}"), "x/0.png": png(PIXELS[0])}, None, "may be"),
        ({"a.csv": "file,label\nother.png,1\n"}, "a.csv", "names none of the pictures"),
        ({}, "gone.csv", "a table that exists"),
        ({}, "{label}-*", "fits no picture"),
    ],
)
def test_labels_that_do_not_fit_are_refused(tmp_path, more, labels, cause):
    with pytest.raises(DataError, match=cause):
        load_dataset(save(tmp_path, files("{i}.png") | more), labels=labels)


def test_paths_and_labels_in_memory(tmp_path):
    paths = [
        str(save(tmp_path, files("{i}_{label}.png")) / name) for name in files("{i}_{label}.png")
    ]
    table = pd.DataFrame({"filename": paths, "class": LABELS[:COUNT]})
    for data in ((paths, LABELS[:COUNT]), (table["filename"], table["class"]), table):
        assert_right(load_dataset(data).train)
    assert_right(load_dataset(list(zip(paths, LABELS, strict=False))).train)
    assert_right(load_dataset(paths, labels="*_{label}").train)
    assert_right(load_dataset(tmp_path, labels=table[::-1]).train)


def test_a_preview_does_not_stand_for_the_table_beside_it(tmp_path):
    save(tmp_path, {"test.csv": text(rows(labels=None)), "preview.png": png(PIXELS[0])})
    inputs = read_inputs(tmp_path)
    assert len(inputs.pictures) == 12
    assert inputs.notes[0].endswith("preview.png.")
