import numpy as np
import pandas as pd
import pytest
from data_samples import read_pictures
from scipy import ndimage

from digit_keras.data.inputs import read_inputs
from digit_keras.data.sources import load_dataset
from digit_keras.errors import DataError

READERS = {
    "training": lambda pixels: read_pictures(pixels).pixels,
    "table": lambda pixels: read_pictures(pd.DataFrame(pixels.reshape(-1, 784))).pixels,
    "predicting": lambda pixels: read_inputs(pixels).pictures.pixels,
}
OTHER_SCALES = {
    "normalised": lambda x: (x / 255 - 0.1307) / 0.3081,
    "-1 to 1": lambda x: x / 127.5 - 1,
    "-0.5 to 0.5": lambda x: x / 255 - 0.5,
    "0 to 16": lambda x: x // 15,
    "divided twice": lambda x: x / 255 / 255,
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("top", [1, 255])
def test_overshoot_is_clipped(mnist, reader, top):
    turned = ndimage.rotate(mnist["x_test"][:300] / 255, 5, axes=(1, 2), reshape=False)
    turned[0, 14, 14] = 1.3
    np.testing.assert_allclose(READERS[reader](turned * top), 255 * turned.clip(0, 1), atol=0.51)


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("scale", OTHER_SCALES)
def test_a_run_on_the_usual_scale_refuses_others(mnist, reader, scale):
    with pytest.raises(DataError, match="from 0 to 255"):
        READERS[reader](OTHER_SCALES[scale](mnist["x_test"][:20]))


@pytest.mark.parametrize("scale", ["normalised", "-1 to 1", "divided twice"])
def test_a_photo_on_another_scale_is_stretched(mnist, scale):
    photo = np.kron(mnist["x_test"][0], np.ones((3, 3)))
    as_bytes, other = (
        read_inputs(each).pictures.pixels for each in (photo, OTHER_SCALES[scale](photo))
    )
    np.testing.assert_array_equal(other, as_bytes)


def test_placeholder_test_labels_get_advice(mnist):
    pixels = mnist["x_test"][:4]
    with pytest.raises(DataError, match="remove the label column"):
        load_dataset((pixels, [7, 2, 1, 0]), (pixels, [-1] * 4))
