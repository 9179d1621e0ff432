"""Train the ink finder on synthetic pages, and write its weights into the package.

python -m tools.ink_finder
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from digit_keras.data.photos.ink_finder import CLOSE, WEIGHTS, WIDE, features, view_size
from digit_keras.optimizers import Muon, OneCycle
from tools.ink_finder import network
from tools.ink_finder.glyphs import Glyph, make_glyphs
from tools.ink_finder.pages import make_page

Batch = tuple[np.ndarray, np.ndarray]
_RATE = 0.005
_EPOCH = 2000  # steps
_FEATURE_UNIT = 24  # batches are kept as int8


def make_batch(glyphs: list[Glyph], random: np.random.Generator) -> Batch:
    """Pages of one shape: many close views, or a few wide ones."""
    close = random.random() < 0.6
    usual, narrow, wide = (
        random.lognormal(0, 0.25),
        random.uniform(0.1, 0.5),
        random.uniform(1.7, 5),
    )
    aspect = float(random.choice([usual, narrow, wide], p=[0.87, 0.04, 0.09]))
    size = view_size(aspect, CLOSE if close else WIDE)
    pages = [make_page(size, close, glyphs, random) for _ in range(32 if close else 12)]
    inputs = np.array([features(page.pixels) for page in pages]) * _FEATURE_UNIT
    ink = [network.as_cells(page.ink) * (-127 if page.several else 127) for page in pages]
    return np.rint(inputs).clip(-127, 127).astype(np.int8), np.rint(ink).astype(np.int8)


def shuffled(batches: list[Batch], random: np.random.Generator) -> Iterator[Batch]:
    while True:
        for index in random.permutation(len(batches)):
            yield batches[index]


def train(batches: list[Batch], steps: int, seed: int) -> list[np.ndarray]:
    keras.utils.set_random_seed(seed)
    keras.config.set_dtype_policy("mixed_bfloat16")
    model, layers = network.build()
    optimizer = Muon(OneCycle(_RATE, steps, 0.02), momentum=0.9, weight_decay=0.015)
    model.compile(optimizer, [network.ink_loss, network.coarse_loss], [1, 0.5], jit_compile=False)
    data = tf.data.Dataset.from_generator(
        lambda: shuffled(batches, np.random.default_rng(seed)),
        output_signature=2 * (tf.TensorSpec((None, None, None, 4), "int8"),),
    ).map(lambda x, y: (tf.cast(x, "float32") / _FEATURE_UNIT, 2 * (tf.cast(y, "float32") / 127,)))
    epochs = max(1, steps // _EPOCH)
    model.fit(
        data.prefetch(4), epochs=epochs, steps_per_epoch=steps // epochs, shuffle=False, verbose=2
    )
    return [weight.astype(np.float16) for layer in layers for weight in layer.get_weights()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=9000, help="how many to synthesise")
    parser.add_argument("--steps", type=int, default=70_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    random = np.random.default_rng(arguments.seed)
    glyphs = make_glyphs(arguments.batches, random)
    batches = [make_batch(glyphs, random) for _ in range(arguments.batches)]
    np.savez_compressed(arguments.out, *train(batches, arguments.steps, arguments.seed))
