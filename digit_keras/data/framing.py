"""Bringing a picture to MNIST's form: light ink on black, in 20×20, centred by mass in 28×28."""

import numpy as np
from PIL import Image

from digit_keras.data.pictures import SIDE

BOX = 20


def frame(photo: Image.Image) -> np.ndarray:
    """`photo` as the model takes it: uint8, 28×28, and all zeros if the page is blank."""
    grey = np.asarray(photo.convert("L"))
    if grey.shape == (SIDE, SIDE) and is_framed(grey[None])[0]:
        return grey
    ink = grey - np.median(grey).astype(np.float32)
    ink = np.maximum(0, ink if ink.mean() > 0 else -ink)
    if ink.max() < 20:
        return np.zeros((SIDE, SIDE), np.uint8)
    rows, columns = np.nonzero(ink > ink.max() / 2)
    digit = Image.fromarray(ink[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1])
    size = [max(1, round(side * BOX / max(digit.size))) for side in digit.size]
    page = Image.new("F", (SIDE, SIDE))
    page.paste(digit.resize((size[0], size[1])), ((SIDE - size[0]) // 2, (SIDE - size[1]) // 2))
    pixels = np.maximum(0, np.asarray(page))
    return (pixels * (255 / pixels.max())).astype(np.uint8)


def is_framed(pixels: np.ndarray) -> np.ndarray:
    """Which of these 28×28 pictures are in the model's form already."""
    border = np.concatenate([pixels[:, 0], pixels[:, -1], pixels[:, :, 0], pixels[:, :, -1]], 1)
    return np.median(border, axis=1) < 20
