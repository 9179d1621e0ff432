"""How unlike the rest of its class each picture is."""

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from digit_keras.data.pictures import SIDE

_MAX_FITTED, _BATCH_SIZE = 2000, 8192
_MAX_COMPONENTS = 16
# These two keep an outlier from getting a component of its own, which would explain it.
_SHARE_FITTED, _PICTURES_PER_COMPONENT = 0.97, 50
_MAD_TO_STD = 1.4826
# Among near copies, the least change would otherwise be many deviations.
_MIN_DEVIATION = 0.1


def outlier_scores(pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """By how many robust standard deviations each picture's error exceeds its class's median.

    The error is that of reconstruction from the class's mean and principal components. Distance
    from the mean alone would flag ordinary variety, such as every leaning 1.
    """
    excess = np.zeros(len(pixels))
    for rows in pd.Series(labels).groupby(labels).indices.values():
        errors = _reconstruction_errors(pixels, rows)
        excess[rows] = errors - np.median(errors)
    return excess / max(_MAD_TO_STD * np.median(np.abs(excess)), _MIN_DEVIATION)


def _reconstruction_errors(pixels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    sample = _downsample(pixels[np.random.default_rng(0).permutation(rows)[:_MAX_FITTED]])
    distances = np.linalg.norm(sample - sample.mean(axis=0), axis=1)
    sample = sample[distances <= np.quantile(distances, _SHARE_FITTED)]
    mean = sample.mean(axis=0)
    components = np.zeros((0, len(mean)), np.float32)
    if count := min(_MAX_COMPONENTS, len(sample) // _PICTURES_PER_COMPONENT):
        with np.errstate(invalid="ignore"):  # A class of copies has no variance.
            components = PCA(count, svd_solver="covariance_eigh").fit(sample).components_
    errors = []
    for start in range(0, len(rows), _BATCH_SIZE):
        centred = _downsample(pixels[rows[start : start + _BATCH_SIZE]]) - mean
        errors.append(np.linalg.norm(centred - centred @ components.T @ components, axis=1))
    return np.concatenate(errors)


def _downsample(pixels: np.ndarray) -> np.ndarray:
    """Each picture at half size, as a vector of values from 0 to 1."""
    rows = np.add(pixels[:, ::2], pixels[:, 1::2], dtype=np.float32)
    return (rows[..., ::2] + rows[..., 1::2]).reshape(-1, (SIDE // 2) ** 2) / (4 * 255)
