"""Five ways in which Digit Recognizer notebooks commonly write a model, at a small width."""

import keras
import numpy as np
import pytest
from keras import callbacks, layers

tf = pytest.importorskip("tensorflow")

pytestmark = pytest.mark.filterwarnings("ignore:Do not pass an `input_shape`")


def added_layer_by_layer():
    model = keras.Sequential()
    model.add(layers.Conv2D(8, (5, 5), padding="Same", activation="relu", input_shape=(28, 28, 1)))
    model.add(layers.MaxPool2D(pool_size=(3, 3)))
    model.add(layers.Dropout(0.25))
    model.add(layers.Flatten())
    model.add(layers.Dense(64, activation="relu"))
    model.add(layers.Dense(10, activation="softmax"))
    optimizer = keras.optimizers.RMSprop(learning_rate=0.001, rho=0.9, epsilon=1e-08)
    model.compile(optimizer=optimizer, loss="categorical_crossentropy", metrics=["accuracy"])
    return model, [callbacks.ReduceLROnPlateau("val_acc", patience=3, factor=0.5, min_lr=1e-5)]


def strided_with_batch_normalisation():
    model = keras.Sequential()
    for filters in (12, 24):
        model.add(layers.Conv2D(filters, kernel_size=5, strides=2, activation="relu"))
        model.add(layers.BatchNormalization())
    for layer in (layers.Flatten(), layers.Dropout(0.4), layers.Dense(10, activation="softmax")):
        model.add(layer)
    model.compile(optimizer="adam", loss="categorical_crossentropy", metrics=["accuracy"])
    return model, [callbacks.LearningRateScheduler(lambda epoch: 2e-3 * 0.95**epoch)]


MEAN, SPREAD = np.float32(33.4), np.float32(78.7)


def standardize(x):
    return (x - MEAN) / SPREAD


def standardised_by_a_lambda():
    first = layers.Lambda(standardize, input_shape=(28, 28, 1))
    hidden = [layers.Flatten(), layers.Dense(256, activation="relu")]
    model = keras.Sequential([first, *hidden, layers.Dense(10, activation="softmax")])
    model.compile(keras.optimizers.Adam(), keras.losses.categorical_crossentropy, metrics=["acc"])
    return model, [callbacks.EarlyStopping("val_acc", patience=2, restore_best_weights=True)]


def as_in_the_tensorflow_tutorial():
    model = tf.keras.models.Sequential(
        [
            tf.keras.layers.Flatten(input_shape=(28, 28)),
            tf.keras.layers.Dense(256, activation=tf.nn.relu),
            tf.keras.layers.Dense(10, activation=tf.nn.softmax),
        ]
    )
    model.compile(optimizer="adam", loss="sparse_categorical_crossentropy", metrics=["accuracy"])
    return model, []


def residual_with_augmentation_inside():
    inputs = keras.Input(shape=(784,))
    x = layers.Reshape((28, 28, 1))(inputs)
    x = keras.Sequential([layers.RandomRotation(0.02), layers.RandomZoom(0.05)])(x)
    x = layers.Conv2D(16, 5, strides=3, activation="gelu")(layers.Rescaling(1.0 / 255)(x))
    x = layers.add([x, layers.SeparableConv2D(16, 3, padding="same", activation="swish")(x)])
    model = keras.Model(inputs, layers.Dense(10)(layers.Flatten()(x)))
    rate = keras.optimizers.schedules.CosineDecay(0.01, 200)
    loss = keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=0.1)
    model.compile(keras.optimizers.AdamW(rate), loss, metrics=[keras.metrics.CategoricalAccuracy()])
    return model, []


@pytest.mark.parametrize(
    ("style", "own_code"),
    [
        (added_layer_by_layer, []),
        (strided_with_batch_normalisation, []),
        (standardised_by_a_lambda, ["standardize"]),
        (as_in_the_tensorflow_tutorial, []),
        (residual_with_augmentation_inside, []),
    ],
)
def test_it_trains_without_an_edit(train, small_data, style, own_code):
    keras.utils.set_random_seed(0)
    model, its_callbacks = style()
    run = train(model, callbacks=its_callbacks, epochs=3, augment=None)
    assert run.evaluate(small_data).accuracy == run.scores["test"]["accuracy"] > 0.83
    assert (list(run.record["own_code"]), run.record["notes"]) == (own_code, [])
