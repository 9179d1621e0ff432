import json
import zipfile

import keras
import numpy as np
import pytest
from keras import layers

from digit_keras.engine.inference import load_model
from digit_keras.errors import RunError


def saved(path, *middle):
    keras.Sequential([keras.Input((4,)), *middle, layers.Dense(2)]).save(path)
    return path


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_a_lambda_is_refused_and_never_called(tmp_path):
    witness = tmp_path / "ran"
    layer = layers.Lambda(lambda x, name=str(witness): (open(name, "w").close(), x)[1])  # noqa: PTH123
    path = saved(tmp_path / "model.keras", layer)
    witness.unlink()
    with pytest.raises(RunError, match=r"Lambda.*could run code"):
        load_model(path)
    assert not witness.exists()


@pytest.mark.parametrize(
    "part",
    [
        {"module": "json", "class_name": "function", "config": "dumps"},
        {"module": "keras.utils", "class_name": "function", "config": "to_categorical"},
        {"module": "keras_hub.layers", "class_name": "Anything", "config": {}},
        {"module": "keras.layers", "class_name": "TFSMLayer", "config": {}},
        {"module": "keras.layers", "class_name": "StringLookup", "config": {}},
        {"class_name": "Lambda", "config": {}},
    ],
    ids=lambda part: f"{part.get('module')}.{part['class_name']}",
)
def test_what_safe_mode_may_let_through_is_refused(tmp_path, part):
    def plant(members):
        config = json.loads(members["config.json"])
        config["config"]["layers"][-1]["config"]["activation"] = part
        members["config.json"] = json.dumps(config)

    rewrite(path := saved(tmp_path / "model.keras"), plant)
    with pytest.raises(RunError, match="could run code"):
        load_model(path)


def test_weights_in_a_form_that_can_hold_pickles_are_refused(tmp_path):
    path = saved(tmp_path / "model.keras")
    rewrite(path, lambda members: members.update({"model.weights.npz": b""}))
    with pytest.raises(RunError, match=r"model\.weights\.npz"):
        load_model(path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes()[:500]),
        lambda path: rewrite(path, lambda members: members.update({"config.json": "{"})),
        lambda path: rewrite(path, lambda members: members.update({"model.weights.h5": "x"})),
    ],
)
def test_a_damaged_model_is_called_so(tmp_path, damage):
    damage(path := saved(tmp_path / "model.keras"))
    with pytest.raises(RunError, match="missing or damaged"):
        load_model(path)


def test_all_that_a_users_own_architecture_may_hold_loads(tmp_path):
    start = keras.Input((4,))
    dense = layers.Dense(4, layers.LeakyReLU(), kernel_regularizer="l2", bias_constraint="non_neg")
    hidden = layers.BatchNormalization()(dense(start))
    member = keras.Model(start, keras.ops.tanh(hidden + start)[:, 1:] * 2)
    member.compile("adam", keras.losses.mean_squared_error, metrics=[keras.metrics.AUC()])
    member.optimizer.build(member.trainable_weights)
    model = keras.Sequential([keras.Input((4,)), member])
    model.save(tmp_path / "model.keras")
    ones = np.ones((1, 4), "float32")
    np.testing.assert_array_equal(load_model(tmp_path / "model.keras")(ones), model(ones))
