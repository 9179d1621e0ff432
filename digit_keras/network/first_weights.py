"""Where training starts from."""

import math

import keras
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_PATCH_PICTURES = 128


def set_first_weights(network: keras.Model, start: str, pixels: np.ndarray, seed: int) -> None:
    """Change the weights of one of our architectures. `pixels` are its training pictures."""
    random, weights = np.random.default_rng(seed), network.trainable_variables
    if start == "uniform":
        for kernel in (weight for weight in weights if len(weight.shape) > 1):
            kernel.assign(random.random(kernel.shape) / math.sqrt(math.prod(kernel.shape[:-1])))
    if start in ("zero head", "whitened"):
        head = network.layers[-1].kernel
        head.assign(np.zeros(head.shape))
    if start == "whitened":
        _whiten(network, pixels[random.integers(len(pixels), size=_PATCH_PICTURES)] / 255)


def _whiten(network: keras.Sequential, pictures: np.ndarray) -> None:
    """Start the first filters as the main ways in which the pictures' patches differ.

    Each comes with its negative, so that ReLU loses nothing, and faint ones are amplified.
    """
    first = network.layers[0]
    if isinstance(first, keras.layers.Rescaling):
        pictures, first = pictures * first.scale, network.layers[1]
    if not isinstance(first, keras.layers.Conv2D):
        return
    windows = sliding_window_view(pictures, first.kernel_size, axis=(1, 2))[:, ::2, ::2]
    patches = windows.reshape(-1, math.prod(first.kernel_size)).astype("float32")
    patches -= patches.mean(axis=0)
    # A matrix product would wake BLAS's threads, which then spin beside the first steps.
    variances, patterns = np.linalg.eigh(np.einsum("np,nq->pq", patches, patches) / len(patches))
    strongest = (patterns / (variances + 0.01) ** 0.25)[:, ::-1][:, : first.filters // 2]
    kernel = first.kernel.numpy().reshape(-1, first.filters).copy()
    kernel[:, : 2 * strongest.shape[1]] = np.hstack([strongest, -strongest])
    first.kernel.assign(kernel.reshape(first.kernel.shape))
