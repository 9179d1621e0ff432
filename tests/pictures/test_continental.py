import numpy as np
import pytest
from scipy import ndimage

from digit_keras.data.styles import STYLES, pen_paths, styled_digits
from digit_keras.data.western import are_western_digits
from digit_keras.engine.continental import SHARE, continental_copies, continental_digits


@pytest.fixture(scope="module")
def sample(mnist):
    return mnist["x_test"][:2000], mnist["y_test"][:2000]


def test_only_ones_sevens_and_nines_are_copied(sample):
    pixels, digits = sample
    before = pixels.copy()
    copies, rows = continental_copies(pixels, digits, seed=0)
    assert copies.dtype == np.uint8
    assert copies.shape == (len(rows), 28, 28)
    assert set(digits[rows]) == {1, 7, 9}
    assert len(set(rows)) == pytest.approx(SHARE * np.isin(digits, [1, 7, 9]).sum(), abs=2)
    assert np.array_equal(pixels, before)


def test_copies_are_centred_like_mnist(sample):
    copies, _ = continental_copies(*sample, seed=0)
    centres = np.array([ndimage.center_of_mass(copy) for copy in copies])
    assert np.abs(centres - 14).max() < 0.6


def test_an_upright_one_gains_an_upstroke_on_its_left():
    ones = np.zeros((50, 28, 28), np.uint8)
    ones[:, 4:24, 13:15] = 255
    for copy in continental_copies(ones, np.ones(50), seed=0)[0]:
        stem, top = copy.sum(axis=0).argmax(), copy.any(axis=1).argmax()
        upper = copy[top : top + 12]
        assert upper[:, : stem - 1].max() > 127
        assert upper[:, stem + 4 :].max() == 0


def test_the_seed_decides_the_copies(sample):
    first, again, other = (continental_copies(*sample, seed)[0] for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("digit", range(10))
def test_drawn_digits_have_mnists_size_place_and_ink(digit):
    drawn = styled_digits(digit, 10 * len(STYLES[digit]), np.random.default_rng(0))
    assert (drawn.dtype, drawn.shape) == (np.uint8, (10 * len(STYLES[digit]), 28, 28))
    assert np.abs(np.array([ndimage.center_of_mass(each) for each in drawn]) - 14).mean() < 0.4
    assert np.median((drawn.max(axis=2) > 64).sum(axis=1)) == pytest.approx(20, abs=1)
    assert drawn.max(axis=(1, 2)).min() > 200


def test_a_careful_pen_keeps_to_its_style_at_an_even_pace():
    [path] = pen_paths("50 59", 1, np.random.default_rng(0), care=1)
    assert path == pytest.approx(1j * np.linspace(-0.5, 0.5, len(path)), abs=0.01)


@pytest.mark.parametrize(("count", "zeros"), [(2000, 15), (30, 0)])
def test_the_added_digits_are_labelled_and_in_proportion(sample, count, zeros):
    pixels, digits = continental_digits(sample[0][:count], sample[1][:count], seed=0)
    assert len(pixels) == len(digits) < 0.15 * count
    assert (digits == 0).sum() == zeros
    assert not pixels[digits == 0, 14, 14].any()


def test_only_western_digits_under_their_own_names_get_the_strokes(mnist):
    pixels, labels, digits = mnist["x_test"][:400], mnist["y_test"][:400], list("0123456789")
    assert are_western_digits(pixels, labels, digits)
    assert not are_western_digits(pixels.transpose(0, 2, 1), labels, digits)
    assert not are_western_digits(pixels, (labels + 1) % 10, digits)
    assert not are_western_digits(pixels, labels, list("abcdefghij"))
