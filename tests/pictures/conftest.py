from importlib.resources import files

import numpy as np
import pytest


@pytest.fixture(scope="session")
def mnist():
    """MNIST's test pictures and their digits."""
    with np.load(files("digit_keras.data") / "mnist.npz") as arrays:
        return arrays["x_test"], arrays["y_test"]
