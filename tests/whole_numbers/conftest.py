import pytest
from sheets import Pen

import digit_keras as dk


@pytest.fixture(scope="session")
def reader(small_data, tmp_path_factory):
    """A reader of numbers, trained for just long enough to read neat writing."""
    reports = tmp_path_factory.mktemp("reports")
    settings = {"epochs": 1.6, "batch_size": 24, "run_name": "reader", "reports_dir": reports}
    return dk.train(arch="numbers", data=small_data, **settings)


@pytest.fixture(scope="session")
def pen(mnist):
    return Pen(mnist["x_test"][5000:], mnist["y_test"][5000:])
