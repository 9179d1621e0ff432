"""The architectures. Each goes from pixels 0 to 1, shape (n, 28, 28, 1), to one logit per class."""

from collections.abc import Callable
from functools import partial

import keras
from keras.layers import Conv2D, Dense, Dropout, Flatten, MaxPooling2D, ReLU, Rescaling

from digit_keras.data.pictures import SIDE

INPUT_SHAPE = (SIDE, SIDE, 1)

Architecture = Callable[[int], keras.Model]

_conv = partial(Conv2D, activation="relu")
_dense = partial(Dense, activation="relu")


def _stack(*layers: keras.Layer) -> keras.Sequential:
    return keras.Sequential([keras.Input(INPUT_SHAPE), *layers])


def _standardise() -> keras.Layer:
    """Gives handwriting a mean near 0 and a spread near 1."""
    return Rescaling(3.25, -0.42)


def mlp(classes: int) -> keras.Sequential:
    return _stack(Flatten(), Dense(100, activation="sigmoid"), Dense(classes))


def small(classes: int) -> keras.Sequential:
    return _stack(_conv(64, 3), _conv(32, 3), Flatten(), Dense(classes))


def medium(classes: int) -> keras.Sequential:
    return _stack(
        _conv(32, 5), MaxPooling2D(), Dropout(0.2), Flatten(), _dense(128), Dense(classes)
    )


def big(classes: int) -> keras.Sequential:
    return _stack(
        _conv(30, 5),
        MaxPooling2D(),
        _conv(15, 3),
        Dropout(0.2),
        Flatten(),
        _dense(128),
        _dense(50),
        Dense(classes),
    )


def _pooled_conv(filters: int, size: int, strides: int = 1) -> list[keras.Layer]:
    """Pooling before ReLU gives the same result as after it, for a quarter of the work."""
    return [Conv2D(filters, size, strides, use_bias=False), MaxPooling2D(), ReLU()]


def _two_convolutions(width: int, classes: int) -> keras.Sequential:
    return _stack(
        _standardise(),
        *_pooled_conv(width, 6, strides=2),
        _conv(2 * width, 3, use_bias=False),
        Flatten(),
        _dense(4 * width),
        Dense(classes),
    )


def tiny(classes: int) -> keras.Sequential:
    return _two_convolutions(16, classes)


def fast(classes: int) -> keras.Sequential:
    return _two_convolutions(32, classes)


def best(classes: int) -> keras.Sequential:
    return _stack(
        _standardise(),
        _conv(48, 6, strides=2),
        _conv(96, 3),
        *_pooled_conv(96, 3),
        _conv(192, 3),
        Flatten(),
        Dense(classes),
    )


BY_NAME: dict[str, Architecture] = {
    build.__name__: build for build in (mlp, small, medium, big, tiny, fast, best)
}
