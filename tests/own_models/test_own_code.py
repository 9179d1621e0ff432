"""A function's digest is its name in a config, so functions that differ may never share one."""

from dataclasses import dataclass
from enum import Enum
from types import SimpleNamespace

import keras
import numpy as np
import pytest
from keras import layers

from digit_keras.network.own_code import Serialised, digest


@dataclass(slots=True)
class Options:
    scale: object


class Side(Enum):
    LEFT, RIGHT = range(2)


def using(value):
    return lambda x: (x, value)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (lambda x: x[..., None], lambda x: x[None, ...]),
        (lambda x: x in {1, 2, 3}, lambda x: x in {1, 2, 4}),
        (lambda x: x * 1j, lambda x: x * 2j),
        (using(slice(14)), using(slice(14, None))),
        (using(range(2)), using(range(3))),
        (using(Options(1)), using(Options(2))),
        (using(SimpleNamespace(scale=1)), using(SimpleNamespace(scale=2))),
        (using(Side.LEFT), using(Side.RIGHT)),
        (using(np.sin), using(np.cos)),
    ],
)
def test_other_constants_give_another_digest(first, second):
    assert digest(first) != digest(second)


def test_options_that_hold_themselves_have_a_steady_digest():
    first, second = Options(None), Options(None)
    first.scale, second.scale = first, second
    assert digest(using(first)) == digest(using(second))


def test_a_copy_keeps_two_lambdas_that_differ_in_a_slice():
    inputs = keras.Input((4,))
    left, right = layers.Lambda(lambda x: x[:, :2]), layers.Lambda(lambda x: x[:, 2:])
    model = keras.Model(inputs, layers.Subtract()([left(inputs), right(inputs)]))
    copy = Serialised.of("arch", model).copy()
    assert keras.ops.convert_to_numpy(copy(np.array([[1.0, 2, 4, 8]]))).tolist() == [[-3, -6]]
