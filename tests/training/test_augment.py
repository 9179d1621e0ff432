import numpy as np
from scipy import ndimage

from digit_keras.network.augment import Warp, draw_warps
from digit_keras.network.backend import backend
from digit_keras.recipes import Distortion

warp = backend.compile(Warp(), xla=True)


def warps(count, strength, most=None):
    return draw_warps(np.random.default_rng(0), most or Distortion(), np.full(count, strength))


def test_strength_zero_changes_nothing(mnist):
    pictures = mnist["x_train"][:16]
    np.testing.assert_allclose(warp(pictures, warps(16, 0)), pictures, atol=1e-3)


def test_each_picture_is_resampled_from_its_own_original_with_background_around():
    pictures = np.random.default_rng(1).integers(0, 256, (16, 28, 28), dtype="uint8")
    drawn = warps(16, 2, Distortion(bend=0))
    for picture, got, (x, y) in zip(pictures, warp(pictures, drawn), drawn, strict=True):
        matrix = np.array([y[1::-1], x[1::-1]])
        offset = [y[2], x[2]] - matrix @ [13.5, 13.5]
        expected = ndimage.affine_transform(
            picture.astype(float), matrix, offset, order=1, mode="grid-constant"
        )
        np.testing.assert_allclose(got, expected, atol=0.01)


def test_the_warp_stays_within_its_stated_bounds():
    most = Distortion(5, stretch=0.02, shear=0, shift=1.12, bend=0, keep_aspect=True)
    x, y = warps(2000, 1, most).transpose(1, 2, 0)
    assert 4.9 < np.degrees(np.abs(np.arctan2(y[0], x[0]))).max() <= 5.001
    assert 0.019 < np.abs(np.hypot(x[0], y[0]) - 1).max() <= 0.02001
    assert 1.1 < np.abs(x[2] - 13.5).max() <= 1.1201
    np.testing.assert_allclose(x[0], y[1])
