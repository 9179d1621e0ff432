import pytest

import digit_keras as dk


@pytest.fixture
def train(small_data, tmp_path, no_reports):
    quick = {"data": small_data, "epochs": 2, "augment": 0, "reports_dir": tmp_path}
    return lambda arch, **settings: dk.train(arch=arch, **quick | settings)


@pytest.fixture(scope="session")
def digits(small_data):
    return dk.load_dataset(small_data)
