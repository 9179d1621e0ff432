"""From pictures in memory to batches for `fit`: a `tf.data` pipeline, or a `PyDataset`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
from keras import ops

from digit_keras import converters
from digit_keras.data.pictures import INPUT_SHAPE, as_inputs
from digit_keras.data.sources import Dataset
from digit_keras.errors import SettingError
from digit_keras.layers import RandomWarp

if TYPE_CHECKING:
    import tensorflow as tf

Tensor = Any

VALIDATION_BATCH = 500


def to_tf_dataset(
    data: Dataset,
    split: str = "train",
    *,
    batch_size: int = 256,
    augment: keras.Layer | None = None,
    one_hot: bool = False,
    seed: int | None = None,
) -> "tf.data.Dataset":
    """One split of a data set as batches of (pixels, labels), ready for `model.fit`.

    Pixels are float32 from 0 to 1, shape (n, 28, 28, 1). A label is its class's place in
    `data.classes`. Training pictures are shuffled anew for each epoch, and the others keep their
    order. Pictures without labels come alone, ready for `model.predict`.

    Args:
        data: What `dk.load_dataset` returns.
        split: "train", "validation" or "test".
        batch_size: Pictures in a batch. The last may hold fewer.
        augment: A layer such as `dk.RandomWarp`, which is run on each batch in the pipeline. With
            a GPU, it is quicker to make that layer the first of your model.
        one_hot: Give one-hot labels, as "categorical_crossentropy" takes them.
        seed: Fixes the order. Without it, `keras.utils.set_random_seed` does.

    Example:

        train = dk.to_tf_dataset(data, "train", augment=dk.RandomWarp())
        model.fit(train, validation_data=dk.to_tf_dataset(data, "validation"))
    """
    import tensorflow as tf

    if not isinstance(data, Dataset):
        raise converters.impossible("data", type(data), "what dk.load_dataset returns")
    pictures = data.part(split)
    labels = targets = None
    if pictures.labels is not None:
        labels, classes = pictures.class_numbers(data.classes), len(data.classes)
        targets = np.eye(classes, dtype="float32") if one_hot else np.arange(classes, dtype="int32")
    if augment is not None:
        check_augmentation(augment)
    transform = (lambda pixels: pixels) if augment is None else Augmentation(augment)
    load = _tf_loader(Examples(pictures.pixels, labels, targets), transform)
    rows = tf.data.Dataset.range(len(pictures))
    if split == "train":
        rows = rows.shuffle(len(pictures), seed=seed)
    return rows.batch(batch_size).map(load).prefetch(tf.data.AUTOTUNE)


@dataclass(frozen=True, eq=False)
class Examples:
    pixels: np.ndarray
    """uint8, shape (n, 28, 28)."""
    labels: np.ndarray | None
    """Class numbers."""
    targets: np.ndarray | None
    """What the loss takes for each class: its number, or a one-hot row."""

    def make(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        assert self.labels is not None and self.targets is not None
        return self.pixels[rows], self.targets[self.labels[rows]]


@dataclass(frozen=True, eq=False)
class MadeExamples:
    """Examples that are made as they are needed, all of a batch with one strength of warp."""

    make: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
    """From a batch's rows to uint8 pixels and int32 targets."""
    shapes: tuple[tuple[int, ...], tuple[int, ...]]


class Augmentation:
    """A layer as a function of pixels from 0 to 1, and of a strength for each picture."""

    def __init__(self, layer: keras.Layer) -> None:
        self._layer = layer
        # Keras's colour layers take pixels to run to 255, unless they are told otherwise.
        self._top = max(getattr(x, "value_range", (0, 1))[1] for x in layer._flatten_layers())

    def __call__(self, pixels: Tensor, strengths: Tensor | None = None) -> Tensor:
        if isinstance(self._layer, RandomWarp):
            options = {} if strengths is None else {"strength": strengths}
            return _as_float32(self._layer(pixels, training=True, **options))
        changed = _as_float32(self._layer(pixels * self._top, training=True)) / self._top
        if strengths is None:
            return changed
        return ops.where(strengths[:, None, None, None] > 0, changed, pixels)


def check_augmentation(layer: keras.Layer) -> None:
    """Refuse a layer that would train the model on other pictures than it is later given."""
    if not isinstance(layer, keras.Layer):
        raise converters.impossible("augment", layer, "a Keras layer, such as dk.RandomWarp()")
    pixels = np.linspace(0, 1, 2 * 28 * 28, dtype="float32").reshape(2, *INPUT_SHAPE)
    unchanged = ops.convert_to_numpy(_as_float32(layer(pixels, training=False)))
    if unchanged.shape != pixels.shape or not np.allclose(unchanged, pixels, atol=0.01):
        raise SettingError(
            "augment changes the pictures even outside training, so the model would be trained "
            "on one kind and scored on another. Move Rescaling, Resizing and the like from "
            "augment into the model."
        )
    if mixing := {type(x).__name__ for x in layer._flatten_layers()} & {"MixUp", "CutMix"}:
        raise SettingError(
            f"augment is given the pictures alone, so {mixing.pop()} could not mix their labels. "
            "Use it in a pipeline of your own with model.fit, and then dk.record."
        )


def _as_float32(pixels: Tensor) -> Tensor:
    return pixels if "float32" in str(pixels.dtype) else ops.cast(pixels, "float32")


def epochs_of(
    examples: Examples | MadeExamples,
    transform: Callable[..., Tensor],
    next_epoch: Callable[[], tuple[np.ndarray, ...]],
    steps: int,
) -> Any:
    """Batches for `fit(steps_per_epoch=steps)`, in an order that may depend on earlier epochs.

    `next_epoch` gives the rows, and more for `transform` to take, each as (steps, batch). It is
    asked only when the epoch before has ended: nothing is fetched ahead across that line.
    """
    if keras.backend.backend() != "tensorflow":
        return _Batches(examples, transform, next_epoch, steps)
    import tensorflow as tf

    if isinstance(examples, MadeExamples):
        load = _tf_maker(examples, transform)
    else:
        load = _tf_loader(examples, transform)
    signature = tuple(map(tf.TensorSpec.from_tensor, map(tf.constant, next_epoch())))

    @tf.autograph.experimental.do_not_convert
    def batches(_: Tensor) -> Any:
        arrays = tf.numpy_function(next_epoch, [], [spec.dtype for spec in signature])
        shaped = tuple(map(tf.ensure_shape, arrays, (spec.shape for spec in signature)))
        return tf.data.Dataset.from_tensor_slices(shaped).map(load).prefetch(2)

    # tf.data's own tuning would fetch ahead.
    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    options.experimental_optimization.inject_prefetch = False
    return tf.data.Dataset.from_tensors(0).repeat().flat_map(batches).with_options(options)


def in_batches(inputs: np.ndarray, targets: np.ndarray) -> Any:
    """Validation data for `fit`, whose own pipeline for arrays is slow to start each time."""
    if keras.backend.backend() != "tensorflow":
        return inputs, targets
    import tensorflow as tf

    with tf.device("cpu"):
        return tf.data.Dataset.from_tensor_slices((inputs, targets)).batch(VALIDATION_BATCH)


def _tf_loader(examples: Examples, transform: Callable[..., Tensor]) -> Callable[..., Any]:
    import tensorflow as tf

    with tf.device("cpu"):
        pixels, labels, targets = (
            None if array is None else tf.constant(array) for array in vars(examples).values()
        )

    @tf.autograph.experimental.do_not_convert
    def load(rows: Tensor, *more: Tensor) -> Any:
        inputs = transform(tf.cast(tf.gather(pixels, rows), "float32")[..., None] / 255, *more)
        return inputs if labels is None else (inputs, tf.gather(targets, tf.gather(labels, rows)))

    return load


def _tf_maker(examples: MadeExamples, transform: Callable[..., Tensor]) -> Callable[..., Any]:
    import tensorflow as tf

    @tf.autograph.experimental.do_not_convert
    def make(rows: Tensor, strengths: Tensor) -> Any:
        made = tf.numpy_function(examples.make, [rows], [tf.uint8, tf.int32])
        pixels, targets = map(tf.ensure_shape, made, examples.shapes)
        return transform(tf.cast(pixels, "float32")[..., None] / 255, strengths[:1]), targets

    return make


class _Batches(keras.utils.PyDataset):
    """The same without TensorFlow. The pixels are transformed on the backend's device."""

    def __init__(
        self,
        examples: Examples | MadeExamples,
        transform: Callable[..., Tensor],
        next_epoch: Callable[[], tuple[np.ndarray, ...]],
        steps: int,
    ) -> None:
        super().__init__()
        self._examples, self._transform, self._steps = examples, transform, steps
        self._next_epoch = next_epoch
        self._epoch: tuple[np.ndarray, ...] = ()

    def on_epoch_begin(self) -> None:
        self._epoch = ()

    def __len__(self) -> int:
        return self._steps

    def __getitem__(self, step: int) -> tuple[Tensor, np.ndarray]:
        self._epoch = self._epoch or self._next_epoch()
        rows, strengths = (part[step] for part in self._epoch)
        pixels, targets = self._examples.make(rows)
        tensors = map(ops.convert_to_tensor, [as_inputs(pixels), np.resize(strengths, len(pixels))])
        return self._transform(*tensors), targets
