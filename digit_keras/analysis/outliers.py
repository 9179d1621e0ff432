"""How unlike the rest of its class each picture is."""

import numpy as np
import pandas as pd

from digit_keras.data.pictures import SIDE

_MOST_FITTED, _AT_ONCE = 2000, 8192
_MOST_DIRECTIONS = 16
# These two keep an outlier from getting a direction of its own, which would explain it.
_SHARE_FITTED, _PICTURES_PER_DIRECTION = 0.97, 50
_DEVIATIONS_PER_MEDIAN = 1.4826
# Among near copies, the least change would otherwise be many deviations.
_LEAST_DEVIATION = 0.1


def oddness(pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """By how many robust standard deviations each picture's misfit exceeds its class's median.

    The misfit is what the class's mean and principal components leave unexplained. Distance from
    the mean alone would flag ordinary variety, such as every leaning 1.
    """
    excess = np.zeros(len(pixels))
    for rows in pd.Series(labels).groupby(labels).indices.values():
        misfits = _misfits(pixels, rows)
        excess[rows] = misfits - np.median(misfits)
    return excess / max(_DEVIATIONS_PER_MEDIAN * np.median(np.abs(excess)), _LEAST_DEVIATION)


def _misfits(pixels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    sample = _coarse(pixels[np.random.default_rng(0).permutation(rows)[:_MOST_FITTED]])
    distances = np.linalg.norm(sample - sample.mean(axis=0), axis=1)
    sample = sample[distances <= np.quantile(distances, _SHARE_FITTED)]
    mean = sample.mean(axis=0)
    directions = np.zeros((len(mean), 0), np.float32)
    if count := min(_MOST_DIRECTIONS, len(sample) // _PICTURES_PER_DIRECTION):
        directions = np.linalg.eigh((sample - mean).T @ (sample - mean))[1][:, -count:].copy()
    misfits = []
    for start in range(0, len(rows), _AT_ONCE):
        centred = _coarse(pixels[rows[start : start + _AT_ONCE]]) - mean
        misfits.append(np.linalg.norm(centred - centred @ directions @ directions.T, axis=1))
    return np.concatenate(misfits)


def _coarse(pixels: np.ndarray) -> np.ndarray:
    """Each picture at half size, as a vector of values from 0 to 1."""
    rows = np.add(pixels[:, ::2], pixels[:, 1::2], dtype=np.float32)
    return (rows[..., ::2] + rows[..., 1::2]).reshape(-1, (SIDE // 2) ** 2) / (4 * 255)
