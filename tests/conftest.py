"""Small real data, and one real run, that many tests share."""

import numpy as np
import pandas as pd
import pytest

import digit_keras as dk
from digit_keras.data.sources import BUNDLED_MNIST
from digit_keras.environment import load_keras
from digit_keras.records import outputs

load_keras()


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """The checksums of the tests' outputs stay out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        cache = tmp_path_factory.mktemp("cache")
        patch.setattr(outputs, "user_cache_path", lambda name: cache)
        yield


@pytest.fixture(scope="session")
def mnist():
    with np.load(BUNDLED_MNIST) as arrays:
        return dict(arrays)


@pytest.fixture(scope="session")
def small_data(mnist, tmp_path_factory):
    """An .npz with 2,000 training pictures and 500 labelled test pictures."""
    path = tmp_path_factory.mktemp("data") / "digits.npz"
    np.savez(path, **{name: a[: 2000 if "train" in name else 500] for name, a in mnist.items()})
    return path


@pytest.fixture(scope="session")
def kaggle_folder(mnist, tmp_path_factory):
    """train.csv with MNIST's first 1,000 pictures, and test.csv with its first 300 for testing."""
    folder = tmp_path_factory.mktemp("digit-recognizer")
    columns = [f"pixel{index}" for index in range(784)]
    train = pd.DataFrame(mnist["x_train"][:1000].reshape(-1, 784), columns=columns)
    train.insert(0, "label", mnist["y_train"][:1000])
    train.to_csv(folder / "train.csv", index=False)
    test = pd.DataFrame(mnist["x_test"][:300].reshape(-1, 784), columns=columns)
    test.to_csv(folder / "test.csv", index=False)
    return folder


@pytest.fixture
def no_reports(monkeypatch):
    """Drawing a report takes longer than most tests' runs do."""
    monkeypatch.setattr(dk.Run, "write_report", lambda run: None)


@pytest.fixture(scope="session")
def shared_run(small_data, tmp_path_factory):
    """`tiny` on `small_data`. Copy its folder before changing anything in it."""
    reports = tmp_path_factory.mktemp("reports")
    return dk.train(
        arch="tiny", data=small_data, epochs=4, augment=0.5, run_name="shared", reports_dir=reports
    )
