"""Telling ink from paper, whatever their colours and however the page is lit."""

import numpy as np
from PIL import Image
from scipy import ndimage

from digit_keras.data.photos.masks import bounds, centrality, outline, quantiles, solidity

WIDEST_STROKE = 0.4
"""As a share of the picture's longer side."""


def without_table(photo: Image.Image) -> Image.Image:
    """`photo` cropped to the sheet of paper, if that lies on something darker."""
    factor = max(photo.size) // 64
    if factor < 2 or min(photo.size) < 16 * factor:
        return photo
    sheet = _sheet(np.asarray(photo.reduce(factor).convert("L")))
    if sheet is None:
        return photo
    box, inwards = np.array(bounds(sheet)), np.array([1, 1, -1, -1])
    while not (inside := sheet[box[1] : box[3], box[0] : box[2]]).all():
        sides = inside[:, 0], inside[0], inside[:, -1], inside[-1]
        worst = np.argmin([side.mean() for side in sides])
        box[worst] += inwards[worst]
    if min(inside.shape) < 8:
        return photo
    return photo.crop(tuple(factor * (box + inwards)))


def _sheet(grey: np.ndarray) -> np.ndarray | None:
    """The mask of a light, four-cornered patch with a crisp edge and something dark all round."""
    dark, light = quantiles(grey, 0.02, 0.97)
    if light - dark < 40:
        return None
    lit = grey > (dark + light) / 2
    labels, _ = ndimage.label(lit)
    patch = labels == 1 + np.bincount(labels.ravel())[1:].argmax()
    sheet = ndimage.binary_fill_holes(patch)
    surrounded = all(side.mean() < 0.8 for side in (sheet[0], sheet[-1], sheet[:, 0], sheet[:, -1]))
    # The hole of a dark 0 is rounder than a sheet, and a light 0 is hollower.
    if not (surrounded and 0.92 < solidity(sheet) < 0.98 and patch.sum() > 0.85 * sheet.sum()):
        return None
    steps = ndimage.morphological_gradient(grey, 3)[outline(sheet)]
    alone = (lit & ~sheet).sum() < 0.1 * sheet.sum()
    return sheet if alone and np.median(steps) > 0.4 * (light - dark) else None


def dark_on_light(photo: Image.Image) -> np.ndarray:
    """The mix of `photo`'s channels that shows the ink best, with the ink dark: 0 to 255."""
    weights = _ink_colour(photo)
    page = np.atleast_3d(np.asarray(photo, np.float32)) @ weights
    return page if weights.min() >= 0 else page + (255 - page.max())


def darkness(page: np.ndarray, widest: float, *, surround: bool = True) -> np.ndarray:
    """How much darker than the paper around it each pixel is, from 0 to 1.

    Whatever is wider than `widest` of the page counts as paper in shadow. With `surround`, so
    does a dark strip along the edge, such as the table that the page lies on.
    """
    paper = _paper(page, widest, surround)
    return (paper - page) / np.maximum(paper, max(64, 0.5 * paper.max()))


def without_grain(ink: np.ndarray) -> tuple[np.ndarray, float]:
    """`ink` less the paper's own level, and the standard deviation of the paper's noise."""
    lowest, low, middle = quantiles(ink, 0.03, 0.15, 0.45)
    noise = (middle - low) / 0.91  # how far apart a normal distribution has these quantiles
    if middle > 0.08:  # bold ink may cover most of a tight crop
        noise = min(noise, (low - lowest) / 0.84)
    return np.maximum(0, ink - (low + noise)), noise


def _paper(page: np.ndarray, widest: float, surround: bool = True) -> np.ndarray:
    """The page with its dark strokes painted over. A closing keeps a shadow's edge sharp."""
    reach = max(2, round(widest * max(page.shape) / 2))
    margin = reach if surround else 0
    rows, columns = (np.arange(-margin, n + margin).clip(0, n - 1) for n in page.shape)
    closed = ndimage.grey_closing(page[rows][:, columns], size=2 * reach + 1)
    return closed[margin : margin + page.shape[0], margin : margin + page.shape[1]]


def _ink_colour(photo: Image.Image) -> np.ndarray:
    """A weight for each channel: positive where the ink is darker than the paper."""
    small = photo.reduce(1 + max(photo.size) // 200)
    weight = np.sqrt(centrality((small.height, small.width)))
    evidence = []
    for band in small.split():
        page, usual = np.asarray(band, np.float32), _local_median(band)
        # A closing alone takes the hole of a 0 for ink, and a median alone a shadow's edge.
        dark = np.minimum(_paper(page, WIDEST_STROKE), usual) - page
        light = page - np.maximum(-_paper(-page, WIDEST_STROKE), usual).clip(
            *quantiles(page, 0.35), None
        )
        dark, light = (np.sum(weight * np.maximum(0, x) ** 4) ** 0.25 for x in (dark, light))
        evidence.append(dark + 1e-3 if _odds_of_dark_ink(page) * dark >= light else -light)
    return np.array(evidence, np.float32) / np.abs(evidence).sum(dtype=np.float32)


def _odds_of_dark_ink(page: np.ndarray) -> float:
    """Ink is mostly dark. A bold digit may cover most of a tight crop, but not its corners."""
    if page.std() < 60:
        return 1.4
    light_corners = np.sum(page[[0, 0, -1, -1], [0, -1, 0, -1]] > page.mean())
    return (0.7, 0.8, 1.4, 3, 6)[light_corners]


def _local_median(band: Image.Image) -> np.ndarray:
    samples = np.asarray(band.resize((12, 12), Image.Resampling.NEAREST))
    medians = Image.fromarray(ndimage.median_filter(samples, size=9, mode="nearest"))
    return np.asarray(medians.resize(band.size, Image.Resampling.BILINEAR), np.float32)
