"""The architectures, each a `keras.Sequential` with Keras's own first weights.

Each takes pixels from 0 to 1, shape (n, 28, 28, 1), and ends in a softmax over `classes`.
`numbers` differs: it takes lines.

Example:

    model = dk.models.big()
    model.compile(dk.Muon(), "sparse_categorical_crossentropy", metrics=["accuracy"])
"""

from functools import partial

import keras
from keras.layers import (
    Conv2D,
    Dense,
    Dropout,
    Flatten,
    MaxPooling2D,
    ReLU,
    Rescaling,
    Reshape,
    ZeroPadding2D,
)

from digit_keras.data.pictures import INPUT_SHAPE

_conv = partial(Conv2D, activation="relu")
_dense = partial(Dense, activation="relu")


def _classifier(name: str, classes: int, *layers: keras.Layer) -> keras.Sequential:
    return keras.Sequential(
        [keras.Input(INPUT_SHAPE), *layers, Dense(classes, "softmax")], name=name
    )


def _standardise() -> keras.Layer:
    """Gives handwriting a mean near 0 and a spread near 1."""
    return Rescaling(3.25, -0.42)


def _pooled_conv(filters: int, size: int, strides: int = 1) -> list[keras.Layer]:
    """Pooling before ReLU gives the same result as after it, for a quarter of the work."""
    return [Conv2D(filters, size, strides, use_bias=False), MaxPooling2D(), ReLU()]


def _two_convolutions(width: int) -> list[keras.Layer]:
    return [
        _standardise(),
        *_pooled_conv(width, 6, strides=2),
        _conv(2 * width, 3, use_bias=False),
        Flatten(),
        _dense(4 * width),
    ]


def mlp(classes: int = 10) -> keras.Sequential:
    """The textbook perceptron: one hidden layer of 100 sigmoids."""
    return _classifier("mlp", classes, Flatten(), Dense(100, activation="sigmoid"))


def small(classes: int = 10) -> keras.Sequential:
    """A textbook model: two convolutions, with no pooling."""
    return _classifier("small", classes, _conv(64, 3), _conv(32, 3), Flatten())


def medium(classes: int = 10) -> keras.Sequential:
    """A textbook model: a pooled convolution, dropout and a dense layer."""
    return _classifier(
        "medium", classes, _conv(32, 5), MaxPooling2D(), Dropout(0.2), Flatten(), _dense(128)
    )


def big(classes: int = 10) -> keras.Sequential:
    """A textbook model: two convolutions, dropout and two dense layers."""
    return _classifier(
        "big",
        classes,
        _conv(30, 5),
        MaxPooling2D(),
        _conv(15, 3),
        Dropout(0.2),
        Flatten(),
        _dense(128),
        _dense(50),
    )


def tiny(classes: int = 10) -> keras.Sequential:
    """The quickest to train: two narrow convolutions and a dense layer."""
    return _classifier("tiny", classes, *_two_convolutions(16))


def fast(classes: int = 10) -> keras.Sequential:
    """The default: `tiny` at twice the width."""
    return _classifier("fast", classes, *_two_convolutions(32))


def best(classes: int = 10) -> keras.Sequential:
    """The most accurate: four convolutions."""
    return _classifier(
        "best",
        classes,
        _standardise(),
        _conv(32, 6, strides=2),
        _conv(64, 3),
        *_pooled_conv(64, 3),
        _conv(128, 3),
        Flatten(),
    )


def numbers(classes: int = 14) -> keras.Sequential:
    """For lines of shape (n, 32, width, 1): logits for each 4 columns, to be trained by CTC.

    The classes are CTC's blank, the ten digits, a minus, a point and a comma.
    """
    conv = partial(_conv, padding="same", kernel_initializer="he_normal")
    return keras.Sequential(
        [
            keras.Input((32, None, 1)),
            _standardise(),
            conv(24, 4, strides=2),
            conv(32, 3),
            MaxPooling2D(),
            conv(64, 3),
            MaxPooling2D((2, 1)),
            conv(96, 3),
            MaxPooling2D((2, 1)),
            # With AVX2, oneDNN is fifty times slower if a kernel is taller than its input.
            ZeroPadding2D(1),
            conv(96, 3, padding="valid"),
            ZeroPadding2D((0, 1)),
            conv(128, (2, 3), padding="valid"),
            conv(128, (1, 5)),
            conv(128, (1, 5)),
            Reshape((-1, 128)),
            Dense(classes),
        ],
        name="numbers",
    )
