import keras
import numpy as np
import pytest
from pages import page, photograph, rule, write

from digit_keras.data.photos import ink_finder
from tools.ink_finder import network
from tools.ink_finder.glyphs import make_glyphs
from tools.ink_finder.pages import make_page


def test_numpy_computes_what_keras_trained():
    photo = photograph(write(rule(page((96, 64)), gap=15), height=40, pen=2))
    inputs = ink_finder.features(np.asarray(photo))
    model, layers = network.build()
    with np.load(ink_finder.WEIGHTS) as file:
        arrays = iter(file.values())
        for layer in layers:
            layer.set_weights([next(arrays), next(arrays)])
    cells, coarse = (keras.ops.convert_to_numpy(keras.ops.sigmoid(x)) for x in model(inputs[None]))
    ink, several = ink_finder.find_ink(inputs)
    assert ink.max() > 0.9
    assert network.as_cells(ink) == pytest.approx(cells[0], abs=1e-3)
    assert several[::16, ::16] == pytest.approx(coarse[0, ..., 0], abs=1e-3)


def test_the_negative_of_a_page_has_the_opposite_features():
    pixels = np.asarray(photograph(write(page())))
    assert ink_finder.features(255 - pixels) == pytest.approx(
        -ink_finder.features(pixels), abs=1e-3
    )


def test_the_shipped_weights_find_the_ink_of_new_synthetic_pages():
    random = np.random.default_rng(1)
    glyphs = make_glyphs(40, random)
    pages = [make_page((64, 64), True, glyphs, random) for _ in range(60)]
    truth = np.array([each.ink for each in pages]) > 0.5
    found = np.array([ink_finder.find_ink(ink_finder.features(each.pixels))[0] for each in pages])
    assert (truth & (found > 0.5)).sum() > 0.75 * (truth | (found > 0.5)).sum()
