"""One Preparation, decided from the training data, makes of a picture the same in every place."""

import io

import numpy as np
import pandas as pd
import pytest
from data_samples import MANY_LABELS, MANY_PIXELS, png, save, write, zipped
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from sklearn.datasets import load_digits

from digit_keras.data.inputs import read_inputs
from digit_keras.data.preparing.preparation import Preparation, extents
from digit_keras.data.sources import load_dataset
from digit_keras.errors import DataError


def resized(pixels, width, height):
    return np.array([Image.fromarray(each).resize((width, height)) for each in pixels])


def on_paper(pixels, paper, ink):
    return np.rint(paper + pixels * ((ink - paper) / 255)).astype(np.uint8)


FORMS = {
    "MNIST": MANY_PIXELS,
    "white paper": 255 - MANY_PIXELS,
    "grey paper": on_paper(MANY_PIXELS, 120, 20),
    "zeros and ones": (MANY_PIXELS > 127).astype(np.uint8),
    "column by column": MANY_PIXELS.transpose(0, 2, 1).copy(),
    "0 to 16, 8×8": resized(MANY_PIXELS[:, 4:24, 4:24], 8, 8) // 15,
    "32×32": resized(MANY_PIXELS, 32, 32),
    "photos": resized(255 - MANY_PIXELS[:40], 70, 70),
}
DATASETS = {name: load_dataset((x, MANY_LABELS[: len(x)])) for name, x in FORMS.items()}
STRANGERS = {"shifted": np.roll(MANY_PIXELS, 3, axis=2), "blank": np.zeros_like(MANY_PIXELS)}


def containers(pixels, folder):
    files = {f"{i}.png": png(each) for i, each in enumerate(pixels)}
    table = pd.DataFrame(pixels.reshape(len(pixels), -1)).add_prefix("pixel")
    yield from (pixels, list(pixels), pixels[..., None] * 1.0, np.stack([pixels] * 3, axis=-1))
    yield [Image.fromarray(each).convert("RGBA") for each in pixels]
    yield from (list(files.values()), map(io.BytesIO, files.values()), zipped(files))
    yield save(folder, files)
    if pixels.shape[1] <= 32:
        yield from (table, table.to_numpy(), io.StringIO(table.to_csv(index=False)))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    trained_on=st.sampled_from(list(FORMS)),
    form=st.sampled_from([*FORMS, *STRANGERS]),
    rows=st.lists(st.integers(0, 39), min_size=1, max_size=4),
)
def test_a_picture_is_the_same_in_every_container_order_and_batch(
    tmp_path_factory, trained_on, form, rows
):
    preparation, pixels = DATASETS[trained_on].preparation, (FORMS | STRANGERS)[form][rows]
    alone = [read_inputs(each, preparation) for each in pixels]
    for container in containers(pixels, tmp_path_factory.mktemp("pictures")):
        together = read_inputs(container, preparation)
        assert together.reasons.tolist() == [each.reasons[0] for each in alone]
        expected = [each.pictures.pixels[0] for each in alone]
        np.testing.assert_array_equal(together.pictures.pixels, expected)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(list(FORMS)), st.integers(0, 39)), min_size=2, max_size=6)
)
def test_neighbours_of_other_forms_change_nothing(picks):
    pictures = [FORMS[form][row] for form, row in picks]
    alone = [read_inputs(each).pictures.pixels[0] for each in pictures]
    np.testing.assert_array_equal(read_inputs(pictures).pictures.pixels, alone)


@pytest.mark.parametrize("form", FORMS)
def test_training_and_predicting_prepare_alike(form, tmp_path):
    dataset, pixels = DATASETS[form], FORMS[form]
    preparation = Preparation.from_record(dataset.preparation.record())
    assert preparation == dataset.preparation
    inputs = read_inputs(pixels, preparation)
    np.testing.assert_array_equal(inputs.pictures.pixels, dataset.train.pixels)
    assert inputs.framed.tolist() == [form == "photos"] * len(pixels)

    files = {f"{MANY_LABELS[i]}/{i}.png": png(each) for i, each in enumerate(pixels)}
    assert load_dataset(write(tmp_path / "d.zip", zipped(files))).preparation == preparation


@pytest.mark.parametrize("form", ["white paper", "grey paper", "column by column"])
def test_polarity_scale_and_orientation_are_found(form):
    np.testing.assert_allclose(DATASETS[form].train.pixels, MANY_PIXELS, atol=6)


@pytest.mark.parametrize(
    "scale", [lambda x: x / 127.5 - 1, lambda x: x * 257.0, lambda x: x / 77 - 0.4]
)
def test_any_scale_can_be_trained_on(scale):
    dataset = load_dataset((scale(MANY_PIXELS[:200]), MANY_LABELS[:200]), scale(MANY_PIXELS[200:]))
    np.testing.assert_allclose(dataset.test.pixels, MANY_PIXELS[200:], atol=3)


def test_test_pictures_follow_the_training_data_whatever_their_own_paper():
    train, test = on_paper(MANY_PIXELS[:200], 163, 30), on_paper(MANY_PIXELS[200:], 120, 30)
    dataset = load_dataset((train, MANY_LABELS[:200]), test)
    np.testing.assert_allclose(dataset.test.pixels, MANY_PIXELS[200:], atol=6)


def test_the_settings_override_what_is_found():
    dataset = load_dataset((255 - MANY_PIXELS, MANY_LABELS), invert=False, transpose=True)
    np.testing.assert_array_equal(dataset.train.pixels, 255 - FORMS["column by column"])
    turned = read_inputs(FORMS["column by column"], transpose=True)
    np.testing.assert_array_equal(turned.pictures.pixels, MANY_PIXELS)


def test_test_data_that_alone_lies_on_its_side_is_refused():
    with pytest.raises(DataError, match=r"look transposed.*transpose"):
        load_dataset((MANY_PIXELS[:200], MANY_LABELS[:200]), FORMS["column by column"][200:])


def test_a_photo_is_brought_to_the_size_of_the_training_datas_writing():
    small = np.pad(resized(MANY_PIXELS, 18, 18), [(0, 0), (5, 5), (5, 5)])
    for data in (load_digits(return_X_y=True), (small, MANY_LABELS), (MANY_PIXELS, MANY_LABELS)):
        preparation = load_dataset(data).preparation
        framed = read_inputs(FORMS["photos"], preparation).pictures.pixels
        assert abs(np.median(extents(framed, 32).max(axis=1)) - preparation.extent) <= 1


@pytest.mark.parametrize("side", [8, 16, 28, 32])
def test_rows_are_told_from_one_wide_photo(side):
    rows = resized(MANY_PIXELS, side, side).reshape(300, -1)
    assert len(read_inputs(rows).pictures) == 300
    assert len(read_inputs(np.tile(rows[0], (50, 1))).pictures) == 50
    photo = resized(255 - MANY_PIXELS[:1], side**2, 600)[0]
    noisy = (photo + np.random.default_rng(0).normal(0, 4, photo.shape)).clip(0, 255)
    assert len(read_inputs(photo).pictures) == len(read_inputs(noisy).pictures) == 1


def bars(count, number):
    """A tight crop of "-" or "="."""
    width, pen = 50 + 3 * number, 4 + number % 3
    crop = Image.new("L", (width, pen + 2 + 16 * (count - 1)), 255)
    for bar in range(count):
        ImageDraw.Draw(crop).rectangle((1, 1 + 16 * bar, width - 2, pen + 16 * bar), 0)
    return crop


def test_tight_crops_of_flat_symbols_keep_their_ink():
    crops = [bars(count, number) for count in (1, 2) for number in range(8)]
    dataset = load_dataset((crops, ["-"] * 8 + ["="] * 8))
    middles = dataset.train.pixels[:, :, 14] > 100
    assert (np.diff(middles.astype(int)) == 1).sum(axis=1).tolist() == [1] * 8 + [2] * 8


def test_training_says_which_photos_it_left_out_as_blank():
    photos = np.concatenate([FORMS["photos"], np.full((1, 70, 70), 255, np.uint8)])
    dataset = load_dataset((photos, MANY_LABELS[:41]))
    assert len(dataset.train) == 40
    assert dataset.notes == ["Left out, as no writing was found: 41."]


def test_fine_tuning_frames_what_the_parent_would_have_framed():
    tight, parent = 255 - resized(MANY_PIXELS[:40, 4:24, 4:24], 28, 28), Preparation()
    assert load_dataset((tight, MANY_LABELS[:40]), parent=parent).preparation.framed
    white = load_dataset((FORMS["white paper"], MANY_LABELS), parent=parent)
    assert white.preparation == Preparation(invert=True)
    turned = resized(MANY_PIXELS[:, 4:24, 4:24], 16, 16).transpose(0, 2, 1)
    assert load_dataset((turned, MANY_LABELS), parent=parent).preparation.transpose_photos
