import io

import numpy as np
import pytest
from data_samples import MANY_LABELS, MANY_PIXELS, PIXELS, read_pictures
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from digit_keras.data.identity import (
    copy_groups,
    fingerprint,
    picture_hashes,
    seen_record,
    were_seen,
)
from digit_keras.data.sources import load_dataset
from digit_keras.data.splits import balanced_rows, split
from digit_keras.errors import DataError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

DIGITS = load_dataset((MANY_PIXELS, MANY_LABELS))


def test_hashes_never_change():
    """Run folders store them."""
    assert picture_hashes(PIXELS[:2]).tolist() == [9891090297973438840, 2249078201754362362]
    assert fingerprint(DIGITS.train) == "2b381a17fd07ca47"


def test_pictures_that_differ_in_one_or_two_pixels_have_different_hashes():
    dots = np.eye(784, dtype=np.uint8) * 128
    pairs = [dots[gap:] + dots[:-gap] for gap in range(4, 100, 4)]
    pictures = np.concatenate([dots, dots // 128, *pairs])
    assert len(set(picture_hashes(pictures))) == len(pictures)


def test_a_fingerprint_covers_pixels_labels_and_order():
    sources = [PIXELS, PIXELS[::-1], (PIXELS[:2], ["1", "23"]), (PIXELS[:2], ["12", "3"])]
    assert len({fingerprint(read_pictures(source)) for source in sources}) == 4
    assert fingerprint(read_pictures(PIXELS / 255)) == fingerprint(read_pictures(PIXELS))


def test_the_held_out_share_is_stratified_and_follows_the_seed():
    first, again, other = (
        split(DIGITS, validation=0.2, folds=0, seed=seed).parts[0][1] for seed in (0, 0, 1)
    )
    assert len(first) == 60
    assert abs(np.bincount(MANY_LABELS[first]) - np.bincount(MANY_LABELS) * 0.2).max() < 1
    assert first.tolist() == again.tolist() != other.tolist()


def test_folds_are_stratified_and_hold_out_each_picture_once():
    held_out = [rows for _, rows in split(DIGITS, validation=0, folds=4, seed=0).parts]
    assert sorted(np.concatenate(held_out)) == list(range(300))
    assert np.ptp([np.bincount(MANY_LABELS[rows]) for rows in held_out], axis=0).max() == 1


@pytest.mark.parametrize("extra", [0, 8])
def test_classes_smaller_than_the_number_of_folds_are_spread_over_them(extra):
    labels = np.r_[np.arange(40) // 2, np.full(extra, 20)]
    dataset = load_dataset((MANY_PIXELS[: len(labels)], labels))
    held_out = [rows for _, rows in split(dataset, validation=0, folds=4, seed=0).parts]
    assert [len(rows) for rows in held_out] == [10 + extra // 4] * 4
    assert all(np.bincount(labels[rows])[:20].max() == 1 for rows in held_out)


def test_a_share_smaller_than_the_number_of_classes_is_held_out():
    [(train, held_out)] = split(DIGITS, validation=0.01, folds=0, seed=2**32 - 1).parts
    assert (len(train), len(set(MANY_LABELS[held_out]))) == (297, 3)


def test_nothing_is_held_out_of_single_or_seen_pictures():
    singles = load_dataset((MANY_PIXELS[:30], np.arange(30)))
    assert not len(split(singles, validation=0.5, folds=0, seed=0).parts[0][1])
    seen = seen_record(MANY_PIXELS)
    assert not len(split(DIGITS, validation=0.5, folds=0, seed=0, seen=seen).parts[0][1])
    with pytest.raises(DataError, match="folds=2"):
        split(DIGITS, validation=0, folds=2, seed=0, seen=seen)


def test_no_validation_trains_on_everything():
    [(train, held_out)] = split(DIGITS, validation=0, folds=0, seed=0).parts
    assert (len(train), len(held_out)) == (300, 0)


def test_copies_of_test_pictures_are_left_out():
    dataset = load_dataset((MANY_PIXELS, MANY_LABELS), MANY_PIXELS[:100])
    result = split(dataset, validation=0.1, folds=0, seed=0)
    assert result.test_copies == 100
    assert result.pool.ids.tolist() == [str(i) for i in range(101, 301)]


def test_impossible_splits_are_refused():
    with pytest.raises(DataError, match="none is left to train on"):
        split(load_dataset((MANY_PIXELS, MANY_LABELS), MANY_PIXELS), validation=0, folds=0, seed=0)
    with pytest.raises(DataError, match="folds=301"):
        split(DIGITS, validation=0, folds=301, seed=0)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    rows=st.lists(st.tuples(st.integers(0, 20), st.integers(0, 4)), min_size=1, max_size=40),
    validation=st.floats(0, 0.99),
    folds=st.sampled_from([0, 2, 3]),
    seen=st.lists(st.integers(0, 20), max_size=5),
    seed=st.integers(0, 9),
)
def test_no_split_leaks_or_starves_a_class(rows, validation, folds, seen, seed):
    # Enough sound pictures for any folds, then copies, conflicting labels and tiny classes.
    pictures, labels = np.array([(30 + i, 8 + i % 2) for i in range(12)] + rows).T
    dataset = load_dataset((MANY_PIXELS[pictures], labels))
    record = seen_record(MANY_PIXELS[seen])
    result = split(dataset, validation=validation, folds=folds, seed=seed, seen=record)
    assert len(result.parts) == (folds or 1)
    for train, held_out in result.parts:
        assert sorted([*train, *held_out]) == list(range(len(pictures)))
        assert not set(pictures[held_out]) & {*pictures[train], *seen}
        assert set(labels[train]) == set(labels)


def test_balancing_repeats_rare_rows_evenly():
    labels = np.array(list("aaaaaaabbc"))
    repeats = np.bincount(balanced_rows(labels, np.random.default_rng(0)))
    assert repeats[:7].tolist() == [1] * 7
    assert sorted(repeats[7:9]) == [3, 4]
    assert repeats[9] == 7


def as_jpeg(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=90)
    return np.asarray(Image.open(file))


def jittered(pixels, seed):
    noise = np.random.default_rng(seed).integers(-1, 2, pixels.shape)
    return (pixels + noise).clip(0, 255).astype(np.uint8)


def test_copies_that_were_saved_again_stay_on_one_side():
    copies = [*(jittered(MANY_PIXELS, seed) for seed in range(8)), [*map(as_jpeg, MANY_PIXELS)]]
    dataset = load_dataset((np.concatenate(copies), np.tile(MANY_LABELS, 9)))
    [(train, held_out)] = split(dataset, validation=0.2, folds=0, seed=0).parts
    assert len(held_out) == 9 * 60
    assert not set(train % 300) & set(held_out % 300)


def test_a_test_picture_that_was_saved_again_is_left_out_and_told():
    dataset = load_dataset((MANY_PIXELS, MANY_LABELS), jittered(PIXELS, 0))
    result = split(dataset, validation=0, folds=0, seed=0)
    assert (len(result.pool), result.test_copies) == (288, 12)
    assert "in the test data too: 12" in result.notes[0]
    assert were_seen(jittered(MANY_PIXELS, 0), seen_record(PIXELS)).sum() == 12


def test_no_two_of_mnists_pictures_are_copies(mnist):
    pixels = np.concatenate([mnist["x_train"], mnist["x_test"]])
    assert len(set(copy_groups(pixels).tolist())) == 70_000
    assert not were_seen(mnist["x_test"], seen_record(mnist["x_train"])).any()


@pytest.mark.parametrize(
    ("validation", "folds", "held_out"), [(0.1, 0, range(200, 300)), (0, 0, []), (0, 2, range(300))]
)
def test_the_datas_own_validation_part_is_held_out(tmp_path, validation, folds, held_out):
    x, y = MANY_PIXELS, MANY_LABELS
    np.savez(tmp_path / "d.npz", x_train=x[:200], y_train=y[:200], x_val=x[200:], y_val=y[200:])
    result = split(load_dataset(tmp_path / "d.npz"), validation=validation, folds=folds, seed=0)
    np.testing.assert_array_equal(result.pool.pixels, x)
    assert sorted(row for _, rows in result.parts for row in rows) == list(held_out)
