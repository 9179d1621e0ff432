import numpy as np
import pytest

import digit_keras as dk
from digit_keras.errors import DataError, SettingError

tf = pytest.importorskip("tensorflow")


@pytest.fixture(scope="module")
def data(mnist):
    """Classes whose order as text, or by first appearance, is not their natural order."""
    labels = np.array(["10", "9", "2"])[mnist["y_train"][:300] % 3]
    return dk.load_dataset(
        (mnist["x_train"][:300], labels), mnist["x_train"][280:350], validation=0.2
    )


def joined(batches):
    return [np.concatenate(part) for part in zip(*batches.as_numpy_iterator(), strict=True)]


def test_the_split_is_that_of_a_run(small_data, shared_run):
    held_out = shared_run.predictions.query("split == 'validation'")["id"]
    assert dk.load_dataset(small_data).validation.ids.tolist() == held_out.tolist()
    assert dk.load_dataset(small_data, validation=0).validation is None


def test_copies_of_test_pictures_are_left_out(data):
    assert (len(data.train), len(data.validation), data.test_copies) == (224, 56, 20)


def test_each_epoch_holds_each_picture_with_its_label_in_a_new_order(data):
    batches = dk.to_tf_dataset(data, batch_size=50)
    assert isinstance(batches, tf.data.Dataset) and len(batches) == 5
    expected = sorted(zip(map(bytes, data.train.pixels), data.train.labels, strict=True))
    epochs = [joined(batches) for _ in range(2)]
    for pixels, labels in epochs:
        assert (pixels.dtype, pixels.shape) == (np.float32, (224, 28, 28, 1))
        pictures = map(bytes, np.rint(255 * pixels).astype("uint8"))
        assert sorted(zip(pictures, np.array(["2", "9", "10"])[labels], strict=True)) == expected
    assert not np.array_equal(epochs[0][1], epochs[1][1])


def test_held_out_pictures_keep_their_order_and_may_lack_labels(data):
    pixels, labels = joined(dk.to_tf_dataset(data, "validation", batch_size=9, one_hot=True))
    np.testing.assert_allclose(pixels, data.arrays("validation")[0], atol=1e-6)
    np.testing.assert_array_equal(labels, np.eye(3)[data.arrays("validation")[1]])
    [test] = dk.to_tf_dataset(data, "test")
    np.testing.assert_allclose(255 * test[..., 0], data.test.pixels, atol=1e-3)


def test_augmented_pictures_stay_close_to_their_own_originals(data):
    warp = dk.RandomWarp(3, 0.03, 0.3)
    warped, _ = joined(dk.to_tf_dataset(data, "validation", batch_size=9, augment=warp))
    distances = np.abs(warped[:, None] - data.arrays("validation")[0]).sum(axis=(2, 3, 4))
    assert distances.argmin(axis=1).tolist() == list(range(56)) and distances.min() > 0


def test_a_missing_part_is_named(mnist):
    data = dk.load_dataset((mnist["x_train"][:50], mnist["y_train"][:50]), validation=0)
    with pytest.raises(
        DataError, match=r"no validation pictures\. Load it with a validation above"
    ):
        dk.to_tf_dataset(data, "validation")
    with pytest.raises(SettingError, match="Did you mean 'train'"):
        dk.to_tf_dataset(data, "training")
