import keras
import numpy as np
import pytest
from keras import layers
from made_runs import LABELS, PIXELS
from scipy import ndimage

from digit_keras.analysis import robustness
from digit_keras.analysis.explanation import flatten_to_map, occlusion
from digit_keras.engine.inside import look_inside

INPUTS = PIXELS[:260, ..., None].astype("float32") / 255


def run(model, inputs=INPUTS):
    return keras.ops.convert_to_numpy(model(inputs))


def sequential(*stack):
    return keras.Sequential([keras.Input((28, 28, 1)), *stack])


def nested(body, head):
    pixels = keras.Input((28, 28, 1))
    return keras.Model(pixels, head(body(pixels)))


class Subclassed(keras.Model):
    def __init__(self, body, head):
        super().__init__()
        self.head, self.body = head, body

    def call(self, pixels):
        return self.head(self.body(pixels))


@pytest.mark.parametrize("join", [sequential, nested, Subclassed])
def test_looks_inside_any_kind_of_model_and_leaves_it_as_it_was(join):
    first = layers.Conv2D(4, 5, 3, activation="relu")
    body = sequential(first, layers.Dropout(0.5), layers.Conv2D(2, 3, 2), layers.Flatten())
    model = join(body, layers.Dense(3))
    inside = look_inside(model, INPUTS)
    np.testing.assert_array_equal(inside.filters[2], first.get_weights()[0][:, :, 0, 2])
    np.testing.assert_allclose(inside.first_maps[1], run(first)[0, :, :, 1], atol=1e-5)
    assert inside.last_maps.shape == (2, 3, 3)
    np.testing.assert_allclose(inside.hidden, run(body), atol=1e-5)
    np.testing.assert_allclose(inside.outputs, run(model), atol=1e-5)
    assert "call" not in vars(first)


def test_a_dense_models_filters_are_its_first_weights_as_pictures():
    model = sequential(layers.Flatten(), layers.Dense(5), layers.Dense(2))
    inside = look_inside(model, INPUTS)
    np.testing.assert_array_equal(inside.filters[3].ravel(), model.get_weights()[0][:, 3])
    assert inside.first_maps is None
    assert inside.hidden.shape == (260, 5)


def test_a_model_without_weights_shows_its_outputs():
    inside = look_inside(sequential(layers.MaxPooling2D(14), layers.Flatten()), INPUTS)
    assert inside.filters is None
    np.testing.assert_array_equal(inside.hidden, inside.outputs)


def left_against_right(pixels):
    logit = (pixels[:, :, :14].sum(axis=(1, 2)) - pixels[:, :, 14:].sum(axis=(1, 2))) / 255
    return 1 / (1 + np.exp(np.stack([-logit, logit], axis=1).astype(float)))


def test_saliency_finds_the_ink_for_and_against_a_sure_guess():
    picture = np.zeros((28, 28))
    picture[4:20, 4:8] = picture[10:12, 20:22] = 255
    evidence, blank = occlusion(left_against_right, [picture, 0 * picture])
    assert evidence[10, 5] > 0 > evidence[10, 20]
    assert evidence[26, 26] == 0
    assert not blank.any()


def test_rotation_matches_scipy_in_both_directions():
    pixels = PIXELS[:2].astype("float32")
    for turned, picture, degrees in zip(
        robustness.rotate(pixels, 30), pixels, (30, -30), strict=True
    ):
        expected = ndimage.rotate(picture, degrees, reshape=False, order=1, mode="grid-constant")
        np.testing.assert_allclose(turned, expected, atol=0.01)


def test_shift_moves_by_whole_pixels_and_does_not_wrap():
    pixels = np.zeros((4, 28, 28))
    pixels[:, 1, 10] = 255
    assert np.argwhere(robustness.shift(pixels, 2)).tolist() == [[0, 1, 12], [1, 3, 10], [2, 1, 8]]


@pytest.mark.parametrize("change", [-2, -0.5, 1, 4])
def test_a_stroke_changes_by_the_stated_width(change):
    pixels = np.zeros((1, 28, 28))
    pixels[0, :, 10:14] = 1
    assert robustness.change_stroke_width(pixels, change)[0, 14].sum() == 4 + change


def test_robustness_shows_what_upsets_a_model_and_what_does_not():
    pixels = np.zeros((4, 28, 28))
    pixels[:, 12:16, 9:14] = 255
    table = robustness.robustness(left_against_right, pixels, [0] * 4)
    accuracy = table.set_index(["distortion", "amount"])["accuracy"]
    assert accuracy["shift"].tolist() == [1, 1, 1, 0.75, 0.75]
    assert accuracy["thicker"].tolist() == [1] * 5


@pytest.mark.parametrize("classes", [2, 10, 47])
def test_the_map_keeps_separate_classes_apart(classes):
    rng = np.random.default_rng(0)
    labels = np.arange(940) % classes
    points = flatten_to_map(np.eye(64)[labels] + rng.normal(0, 0.01, (940, 64)), labels)
    centres = np.stack([points[labels == label].mean(axis=0) for label in range(classes)])
    nearest = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
    assert np.mean(nearest == labels) > 0.95


def test_the_map_invents_no_clusters_in_noise():
    labels = np.arange(300) % 10
    points = flatten_to_map(np.random.default_rng(0).normal(size=(300, 1000)), labels)
    centres = np.stack([points[labels == label].mean(axis=0) for label in range(10)])
    assert centres.var(axis=0).sum() < 0.2 * points.var(axis=0).sum()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("features", [np.zeros((20, 8)), np.ones((1, 8)), np.arange(3)[:, None]])
def test_the_map_survives_dead_or_tiny_layers(features):
    points = flatten_to_map(features, LABELS[: len(features)])
    assert points.shape == (len(features), 2)
    assert np.isfinite(points).all()
