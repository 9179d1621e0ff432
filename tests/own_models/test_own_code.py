"""A function's digest is its name in a config, so functions that differ may never share one."""

from dataclasses import dataclass
from enum import Enum
from types import ModuleType, SimpleNamespace

import keras
import numpy as np
import pytest
from keras import layers

from digit_keras.engine.inference import load_model, save_model
from digit_keras.errors import RunError
from digit_keras.network.digests import digest
from digit_keras.network.own_code import Serialised


@dataclass(slots=True)
class Options:
    scale: object


class Side(Enum):
    LEFT, RIGHT = range(2)


def using_factor(factor):
    return lambda x: x * factor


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
        (using(np.max), using(np.min)),
        (using(max), using(min)),
        (using(layers.ReLU()), using(layers.Softmax())),
    ],
)
def test_other_constants_give_another_digest(first, second):
    assert digest(first) != digest(second)


def digest_of(source):
    names = {"__name__": "__main__"}
    exec(source, names)
    return digest(names["f"])


@pytest.mark.parametrize(
    "source",
    [
        "class C: gain = {}\nc = C()\nf = lambda x: x * c.gain",
        "class C:\n def __init__(s, g): s.gain = g\nc = C({})\nf = lambda x: x * c.gain",
        "class C:\n def by(s, x): return x * s.gain\nc = C()\nc.gain = {}\nf = c.by",
        "class f:\n @staticmethod\n def by(x): return x * {}",
        "class f:\n @property\n def gain(s): return {}",
        "class f:\n gain: float = {}",
        "G = {}\nf = lambda x: sum(x * G for _ in range(2))",
        "import functools\n@functools.cache\ndef g(): return {}\nf = lambda x: x * g()",
        "import typing\nclass C(typing.NamedTuple):\n k: int = {}\nf = lambda x: x * C().k",
        "import dataclasses as d\n@d.dataclass\nclass C:\n k: int = {}\nf = lambda x: x * C().k",
    ],
)
def test_a_digest_follows_the_values_and_not_the_place_in_the_file(source):
    first = digest_of(source.format(1))
    assert digest_of("# A comment\n\n" + source.format(1)) == first
    assert digest_of(source.format(2)) != first


def test_a_value_in_a_module_of_ones_own_counts():
    config = ModuleType("config")
    config.__file__, config.GAIN = "config.py", 1
    before = digest(scaled := lambda x: x * config.GAIN)
    config.GAIN = 2
    assert digest(scaled) != before


def test_missing_lambdas_are_named_in_the_order_of_their_layers(tmp_path):
    functions = [using_factor(factor) for factor in range(5)]
    model = keras.Sequential([keras.Input((1,)), *map(layers.Lambda, functions)])
    needed = save_model(model, tmp_path / "m.keras")
    names = ", ".join(f"lambda_{digest(function)}" for function in functions)
    with pytest.raises(RunError, match=names):
        load_model(tmp_path / "m.keras", dict.fromkeys(needed, "of another process"))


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
