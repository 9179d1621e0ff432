"""Run folders for the reports' tests: a real network and real probes, without the wait to train."""

from importlib.resources import files

import keras
import numpy as np
import pandas as pd

from digit_keras.analysis import metrics
from digit_keras.data.pictures import Pictures
from digit_keras.engine import probes
from digit_keras.network.assembly import Member
from digit_keras.network.interface import Interface
from digit_keras.records.run_folder import RunFolder

DIGITS = list("0123456789")
with np.load(files("digit_keras.data") / "mnist.npz") as _mnist:
    PIXELS, LABELS = _mnist["x_test"], _mnist["y_test"]


def fitted_network(pixels, labels, classes):
    """Random convolutions under a head that is fitted by least squares."""
    keras.utils.set_random_seed(0)
    body = keras.Sequential(
        [
            keras.Input((28, 28, 1)),
            keras.layers.Conv2D(6, 5, 2, activation="relu"),
            keras.layers.Conv2D(8, 3, 2, activation="relu"),
            keras.layers.Flatten(),
        ]
    )
    features = keras.ops.convert_to_numpy(body(pixels[..., None] / 255))
    ridge = features.T @ features + 0.1 * np.eye(features.shape[1])
    weights = np.linalg.solve(ridge, features.T @ np.eye(classes)[labels])
    network = keras.Sequential([body, keras.layers.Dense(classes, use_bias=False)])
    network.layers[-1].set_weights([10 * weights])
    return network


def predictor(network):
    def predict(pixels):
        logits = network(np.asarray(pixels, "float32")[..., None] / 255)
        return keras.ops.convert_to_numpy(keras.ops.softmax(logits))

    return predict


def history(members=1, validation=True):
    epoch = np.arange(1, 9) / 4
    loss = 0.5 + 0.5 * np.exp(-4 * epoch)
    one = pd.DataFrame({"step": 40 * epoch, "epoch": epoch, "seconds": epoch, "loss": loss})
    one = one.assign(accuracy=1.3 - loss, val_loss=loss, val_accuracy=1.3 - loss)
    if not validation:
        one[["val_loss", "val_accuracy"]] = np.nan
    return pd.concat([one.assign(member=m, loss=loss + m / 50) for m in range(members)])


def make_run(
    path,
    *,
    classes=DIGITS,
    labels=LABELS,
    validation=200,
    test=300,
    test_labelled=True,
    name_picture=str,
    members=1,
    config=(),
    **record,
):
    """A run on MNIST's test pictures: first `test` of them, then `validation`, then 1,000."""
    names, stop = np.array(classes), test + validation
    ids = np.array([name_picture(row + 1) for row in range(len(PIXELS))])
    everything = Pictures(PIXELS, names[labels], ids, "MNIST")
    rows = {"validation": np.arange(test, stop), "test": np.arange(test)}
    train, scored_rows = np.arange(stop, stop + 1000), np.concatenate([*rows.values()])
    network = fitted_network(PIXELS[train], labels[train], len(classes))
    predict = predictor(network)
    probabilities = predict(PIXELS[: stop + 1])
    splits = np.repeat([*rows], [validation, test])
    predictions = pd.DataFrame(
        {
            "id": ids[scored_rows],
            "split": splits,
            "label": np.where((splits != "test") | test_labelled, names[labels[scored_rows]], ""),
            "guess": names[probabilities[scored_rows].argmax(axis=1)],
            **{f"p_{name}": probabilities[scored_rows, at] for at, name in enumerate(classes)},
        }
    )
    labelled = {k: v for k, v in rows.items() if len(v) and (k != "test" or test_labelled)}
    settings = {
        **{"arch": "tiny", "recipe": "tuned", "data": None, "test_data": None, "epochs": 2.0},
        **{"batch_size": 50, "augment": 0.5, "balance": False, "members": members, "folds": 0},
        **{"tta": False, "start_from": None, "learning_rate": None},
        **{"run_name": path.name, **dict(config)},
    }
    shown = PIXELS[train[: 4 if settings["augment"] else 0]]
    path.mkdir()
    folder = RunFolder(path)
    folder.write_table("predictions", predictions)
    folder.write_table("history", history(members, validation > 0))
    evidence = probes.gather(
        member=Member(network, Interface(outputs="logits")),
        predict=predict,
        train=everything.take(train),
        warped=np.stack([shown, np.roll(shown, 2, axis=2)]),
        scored=everything.take(scored_rows),
        predictions=predictions,
        classes=classes,
    )
    folder.write_arrays("evidence", evidence)
    counts = {"train": len(train), "validation": validation, "test": test}
    worker = {"host": "here", "process": 1}
    folder.write_record(
        {
            "format": 1,
            "parent_fingerprint": None,
            "status": "done",
            "started": "2027-01-02T09:30:00+00:00",
            "config": settings,
            "arch_fingerprint": None,
            "data": {
                "source": name_picture("source"),
                "test_source": name_picture("test source") if test else None,
                "bundled": labels is LABELS and test > 0,
                "classes": classes,
                "counts": {**counts, "test_copies": 0, "seen_before": 0},
                "label_counts": {
                    split: pd.Series(names[labels[part]]).value_counts().to_dict()
                    for split, part in {"train": train, **labelled}.items()
                },
                "fingerprints": {"train": "0123abcd", "validation": None, "test": None},
            },
            "environment": {"versions": {"keras": keras.__version__}, "device": "cpu"},
            "parameters": network.count_params(),
            "layers": [{"name": "head", "kind": "Dense", "shape": [10], "parameters": 2000}],
            "members": [
                {"seed": seed, "fold": None, "seconds": 2, "kept_epoch": 2.0, "worker": worker}
                for seed in range(members)
            ],
            "images_per_second": 1000.0,
            "resumed_from_step": 0,
            "calibration": {"temperature": 0.5, "fitted": validation > 0},
            "seconds": {"load": 0.1, "train": 2.0, "evaluate": 0.3},
            "scores": dict.fromkeys(rows)
            | {k: metrics.score(labels[v], probabilities[v]) for k, v in labelled.items()},
            "scores_before": None,
            "wrong_labels": None,
            **record,
        }
    )
    return folder
