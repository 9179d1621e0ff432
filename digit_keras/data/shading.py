"""How far pictures are shaded shapes, as photos of things are, and not strokes on paper."""

import numpy as np
from scipy import ndimage

from digit_keras.data.photos.masks import border

_NEIGHBOURS = (1, 3, 3)


def shaded_share(pixels: np.ndarray) -> float:
    """The share of pixels that lie in even areas of a tone between a picture's paper and its ink.

    Writing has such tones only along its edges, however thick, faint or grey it is.
    """
    # Paper is what a picture's border shows, or what nearly all the pictures have at one place.
    own = np.quantile(border(pixels), 0.6, axis=1)[:, None, None]
    paper = np.maximum(own, np.quantile(pixels, 0.02, axis=0))
    ink = pixels.max(axis=(1, 2), keepdims=True)
    tones = (pixels - paper) / np.maximum(ink - paper, 1)
    low, high = (
        extreme(tones, _NEIGHBOURS) for extreme in (ndimage.minimum_filter, ndimage.maximum_filter)
    )
    return float(np.mean((low > 0.2) & (high < 0.85) & (high - low < 0.2)))
