"""Noticing pictures that lie on their side, beside the ones that a model was trained on."""

import numpy as np

from digit_keras.data.identity import sketches
from digit_keras.data.pictures import Pictures
from digit_keras.errors import DataError

_FEWEST, _MOST = 8, 300


def orientation_sample(pixels: np.ndarray) -> np.ndarray:
    return sketches(_some(pixels))


def refuse_transposed(pictures: Pictures, known: np.ndarray, advice: str) -> None:
    """Column-major pictures get confident, wrong answers, so they are refused if many show it.

    `known` is the `orientation_sample` of the training pictures.
    """
    given = _some(pictures.pixels)
    as_given, turned = (
        (_directions(sketches(each)) @ _directions(known).T).max(axis=1)
        for each in (given, given.transpose(0, 2, 1))
    )
    gains = (turned - as_given)[np.unique(as_given, return_index=True)[1]]
    if len(gains) >= _FEWEST and gains.mean() > 0.05 + 2.5 * gains.std() / np.sqrt(len(gains)):
        raise DataError(
            f"The pictures in {pictures.source} look transposed beside the training pictures, as "
            f"when MATLAB or R writes them column by column. {advice}"
        )


def _some(pixels: np.ndarray) -> np.ndarray:
    return pixels[:: 1 + len(pixels) // _MOST]


def _directions(coarse: np.ndarray) -> np.ndarray:
    coarse = coarse.astype(np.float32)
    return coarse / (np.linalg.norm(coarse, axis=1, keepdims=True) + 1e-6)
