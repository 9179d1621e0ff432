"""A copy is trained, from the model's own weights, by what the model carries."""

import subprocess
import sys

import keras
import numpy as np
import pytest
from keras import Input, Sequential, layers

from digit_keras.errors import RunError, SettingError


def perceptron(**head):
    hidden = [layers.Flatten(), layers.Dense(64, "relu")]
    return Sequential([Input((28, 28, 1)), *hidden, layers.Dense(10, "softmax", **head)])


def same_weights(first, second):
    return all(map(np.array_equal, first.get_weights(), second.get_weights()))


def test_folds_of_one_model_object_cannot_predict_random_labels(train, mnist):
    model, labels = perceptron(), np.random.default_rng(0).integers(0, 10, 300)
    before = keras.models.clone_model(model)
    before.set_weights(model.get_weights())
    run = train(lambda classes: model, data=(mnist["x_train"][:300], labels), folds=3, epochs=25)
    assert run.history.groupby("member")["accuracy"].last().min() > 0.9
    assert run.scores["validation"]["accuracy"] < 0.18
    assert same_weights(model, before) and not model.compiled


@pytest.mark.parametrize("scale", [1, 255])
def test_a_trained_model_keeps_what_it_has_learnt(train, digits, scale, capsys):
    keras.utils.set_random_seed(0)
    (pixels, labels), (test_pixels, test_labels) = digits.arrays(), digits.arrays("test")
    trained = Sequential([Input((28, 28, 1)), layers.Flatten(), layers.Dense(10, "softmax")])
    trained.layers[-1].kernel.assign(np.zeros((784, 10)))
    trained.compile(keras.optimizers.Adam(0.02 / scale), "sparse_categorical_crossentropy")
    trained.fit(pixels * scale, labels, 128, epochs=3, verbose=0)
    accuracy = np.mean(trained.predict(test_pixels * scale, verbose=0).argmax(1) == test_labels)

    run = train(Sequential([Input((28, 28, 1)), trained]), epochs=0.01, learning_rate=1e-5)
    assert run.scores["test"]["accuracy"] == pytest.approx(accuracy, abs=0.01) and accuracy > 0.8
    assert run.record["members"][0]["interface"]["input_scale"] == scale
    assert "already trained" in capsys.readouterr().err


def test_a_frozen_base_in_an_unbuilt_model_stays_as_it_is(train, shared_run):
    base = Sequential([Input((28, 28, 1)), *shared_run.network.layers[:-1]])
    base = keras.models.clone_model(base)
    base.set_weights(shared_run.network.get_weights()[:-2])
    base.trainable = False
    run = train(Sequential([base, layers.Dense(10)]))
    assert same_weights(run.network.layers[0], base)
    assert run.scores["test"]["accuracy"] > 0.9


class Block(keras.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.second = layers.Dense(16), layers.Dense(16)

    def call(self, inputs):
        return self.second(self.first(inputs))


def test_what_is_frozen_inside_a_layer_stays_frozen(train):
    model = Sequential([Input((28, 28)), block := Block(), layers.Flatten(), layers.Dense(10)])
    block.first.trainable = False
    trained = train(model, epochs=0.5).network.layers[0]
    assert same_weights(trained.first, block.first) and not same_weights(
        trained.second, block.second
    )


def test_a_base_that_was_normalised_on_raw_pixels_gets_them(train, digits):
    base = Sequential([Input((784,)), layers.Dense(64), layers.BatchNormalization(momentum=0.1)])
    base(255 * digits.arrays()[0].reshape(-1, 784), training=True)
    base.trainable = False
    run = train(Sequential([base, layers.Dense(10)]), epochs=0.5)
    assert run.record["members"][0]["interface"]["input_scale"] == 255


def test_a_tie_between_nested_models_is_not_undone_quietly(train):
    shared = layers.Dense(784)
    halves = [Sequential([Input((784,)), shared]) for _ in range(2)]
    with pytest.raises(SettingError, match="would untie it"):
        train(Sequential([Input((784,)), *halves, layers.Dense(10)]))


def test_logits_under_a_loss_for_probabilities_are_named(train):
    model = Sequential([Input((784,)), layers.Dense(10)])
    model.compile("adam", ["sparse_categorical_crossentropy"])
    assert "from_logits=True" in train(model, epochs=0.1).record["notes"][0]


class AtMost(keras.constraints.Constraint):
    def __init__(self, limit=100):
        self.limit = limit

    def __call__(self, weights):
        return keras.ops.minimum(weights, self.limit)


def test_constraints_hold_even_without_a_config(train):
    run = train(perceptron(kernel_constraint="non_neg", bias_constraint=AtMost(-1)))
    kernel, bias = run.network.layers[-1].get_weights()
    assert kernel.min() == 0 and bias.max() <= -1


class Weighted(keras.losses.Loss):
    def __init__(self, weight=1):
        super().__init__()
        self.weight = weight

    def call(self, y_true, y_pred):
        return self.weight * keras.losses.sparse_categorical_crossentropy(y_true, y_pred)


def test_one_step_is_the_step_that_plain_keras_takes(train, mnist):
    pixels, labels = mnist["x_train"][:100], mnist["y_train"][:100]
    model = perceptron(kernel_regularizer="l2")
    model.compile(keras.optimizers.SGD(0.2, clipnorm=1), Weighted(3), metrics=["acc"])
    exact = {"batch_size": 100, "epochs": 1, "validation": 0, "precision": "float32"}
    run = train(model, data=(pixels, labels), **exact)

    plain = model.fit(pixels[..., None] / 255, labels, batch_size=100, verbose=0).history
    for ours, theirs in zip(run.network.get_weights(), model.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)
    np.testing.assert_allclose(run.history[["loss", "acc"]], [plain["loss"] + plain["acc"]], 1e-5)
    assert (
        run.record["keras_objects"]["compile options"]["config"]["optimizer"]["class_name"] == "SGD"
    )


def test_settings_come_before_what_the_model_was_compiled_with(train):
    model = perceptron()
    model.compile(keras.optimizers.SGD(0.0), "sparse_categorical_crossentropy")
    assert same_weights(train(model, epochs=0.1).network, model)
    assert train(model, optimizer="adam", loss="kl_divergence").scores["test"]["accuracy"] > 0.75
    assert train(model, learning_rate=0.1).scores["test"]["accuracy"] > 0.75


def test_the_same_run_name_tells_other_wiring_from_other_layer_names(train):
    def residual(skip):
        pixels = Input((784,))
        first = layers.Dense(16)(pixels)
        second = layers.Dense(16)(first)
        third = layers.Dense(16)(second)
        joined = layers.Add()([[first, second][skip], third])
        return keras.Model(pixels, layers.Dense(10)(joined))

    run = train(residual(0), run_name="same", epochs=0.1)
    assert train(residual(0), run_name="same", epochs=0.1).record == run.record
    with pytest.raises(RunError, match="the layers or weights of arch"):
        train(residual(1), run_name="same", epochs=0.1)
    with pytest.raises(RunError, match="optimizer \\(muon there, <Adam> now"):
        train(residual(0), run_name="same", epochs=0.1, optimizer=keras.optimizers.Adam())


def test_the_same_run_name_tells_other_constants_and_other_pretrained_parts(train):
    def model(factors=(1,), bias=0):
        body = layers.Dense(8, bias_initializer=lambda shape, dtype: bias * np.arange(8.0))
        body.build((None, 784))
        body.bias_initializer = keras.initializers.Zeros()
        factors = list(factors)
        return Sequential([body, layers.Lambda(lambda x: x * factors[0]), layers.Dense(10)])

    run = train(model(bias=1), run_name="same", epochs=0.1)
    assert "already trained, in whole or in part" in run.record["notes"][0]
    assert train(model(bias=1), run_name="same", epochs=0.1).record == run.record
    for other in (model(bias=2), model([2], bias=1)):
        with pytest.raises(RunError, match="the layers or weights of arch"):
            train(other, run_name="same", epochs=0.1)


@keras.saving.register_keras_serializable("tests")
class Registered(keras.Model):
    def __init__(self, classes):
        super().__init__()
        self.flatten, self.head = layers.Flatten(), layers.Dense(classes)

    def call(self, pixels):
        return self.head(self.flatten(pixels))


class Nameless(Registered):
    def get_config(self):
        return {"classes": self.head.units}


@pytest.mark.parametrize("arch", [Registered, Nameless])
def test_a_subclass_comes_back_as_itself(train, arch):
    run = train(arch, members=2, epochs=0.5)
    assert type(run.network) is arch
    assert len(train(None, start_from=run, epochs=0.1).record["members"]) == 2


ELSEWHERE = """
import sys, numpy as np, pytest, digit_keras as dk, keras
with pytest.raises(dk.DigitKerasError, match=r"own \\(Tripled\\).*registered"):
    dk.open_run(sys.argv[1]).model

class Tripled(keras.Layer):
    def call(self, inputs):
        return 3 * inputs

keras.saving.get_custom_objects()["Tripled"] = Tripled
print(dk.open_run(sys.argv[1]).evaluate(sys.argv[2]).accuracy)
"""


def test_own_code_opens_only_where_it_is_registered_and_is_never_mixed_up(train, small_data):
    def with_factor(factor):
        class Tripled(keras.Layer):
            def call(self, inputs):
                return factor * inputs

        return Sequential([Input((784,)), layers.Dense(10), Tripled()])

    run, _ = train(with_factor(3)), train(with_factor(-3), epochs=0.1)
    assert run.evaluate(small_data).accuracy == run.scores["test"]["accuracy"] > 0.7
    command = [sys.executable, "-c", ELSEWHERE, run.path, small_data]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.split() == [str(run.scores["test"]["accuracy"])], done.stderr
    assert "Tripled differs from the code that the run was made with" in done.stderr


def test_a_keras_habit_for_the_rate_is_named_at_once(train, capsys):
    run = train("tiny", learning_rate=0.001, epochs=0.1)
    assert capsys.readouterr().err.startswith("Note: learning_rate is 0.001, but this is Muon's")
    assert "optimizer=adam" in run.sections["summary"].html
    assert not train("tiny", learning_rate=0.001, optimizer="adam", epochs=0.1).record["notes"]


def test_a_rate_cannot_go_with_a_schedule(train):
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.01, 100))
    with pytest.raises(SettingError, match="learning_rate would go unused"):
        train("tiny", optimizer=optimizer, learning_rate=0.1)
