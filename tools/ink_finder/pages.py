"""Synthetic photos of writing, with all that gets in the way of reading real ones."""

import io
from functools import cache
from string import ascii_letters
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage, special

from tools.ink_finder.canvas import Canvas, outside, stroke
from tools.ink_finder.glyphs import Glyph
from tools.ink_finder.writing import Writing

# How much red, green and blue each lets through.
_PENS = np.array(
    [[0.1, 0.1, 0.1], [0.1, 0.1, 0.15], [0.1, 0.12, 0.6], [0.12, 0.1, 0.35], [0.8, 0.1, 0.15]],
    np.float32,
)
_RULINGS = np.array(
    [[0.1, 0.1, 0.1], [0.1, 0.3, 0.6], [0.15, 0.2, 0.35], [0.4, 0.2, 0.5]], np.float32
)
_font = cache(ImageFont.load_default)


class Page(NamedTuple):
    pixels: np.ndarray
    """uint8 RGB."""
    ink: np.ndarray
    """How much of each pixel is the dark ink that is to be read."""
    several: bool


def make_page(
    size: tuple[int, int], close: bool, glyphs: list[Glyph], random: np.random.Generator
) -> Page:
    canvas = Canvas(size, random)
    writing = Writing(canvas, glyphs, close)
    # A scan or a drawing on a screen has even light and pure paper.
    clean = canvas.chance(0.55 if writing.tight else 0.13)
    pen = _colour(canvas, _PENS)
    strength = canvas.between(0.7, 1.1) if clean or canvas.chance(0.6) else canvas.scale(0.15, 0.8)
    strength = max(strength, 0.12 / min(1, writing.pen))
    contrast = strength * min(1, writing.pen) * float(1 - pen.mean())

    page = np.ones((*canvas.points.shape, 3), np.float32)
    if canvas.chance(0.2 if clean else 0.62):
        page *= _ruling(canvas, writing, pen, strength)
    if canvas.chance(0.08):
        page *= _frame(canvas, writing)
    if canvas.chance(0.25 if writing.count else 0.5):
        page *= _dyed(_specks(canvas, writing), pen if canvas.chance(0.5) else _PENS[0])
    if not writing.tight and canvas.chance(0.07):
        page *= _dyed(_small_print(canvas, writing), _colour(canvas, _RULINGS))
    if not clean and canvas.chance(0.2):
        page *= _dyed(strength * _show_through(canvas, writing), pen)
    ink = writing.ink
    if not writing.tight and canvas.chance(0.15):
        ink = np.maximum(ink, _neighbours(canvas, writing))
    if not clean:
        ink = ink * _pressure(canvas, writing)
    page *= _dyed(strength * ink, pen)

    page *= canvas.tint(0.25 if canvas.chance(0.08) else 0 if clean else 0.04).clip(0.3, 1.1)
    if canvas.chance(0.025):  # any colour on any other
        shades = sorted(canvas.random.random((2, 3), np.float32), key=np.sum)
        paper = 0.8 * shades[1] + 0.2 * shades[1].mean()
        page = paper + (shades[0] - paper) * (1 - page.mean(axis=2, keepdims=True)) * 1.3
        contrast = 0.12  # which keeps its colours from being lost
    chalk = not clean and canvas.chance(0.06)
    if chalk:
        page = 1 - canvas.between(0.6, 0.9) * page
    if not writing.tight and canvas.chance(0.25):
        page = _on_desk(canvas, writing, page, clean)
    if not clean:
        page *= _light(canvas, contrast)
    pixels = _photographed(canvas, writing, page, contrast, clean)
    if chalk:
        pixels = 255 - pixels
    if canvas.chance(0.3 if clean else 0.04):  # light ink, which is read from the negative
        return Page(255 - pixels, canvas.empty(), False)
    return Page(pixels, writing.target, writing.count > 1)


def _colour(canvas: Canvas, usual: np.ndarray) -> np.ndarray:
    if canvas.chance(0.15):
        return canvas.random.permutation(
            np.array([0.1, canvas.between(0, 1), canvas.scale(0.3, 1)], np.float32)
        )
    return (usual[canvas.random.integers(len(usual))] + canvas.tint(0.04) - 1).clip(0, 1)


def _dyed(cover: np.ndarray, colour: np.ndarray) -> np.ndarray:
    return 1 - cover.clip(0, 1)[..., None] * (1 - colour)


def _pressure(canvas: Canvas, writing: Writing) -> np.ndarray:
    """A pen presses unevenly, and a ballpoint or a pencil skips."""
    slow = canvas.between(0, 0.35) * canvas.noise(writing.size / 3)
    return np.exp(slow + canvas.scale(0.03, 0.3) * canvas.noise(max(1.5, writing.pen)) - 0.1)


def _ruling(canvas: Canvas, writing: Writing, pen: np.ndarray, strength: float) -> np.ndarray:
    """Lines or squares, perhaps with finer lines between, on a page that is askew and not flat."""
    z = (canvas.points - canvas.anywhere()) * 1j ** canvas.normal(canvas.scale(0.01, 0.13))
    bend = canvas.scale(0.005, 0.1) / canvas.side
    z = z + complex(canvas.normal(bend), canvas.normal(bend)) * z**2 / 2
    z = z + 1j * canvas.normal(bend) * z.real**2
    if canvas.chance(0.12):  # the steps of a line that a screen or a scanner has drawn
        step = canvas.scale(0.5, 3)
        z = z + (step * np.round(canvas.points / step) - canvas.points)
    parts = int(canvas.random.choice([1, 1, 1, 2, 4, 4, 4, 5]))
    fine = max(2.5, writing.size * canvas.scale(*((0.3, 2) if parts == 1 else (0.13, 0.7))))
    width = min(
        fine / 4, 4.5, max(0.2, min(writing.pen, 0.07 * writing.size) * canvas.scale(0.3, 1.5))
    )
    same_pen = canvas.chance(0.12)
    colour = pen if same_pen else _colour(canvas, _RULINGS)
    darkness = min(1, (2 if not same_pen else 1) * strength) * canvas.between(0.15, 1)

    def lines(across: np.ndarray, along: np.ndarray, gap: float, dots: float) -> np.ndarray:
        cover = stroke((across + gap / 2) % gap - gap / 2, width * canvas.between(0.8, 1.2))
        if dots:
            period = max(1.5, dots * width)
            along = along + 7.3 * np.rint(across / gap)
            cover *= stroke(along % period - period / 2, period * canvas.between(0.35, 0.7))
        return cover

    dots = canvas.scale(2, 7)
    cover = lines(z.imag, z.real, parts * fine, dots * canvas.chance(0.3 if parts == 1 else 0.03))
    squared = canvas.chance(0.45 if parts == 1 else 0.85)
    if squared:
        gap = parts * fine * (1 if canvas.chance(0.7) else canvas.between(0.6, 2))
        cover = np.maximum(cover, lines(z.real, z.imag, gap, dots * canvas.chance(0.08)))
    if parts > 1:
        dots *= canvas.chance(0.6)
        minor = lines(z.imag, z.real, fine, dots)
        if squared and canvas.chance(0.35):
            minor = np.maximum(minor, lines(z.real, z.imag, fine, dots))
        cover = np.maximum(cover, canvas.between(0.3, 1.1 if dots else 0.7) * minor)
    if canvas.chance(0.25):  # the ruling ends, at a margin or the top of the page
        cover *= np.clip(((z - canvas.anywhere()) * 1j ** int(canvas.between(0, 4))).real, 0, 1)
    cover *= np.exp(canvas.between(0, 0.3) * canvas.noise(canvas.scale(2, 40)))
    page = _dyed(darkness * cover, colour)
    if canvas.chance(0.25):
        across = np.abs(z.real - canvas.anywhere().real) - canvas.chance(0.4) * 2 * width
        margin = stroke(across, width * canvas.between(1, 2)) * canvas.between(0.4, 1)
        page *= _dyed(margin, _PENS[-1] if canvas.chance(0.6) else colour)
    return page.transpose(1, 0, 2) if canvas.width == canvas.height and canvas.chance(0.1) else page


def _frame(canvas: Canvas, writing: Writing) -> np.ndarray:
    """A form's box, or a plot's axes with their ticks and labels."""
    half = max(writing.half.real, writing.half.imag, 5) * canvas.between(1.1, 2) + 1
    z = (canvas.points - writing.centre) * 1j ** canvas.normal(0.015)
    beyond = outside(z, half * complex(canvas.between(0.9, 1.3), 1))
    width = max(0.4, half * canvas.scale(0.01, 0.06))
    cover = stroke(beyond, width)
    if canvas.chance(0.5):
        gap = half / canvas.between(2, 4)
        along = np.where(np.abs(z.real) > np.abs(z.imag), z.imag, z.real) % gap - gap / 2
        ticks = stroke(along, width) * stroke(beyond - 0.02 * half, 0.05 * half)
        labels = stroke(along, 0.1 * half) * stroke(beyond - 0.15 * half, 0.1 * half)
        labels *= canvas.noise(1.3).clip(0, 1)
        cover += (ticks + labels) * (z.real < z.imag)
    return _dyed(cover * canvas.between(0.4, 1), _colour(canvas, _RULINGS))


def _specks(canvas: Canvas, writing: Writing) -> np.ndarray:
    cover, middle = canvas.empty(), canvas.anywhere()
    largest = 0.09 if writing.count else 0.35  # a close view may be of a speck alone
    scatter = 1 if canvas.chance(0.7) else 0.25
    for _ in range(int(canvas.scale(1, 14))):
        z = canvas.points - middle * (1 - scatter) - scatter * canvas.anywhere()
        z = z * 1j ** canvas.between(0, 4)
        width = canvas.scale(0.5, max(1.2, largest * writing.size))
        cover += canvas.between(0.2, 1) * stroke(np.abs(z - z.real * canvas.between(0, 0.5)), width)
    return cover


def _small_print(canvas: Canvas, writing: Writing) -> np.ndarray:
    """A notebook's heading or a maker's name, away from the digit."""
    sheet = Image.new("L", (2 * canvas.width, 2 * canvas.height))
    text = "".join(canvas.random.choice(list(ascii_letters + 8 * " ."), int(canvas.between(4, 30))))
    place = 2 * (canvas.anywhere() - canvas.points[0, 0])
    font = _font(int(np.clip(writing.size * canvas.between(0.2, 0.6), 4, 20)))
    ImageDraw.Draw(sheet).text((place.real, place.imag), text, 255, font, "mm")
    away = outside(canvas.points - writing.centre, writing.half) > 0.2 * writing.size
    return np.asarray(sheet.reduce(2), np.float32) / 255 * away


def _show_through(canvas: Canvas, writing: Writing) -> np.ndarray:
    """The other side of the sheet, or the next one."""
    cover = sum(
        writing.stray(canvas.anywhere(), writing.size * canvas.scale(0.5, 1.3), canvas.chance(0.7))
        for _ in range(int(canvas.between(1, 5)))
    )
    blur = max(0.5, writing.pen * canvas.between(0.3, 1.2))
    return ndimage.gaussian_filter(cover, blur) * canvas.between(
        0.04, 0.3 if writing.count else 0.1
    )


def _neighbours(canvas: Canvas, writing: Writing) -> np.ndarray:
    """Other digits, mostly cut off by the picture's edge."""
    cover = canvas.empty()
    for _ in range(int(canvas.between(1, 3))):
        place, out = canvas.anywhere(), writing.size * canvas.between(0.05, 0.4)
        sign = 1 if canvas.chance(0.5) else -1
        if canvas.chance(0.5):
            place = complex(sign * (canvas.width / 2 + 0.6 * out), place.imag)
        else:
            place = complex(place.real, sign * (canvas.height / 2 + out))
        ink = writing.stray(place, writing.size)
        if not ink[
            outside(canvas.points - writing.centre, writing.half) < 0.15 * writing.size
        ].any():
            cover += ink
    return cover


def _on_desk(canvas: Canvas, writing: Writing, page: np.ndarray, clean: bool) -> np.ndarray:
    """What lies beyond up to four edges of the sheet."""
    beyond, direction = canvas.empty() - canvas.side, canvas.direction()
    sides = 4 if clean or canvas.chance(0.25) else int(canvas.between(1, 3))
    room = canvas.scale(0.05, 0.5) * canvas.side
    for _ in range(sides):
        direction *= 1j ** (1 + (0 if clean else canvas.normal(0.02)))
        reach = abs(direction.real) * writing.half.real + abs(direction.imag) * writing.half.imag
        reach = (reach or writing.size / 2) + 1 + room * canvas.between(0.5, 1.5)
        beyond = np.maximum(beyond, ((canvas.points - writing.centre) * direction).real - reach)
    desk = canvas.tint(0.2) * canvas.between(0.02, 1) * np.ones_like(page)
    if clean:
        desk[:] = canvas.between(0, 0.2) if canvas.chance(0.7) else desk
    else:
        grain = canvas.noise(canvas.scale(1.5, 12), canvas.scale(0.3, 12))
        veins = stroke(4 * canvas.noise(canvas.scale(6, 30)), canvas.between(0, 2))
        texture = canvas.scale(0.02, 0.3) * grain + canvas.normal(0.2) * veins
        texture += canvas.chance(0.25) * canvas.normal(0.5) * np.tanh(4 * canvas.noise(20) - 2)
        desk *= 1 + texture[..., None] * canvas.tint(0.3)
    cover = np.clip(beyond / canvas.scale(1, 3) + 0.5, 0, 1)[..., None]
    rim = stroke(beyond, canvas.scale(0.5, 4)) * canvas.chance(0.4) * canvas.between(0, 0.8)
    return (page + cover * (desk - page)) * (1 - rim[..., None])


def _light(canvas: Canvas, contrast: float) -> np.ndarray:
    """Uneven light on paper with a grain and creases, and the shadows of a hand and a phone."""
    level = canvas.between(0, 0.1) * canvas.noise(canvas.side)
    level += min(contrast / 7, canvas.scale(0.003, 0.06)) * canvas.noise(canvas.scale(1, 4))
    level += min(contrast / 7, canvas.scale(0.002, 0.04)) * canvas.noise(canvas.scale(4, 20))
    if canvas.chance(0.15):
        fold = ((canvas.points - canvas.anywhere()) * canvas.direction()).real
        fold = (fold + 1.5 * canvas.noise(25)) / canvas.scale(0.5, 3)
        level += canvas.normal(0.1) * fold / (1 + fold**2) - canvas.normal(0.06) / (1 + fold**2)
    light = np.exp(level)[..., None] * canvas.between(0.4, 1.05)
    for _ in range(canvas.random.choice([0, 0, 0, 1, 1, 2])):
        z = (canvas.points - canvas.anywhere()) * canvas.direction()
        x, y = (canvas.side * canvas.scale(0.03, 1) for _ in range(2))
        rounding = canvas.side * canvas.scale(0.04, 0.3)
        beyond = np.hypot((np.abs(z.real) - x).clip(0), (np.abs(z.imag - y) - 2 * y).clip(0))
        softness = canvas.scale(max(0.2, (canvas.side / (x + rounding)) ** 2 / 80), 6)
        shade = special.expit((rounding - beyond) / softness)[..., None]
        light = light * (1 - shade * (canvas.between(0.1, 0.7) * canvas.tint(0.06)).clip(0, 0.8))
    return light


def _photographed(
    canvas: Canvas, writing: Writing, page: np.ndarray, contrast: float, clean: bool
) -> np.ndarray:
    """Through a lens, a sensor of perhaps few pixels, and JPEG."""
    if canvas.chance(0.45):
        blur = canvas.between(0.3, max(0.6, min(0.05 * writing.size, writing.pen + 0.3)))
        page = ndimage.gaussian_filter(page, (blur, blur * canvas.scale(0.7, 1.4), 0))
    elif canvas.chance(0.3):
        page = page + canvas.between(0.3, 1.2) * (page - ndimage.uniform_filter(page, (3, 3, 1)))
    if not clean:
        noise = min(contrast / 10, canvas.scale(0.001, 0.03)) * float(page.mean())
        page = page + noise * canvas.random.standard_normal(page.shape, np.float32)
    photo = Image.fromarray((255 * page + 0.5).clip(0, 255).astype(np.uint8))
    if writing.size > 20 and canvas.chance(0.55 if clean else 0.25):
        factor = min(1, canvas.scale(8 if writing.boldness > 0.1 else 15, 40) / writing.size)
        small = round(factor * canvas.width), round(factor * canvas.height)
        photo = photo.resize(small, Image.Resampling.HAMMING)
    if not clean and contrast > 0.15 and canvas.chance(0.35):
        file = io.BytesIO()
        photo.save(file, "JPEG", quality=int(canvas.between(45, 95)))
        photo = Image.open(file)
    if photo.mode == "RGB" and canvas.chance(0.2) and contrast > 0.12:
        photo = photo.convert("L").convert("RGB")
    blocky = clean and canvas.chance(0.3)
    resampling = Image.Resampling.NEAREST if blocky else Image.Resampling.BICUBIC
    return np.asarray(photo.resize(canvas.size, resampling))
