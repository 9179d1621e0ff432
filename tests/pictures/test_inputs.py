import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pages import likeness, page, write
from PIL import Image

from digit_keras.data.inputs import read_inputs
from digit_keras.data.sources import load_dataset
from digit_keras.errors import DataError


@pytest.fixture
def folder(tmp_path):
    root = tmp_path / "photos"
    for name in ["b/10.png", "b/9.JPG", "a/1.png", "a/.hidden.png", ".cache/1.png"]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        write(page()).save(root / name)
    (root / "a" / "notes.txt").write_text("not a picture")
    return root


@pytest.fixture
def digits(mnist):
    return mnist["x_test"][:5]


def test_a_folder_is_read_in_natural_order_without_hidden_files(folder):
    inputs = read_inputs(folder)
    assert list(inputs.pictures.ids) == [
        str(folder / n) for n in ["a/1.png", "b/9.JPG", "b/10.png"]
    ]
    assert inputs.failures == []


@pytest.mark.skipif(sys.platform == "win32", reason="Making a link takes a privilege")
def test_a_link_back_up_is_not_followed(folder):
    (folder / "a" / "up").symlink_to(folder, target_is_directory=True)
    assert len(read_inputs(folder).pictures) == 3


def test_a_zip_gives_the_same_as_its_folder(folder):
    zipped = read_inputs(shutil.make_archive(str(folder), "zip", folder)).pictures
    assert np.array_equal(zipped.pixels, read_inputs(folder).pictures.pixels)
    assert Path(zipped.ids[0]).parts[-3:] == ("photos.zip", "a", "1.png")


def test_training_and_predicting_treat_a_folder_alike(folder):
    assert np.array_equal(load_dataset(folder).train.pixels, read_inputs(folder).pictures.pixels)


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names")
def test_a_name_that_is_not_text_still_gives_an_id_that_can_be_written(folder):
    (folder / "a/1.png").rename(folder / "a" / os.fsdecode(b"caf\xe9.png"))
    assert load_dataset(folder).train.ids[0].encode().endswith(rb"caf\udce9.png")


def test_unreadable_files_are_named_and_the_rest_are_read(folder):
    for name in ["a/0.png", "a/phone.HEIC", "bad.zip"]:
        (folder / name).write_text("broken")
    page().save(folder / "empty.png")
    inputs = read_inputs([folder / "gone.csv", folder / "bad.zip", folder])
    for failure, name in zip(inputs.failures, ["gone", "bad.zip", "0.png", "HEIC"], strict=True):
        assert name in failure
    assert inputs.blank.tolist() == [False, False, False, True]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ([], "No pictures"),
        ("gone.png", "gone.png"),
        ("", "does not exist"),
        (None, "NoneType"),
        (np.zeros(99), r"shape \(99,\)"),
        (np.zeros((0, 28, 28)), "holds no pictures"),
        (np.full((30, 30), np.nan), "missing or not numbers"),
    ],
)
def test_nothing_readable_is_an_error(given, cause):
    with pytest.raises(DataError, match=cause):
        read_inputs(given)


@pytest.mark.parametrize("shape", [(5, 28, 28), (5, 28, 28, 1), (5, 1, 28, 28), (5, 784)])
@pytest.mark.parametrize("scale", [1, 1.0, 1 / 255])
def test_batches_come_through_unchanged(digits, shape, scale):
    pictures = read_inputs(digits.reshape(shape) * scale).pictures
    assert np.array_equal(pictures.pixels, digits)
    assert list(pictures.ids) == ["1", "2", "3", "4", "5"]


def test_rows_with_a_label_are_not_taken_for_one_wide_photo(digits):
    rows = np.column_stack([[7, 2, 1, 0, 4], digits.reshape(5, -1)])
    assert np.array_equal(read_inputs(rows).pictures.pixels, digits)


def test_training_and_predicting_treat_a_batch_on_white_alike(digits):
    inputs = read_inputs(255 - digits)
    trained_on = load_dataset((255 - digits, [7, 2, 1, 0, 4])).train.pixels
    assert np.array_equal(inputs.pictures.pixels, trained_on)
    assert np.array_equal(trained_on, digits)
    assert np.array_equal(inputs.thumbnail(0), 255 - digits[0])


def test_strays_on_white_in_a_batch_on_black_are_framed_like_files(digits):
    small = np.asarray(write(page((280, 280), mode="L"), height=220, pen=16).reduce(10))
    inputs = read_inputs(np.stack([small, np.full_like(small, 255), *digits]))
    assert np.array_equal(inputs.pictures.pixels[0], read_inputs(small).pictures.pixels[0])
    assert likeness(inputs.pictures.pixels[0]) > 0.88
    assert inputs.blank.tolist() == [False, True] + [False] * 5
    assert np.array_equal(inputs.thumbnail(0), small)


@pytest.mark.parametrize("mode", ["1", "L", "RGB", "RGBA"])
def test_one_picture_as_an_image_or_an_array(mode):
    image = write(page()).convert(mode)
    array = np.asarray(image)
    pictures = read_inputs([image, array, array / array.max()]).pictures
    assert list(pictures.ids) == ["1", "2", "3"]
    assert min(map(likeness, pictures.pixels)) > 0.97
    assert image.size == (240, 200)


def test_mixed_inputs_keep_their_order_ids_and_originals(tmp_path, digits):
    table = pd.DataFrame(digits[:2].reshape(2, -1)).add_prefix("pixel").assign(id=["x", "y"])
    table.to_csv(tmp_path / "t.csv", index=False)
    Image.fromarray(digits[2]).save(tmp_path / "m.png")
    inputs = read_inputs([tmp_path / "t.csv", tmp_path / "m.png", digits[3:], table, write(page())])
    assert list(inputs.pictures.ids) == ["x", "y", str(tmp_path / "m.png"), "4", "5", "x", "y", "8"]
    assert np.array_equal(inputs.pictures.pixels[:5], digits)
    assert np.array_equal(inputs.thumbnail(1), digits[1])
    assert (inputs.thumbnail(7).size, inputs.thumbnail(7).mode) == ((84, 70), "RGB")


def test_a_small_digit_on_a_large_page_can_be_seen_in_its_thumbnail():
    thumbnail = read_inputs(write(page((2000, 1500)), at=(0.8, 0.2), pen=8)).thumbnail(0)
    rows = np.flatnonzero((np.asarray(thumbnail.convert("L")) < 128).any(axis=1))
    assert 20 < np.ptp(rows) < thumbnail.height - 4


def test_a_column_of_paths(folder):
    paths = pd.Series([str(folder / "b/9.JPG"), str(folder / "a/1.png")])
    assert list(read_inputs(paths).pictures.ids) == list(paths)
