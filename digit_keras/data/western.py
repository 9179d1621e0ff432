"""Recognising Western digits by their average shapes."""

import numpy as np

# In blocks of 4 × 4 pixels, how much more ink each has than MNIST's average digit.
# fmt: off
_MNIST_SHAPES = {
    1: [[-1, -3, -3, -1, -1], [-2, -8, 2, -3, -4], [-2, -9, 6, -8, -3], [-3, -4, 5, -9, -3],
        [-2, -2, -1, -5, -1]],
    7: [[0, -1, -5, -5, -2], [4, 5, 4, 6, 1], [0, -6, -7, 4, -1], [-2, -6, 0, -1, -3],
        [-2, -4, 0, -3, -1]],
    9: [[0, -2, -2, -3, -2], [0, 3, 0, 3, -1], [1, 4, 0, 5, -2], [-2, -2, 0, 0, -3],
        [-2, -6, -2, -1, -1]],
}
# fmt: on
_ALIKE = 0.7  # a cosine


def are_western_digits(pixels: np.ndarray, labels: np.ndarray, classes: list[str]) -> bool:
    """Whether the 1s, 7s and 9s look like MNIST's. Other data sets use those names too."""
    if classes != list("0123456789") or len(np.unique(labels)) < len(classes):
        return False
    samples = [pixels[np.flatnonzero(labels == digit)[:300]] for digit in range(10)]
    means = np.array([each.reshape(-1, 7, 4, 7, 4).mean(axis=(0, 2, 4)) for each in samples])
    shapes = (means - means.mean(axis=0))[:, 1:-1, 1:-1].reshape(10, -1)
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-9
    return all(
        shapes[digit] @ np.ravel(usual) > _ALIKE * np.linalg.norm(usual)
        for digit, usual in _MNIST_SHAPES.items()
    )
