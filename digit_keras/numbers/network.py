"""The loss and the metric that `dk.models.numbers` is trained with."""

from collections.abc import Callable

import keras
from keras import ops

from digit_keras.network.devices import Device
from digit_keras.network.interface import Interface, Tensor
from digit_keras.numbers.lines import HEIGHT

LINE_INTERFACE = Interface((HEIGHT, HEIGHT, 1), outputs="logits")
"""Any other width will do as well."""


def ctc_loss(device: Device) -> Callable[[Tensor, Tensor], Tensor]:
    """Keras's loops over the frames. TensorFlow has a kernel that is quicker, for a CPU alone."""
    if keras.backend.backend() != "tensorflow" or device.kind != "cpu":
        return keras.losses.CTC(dtype="float32")
    import tensorflow as tf

    def ctc(labels: Tensor, logits: Tensor) -> Tensor:
        sparse, shape = tf.sparse.from_dense(tf.cast(labels, "int32")), tf.shape(logits)
        frames = tf.fill(shape[:1], shape[1])
        return tf.nn.ctc_loss(sparse, logits, None, frames, logits_time_major=False, blank_index=0)

    return ctc


def line_accuracy() -> keras.Metric:
    return keras.metrics.MeanMetricWrapper(whole_number_accuracy, name="accuracy")


def whole_number_accuracy(labels: Tensor, logits: Tensor) -> Tensor:
    """For each line, whether the likeliest class of each frame spells out its label."""
    labels, best = ops.cast(labels, "int32"), ops.cast(ops.argmax(logits, axis=-1), "int32")
    before = ops.pad(best[:, :-1], ((0, 0), (1, 0)))
    starts = ops.cast(ops.logical_and(best > 0, ops.not_equal(best, before)), "int32")
    places = ops.clip(ops.cumsum(starts, axis=1) - 1, 0, ops.shape(labels)[1] - 1)
    right = starts * ops.cast(ops.equal(ops.take_along_axis(labels, places, axis=1), best), "int32")
    length = ops.sum(ops.cast(labels > 0, "int32"), axis=1)
    longer = ops.maximum(length, ops.sum(starts, axis=1))
    return ops.cast(ops.equal(ops.sum(right, axis=1), longer), "float32")
