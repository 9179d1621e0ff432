"""What a model's answers rest on, found from its inputs and outputs alone."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.decomposition import PCA

from digit_keras.analysis.robustness import Predict

_PATCH, _STRIDE = 4, 2
_MAX_COMPONENTS = 64


def occlusion(predict: Predict, pixels: ArrayLike) -> np.ndarray:
    """For each pixel of each picture, how far the log-odds of the guess fall when it is blanked.

    Ink above zero speaks for the guess, and ink below zero against it.
    """
    pixels = np.asarray(pixels, np.float32)
    pixels = pixels.reshape(pixels.shape[:3])
    side = np.size(pixels, axis=1)
    offsets = np.arange(side) - np.arange(0, side - _PATCH + 1, _STRIDE)[:, None]
    bands = (offsets >= 0) & (offsets < _PATCH)
    patches = (bands[:, None, :, None] & bands[None, :, None, :]).reshape(-1, side, side)
    maps = np.zeros_like(pixels)
    for picture, evidence in zip(pixels, maps, strict=True):
        inked = patches[(patches * picture).any(axis=(1, 2))]
        probabilities = np.asarray(predict(np.stack([picture, *(picture * ~inked)])), float)
        guess = probabilities[0].argmax()
        # The others are summed, not taken from 1, which rounds to 0 for a sure guess.
        others = np.delete(probabilities, guess, axis=1).sum(axis=1)
        log_odds = np.log(probabilities[:, guess] + 1e-30) - np.log(others + 1e-30)
        falls = log_odds[0] - log_odds[1:]
        evidence += (falls[:, None, None] * inked).sum(axis=0) / patches.sum(axis=0).clip(1)
    return maps


def flatten_to_map(features: ArrayLike, labels: ArrayLike) -> np.ndarray:
    """A linear view of `features`, shape (n, anything), as points of shape (n, 2).

    Two principal components can hold three classes apart, but would pile more on one another. With
    more, it is the view of the main components that best brings each class to a place of its own.
    """
    features = np.asarray(features, np.float32)
    features = features.reshape(len(features), -1)
    names, groups = np.unique(labels, return_inverse=True)
    if len(names) <= 3:
        points = _principal_components(features, 2)
        return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))
    # With far fewer components than pictures, the fit cannot invent clusters.
    components = _principal_components(features, min(2 + len(features) // 15, _MAX_COMPONENTS))
    view, *_ = np.linalg.lstsq(components, _class_targets(len(names))[groups], rcond=1e-4)
    return components @ view.astype(np.float32)


def _principal_components(features: np.ndarray, count: int) -> np.ndarray:
    # Randomised, with few iterations: a full decomposition takes seconds on a wide layer.
    pca = PCA(
        min(count, *features.shape), svd_solver="randomized", iterated_power=1, random_state=0
    )
    with np.errstate(divide="ignore", invalid="ignore"):  # A dead layer has no variance.
        return pca.fit_transform(features)


def _class_targets(count: int) -> np.ndarray:
    """Round a circle, or for many classes like the seeds of a sunflower."""
    steps = np.arange(count)
    if count <= 12:
        radius, angle = np.ones(count), 2 * np.pi * steps / count
    else:
        radius, angle = np.sqrt((steps + 0.5) / count), np.pi * (3 - np.sqrt(5)) * steps
    return np.stack([radius * np.sin(angle), radius * np.cos(angle)], axis=1)
