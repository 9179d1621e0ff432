"""A quick ensemble with dropout, and what it predicts when nothing goes wrong."""

import keras
import pytest

import digit_keras as dk


@pytest.fixture(scope="package")
def settings(small_data):
    def with_dropout(classes):
        hidden = [keras.layers.Dense(24, "relu"), keras.layers.Dropout(0.2)]
        first = [keras.Input((28, 28, 1)), keras.layers.Flatten()]
        return keras.Sequential([*first, *hidden, keras.layers.Dense(classes)])

    # Enough steps for mining, and for several to go to each call.
    return {
        "arch": with_dropout,
        "data": small_data,
        "epochs": 3,
        "batch_size": 18,
        "augment": 0.5,
        "folds": 2,
    }


@pytest.fixture(scope="package")
def unbroken(settings, tmp_path_factory):
    return dk.train(**settings, reports_dir=tmp_path_factory.mktemp("unbroken"))
