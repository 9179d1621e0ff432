"""Models as people write them train unedited, and the saved model answers as the run did."""

import keras
import numpy as np
import pytest
from keras import Input, Sequential, layers

import digit_keras as dk
from digit_keras.errors import SettingError

PICTURE = (28, 28, 1)


def body():
    return [layers.Conv2D(16, 6, strides=3, activation="relu"), layers.Flatten()]


def pooled_head(classes):
    convolutions = [
        layers.Conv2D(32, 7, 3, activation="relu"),
        layers.Conv2D(32, 5, activation="relu"),
    ]
    head = [layers.Conv2D(classes, 1, activation="relu"), layers.GlobalAveragePooling2D()]
    return Sequential([Input(PICTURE), *convolutions, *head])


def divided(input_shape, classifier_dropout=0.1, num_classes=3):
    pixels, rate = Input(input_shape), classifier_dropout
    hidden = layers.Dropout(rate)(Sequential(body())(pixels / 255.0), training=True)
    return keras.Model(pixels, keras.ops.log_softmax(layers.Dense(num_classes)(hidden)))


def normalised():
    standardise = layers.Normalization(axis=None)
    standardise.adapt(np.array([0, 0, 0, 0, 0, 0, 255], "float32"))
    return Sequential([standardise, *body(), layers.Dense(10), layers.Softmax()])


class Scale(layers.Layer):
    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    def call(self, inputs):
        return inputs * self.factor


class Subclassed(keras.Model):
    def __init__(self, classes=2, width=4):
        super().__init__()
        self.blocks = [Scale(1 / 255), layers.Conv2D(width, 6, 3, activation="relu")]
        self.flatten, self.head = layers.Flatten(), layers.Dense(classes, "softmax")

    def call(self, pixels):
        for block in self.blocks:
            pixels = block(pixels)
        return self.head(self.flatten(pixels))


def lambdas(classes):
    mean, spread = np.float32(33.3), np.float32(78.6)
    steps = [layers.Lambda(lambda x, k=k: x * k) for k in (4.0, 0.25)]
    steps.append(layers.Lambda(lambda x: (x - mean) / spread))
    head = layers.Dense(classes, activation=lambda x: keras.ops.softmax(x))
    return Sequential([Input(PICTURE), *steps, *body(), head])


def stack(*first, last="softmax", shape=PICTURE):
    return lambda: Sequential([Input(shape), *first, *body(), layers.Dense(10, last)])


MODELS = {
    "sigmoid": (stack(last="sigmoid"), 1, "sigmoid"),
    "relu": (stack(last="relu"), 1, "logits"),
    "pooled relu": (pooled_head, 1, "logits"),
    "rescaling": (stack(layers.RandomRotation(0.02), layers.Rescaling(1 / 255)), 255, "softmax"),
    "brightness": (stack(layers.RandomBrightness(0.1)), 1, "softmax"),
    "rows": (stack(layers.Reshape(PICTURE), dk.RandomWarp(), shape=(784,)), 1, "softmax"),
    "no input": (Sequential([layers.Dense(64, "relu"), layers.Dense(10)]), 1, "logits"),
    "divided": (divided, 255, "logits"),
    "normalised": (normalised, 255, "softmax"),
    "subclassed": (lambda classes: Subclassed(classes, width=16), 255, "softmax"),
    "lambdas": (lambdas, 255, "softmax"),
}


@pytest.mark.parametrize("name", MODELS)
def test_it_learns_and_the_saved_model_repeats_its_answers(train, mnist, name):
    arch, scale, outputs = MODELS[name]
    run = train(arch, epochs=6)
    interface = run.record["members"][0]["interface"]
    assert (interface["input_scale"], interface["outputs"]) == (scale, outputs)
    assert run.scores["test"]["accuracy"] > 0.85

    pixels = mnist["x_test"][:50, ..., None].astype("float32")
    saved = run.predictions.query("split == 'test'").filter(like="p_")[:50]
    for given in (pixels, pixels / 255):  # called, not predicted: Keras's random layers would act
        np.testing.assert_allclose(keras.ops.convert_to_numpy(run.model(given)), saved, atol=1e-4)
    assert not any("Random" in type(layer).__name__ for layer in run.network.layers)


def test_one_sigmoid_serves_two_classes(train, mnist):
    model = Sequential([Input(PICTURE), *body(), layers.Dense(1, "sigmoid")])
    model.compile("adam", "binary_crossentropy")
    labels = np.where(mnist["y_train"][:600] == 0, "zero", "other")
    run = train(model, data=(mnist["x_train"][:600], labels), validation=0.3, epochs=15)
    assert run.scores["validation"]["accuracy"] > 0.96


class AlwaysNoisy(layers.Layer):
    def call(self, inputs):
        return inputs + keras.random.normal(keras.ops.shape(inputs))


class Forgetful(Scale):
    def __init__(self, factor=1, **kwargs):
        super().__init__(factor)

    def get_config(self):
        return {}


@pytest.mark.parametrize(
    ("arch", "message"),
    [
        (lambda: Sequential([*body(), layers.Dense(7)]), "the data has 10 classes"),
        (stack(shape=(32, 32, 3)), "resize or pad them inside it"),
        (lambda classes: None, "but gave NoneType"),
        (lambda width, classes: None, "give the model as arch"),
        (stack(AlwaysNoisy()), "random even outside training"),
        (stack(Forgetful(5)), "its copy gives other answers.*get_config"),
        (Sequential([Input(PICTURE), *body(), layers.Dense(10)], trainable=False), "no weights"),
    ],
)
def test_what_cannot_train_is_refused_before_a_folder_is_made(train, tmp_path, arch, message):
    if isinstance(arch, keras.Model) and not arch.trainable:
        arch.trainable = False
    with pytest.raises(SettingError, match=message):
        train(arch)
    assert not list(tmp_path.iterdir())
