"""Drawing digits on paper, for the tests."""

import io

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from digit_keras.data.photos.framing import frame

# Each stroke is a run of points in a unit square. None of the shapes is symmetrical.
STROKES = {
    "1": [[(0.55, 0), (0.5, 1)]],
    "2": [[(0.2, 0.2), (0.5, 0), (0.8, 0.2), (0.7, 0.5), (0.2, 1), (0.85, 1)]],
    "4": [[(0.4, 0), (0.15, 0.6), (0.85, 0.6)], [(0.65, 0.25), (0.6, 1)]],
    "5": [
        [(0.25, 0.05), (0.2, 0.45), (0.6, 0.4), (0.8, 0.7), (0.55, 1), (0.2, 0.9)],
        [(0.45, 0.02), (0.85, 0)],
    ],
    "7": [[(0.1, 0), (0.9, 0), (0.4, 1)]],
}


def page(size=(240, 200), paper="white", mode="RGB"):
    return Image.new(mode, size, paper)


def write(sheet, digit="2", *, ink="black", height=100, pen=5, at=(0.5, 0.5)):
    corner = np.multiply(at, sheet.size) - height / 2
    for stroke in STROKES[digit]:
        points = (corner + height * np.array(stroke)).ravel().tolist()
        ImageDraw.Draw(sheet).line(points, ink, pen, joint="curve")
    return sheet


def rule(sheet, *, colour="#8fa8d8", gap=37, slope=0.0, squared=False):
    draw, side = ImageDraw.Draw(sheet), max(sheet.size)
    for start in range(-side, 2 * side, gap):
        draw.line((0, start, side, start + slope * side), colour, 2)
        if squared:
            draw.line((start, 0, start - slope * side, side), colour, 2)
    return sheet


def dot(sheet, *, colour="#303030", gap=18, sag=0.0):
    """Dotted lines between solid ones, as in a Vietnamese school's notebooks."""
    draw = ImageDraw.Draw(sheet)
    for line, start in enumerate(range(5, sheet.height, gap)):
        for x in range(0, sheet.width, 6 if line % 4 else 1):
            draw.circle((x, start + sag * (x - sheet.width / 2) ** 2 / sheet.width), 1, colour)
    return sheet


def photograph(sheet, *, shadow=0.0, softness=0.01, noise=3, quality=70, seed=0):
    """`sheet` under uneven light, with a shadow's edge across the middle, as a noisy JPEG."""
    y, x = np.ogrid[-1 : 1 : sheet.height * 1j, -1 : 1 : sheet.width * 1j]
    light = 0.9 - 0.1 * x - 0.08 * (x**2 + y**2)
    light *= 1 - shadow * (1 + np.tanh((x + 0.4 * y) / softness)) / 2
    grain = np.random.default_rng(seed).normal(0, noise, light.shape)
    pixels = np.asarray(sheet) * light[..., None] + grain[..., None]
    file = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=quality)
    return Image.open(file)


def likeness(pixels, digit="2"):
    """The correlation with the same digit in black on a clean page, forgiving half a pixel."""
    if not pixels.any():
        return 0
    pair = np.array([pixels, frame(write(page(), digit)).pixels], float)
    return np.corrcoef(ndimage.gaussian_filter(pair, (0, 1, 1)).reshape(2, -1))[0, 1]
