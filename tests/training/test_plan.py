import numpy as np
import pytest
from scipy import ndimage

import digit_keras as dk
from digit_keras.data.sources import BUNDLED_MNIST, load_dataset
from digit_keras.engine.plan import make_plan, split_for
from digit_keras.recipes import suited_to


def recipe(data, **settings):
    config, dataset = dk.Config(**settings), load_dataset(data)
    return make_plan(config, dataset, split_for([config], dataset)).recipe


@pytest.mark.parametrize(
    "change",
    [
        lambda x: np.maximum(x, 35),
        lambda x: ndimage.maximum_filter(x, (1, 3, 3)),
        lambda x: x // 2,
        lambda x: np.maximum(x, np.linspace(0, 90, 28).astype("uint8")),
        lambda x: np.maximum(x, np.pad(np.full((26, 26), 70, "uint8"), 1)),
    ],
    ids=["grey paper", "thick strokes", "faint ink", "uneven light", "a black border"],
)
def test_writing_gets_the_same_recipe_however_bright_it_is(change, mnist):
    pixels, labels = mnist["x_train"][:200], mnist["y_train"][:200]
    assert recipe((change(pixels), labels)) == recipe((pixels, labels))


def test_shading_changes_the_recipe_by_degrees():
    epochs = [suited_to(dk.Recipe(epochs=1), shading).epochs for shading in np.linspace(0, 0.2, 99)]
    assert (epochs[0], epochs[-1]) == (1, 3) and np.diff(np.log(epochs)).max() < 0.12


def test_shaded_shapes_train_longer_and_are_warped_less_than_writing(mnist):
    pixels, labels = mnist["x_train"][:200], np.arange(200) % 2
    writing, filled = (
        (pixels, labels),
        (
            np.maximum(pixels, np.pad(np.ones((18, 18), int), 5) * np.arange(200)[:, None, None]),
            labels,
        ),
    )
    assert recipe(filled).epochs == pytest.approx(3 * recipe(writing).epochs, rel=0.01)
    assert recipe(filled).augment == pytest.approx(recipe(writing).augment / 3, rel=0.02)
    assert recipe(filled, epochs=2).epochs == 2
    assert recipe(filled, recipe="classic") == recipe(writing, recipe="classic")


def test_the_recipe_does_not_depend_on_the_name_of_the_source(mnist):
    arrays = mnist["x_train"], mnist["y_train"]
    assert recipe(None) == recipe(str(BUNDLED_MNIST)) == recipe(arrays)


def test_a_recipe_of_ones_own_is_followed_as_it_is_under_the_settings(small_data):
    own = dk.Recipe(epochs=2, optimizer="adam", hard_share=0)
    followed = recipe(small_data, recipe=own, batch_size=7)
    assert (followed.epochs, followed.batch_size, followed.learning_rate) == (2, 7, 0.005)
    with pytest.raises(dk.DigitKerasError, match="label_smoothing must be a share"):
        dk.Recipe(label_smoothing=10)
