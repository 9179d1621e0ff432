"""Composing lines of handwriting from single digits, as if they had been photographed.

Points are complex numbers here: column + row × 1j.
"""

from random import Random

import numpy as np

from digit_keras.numbers.glyphs import POINTS, Glyphs
from digit_keras.numbers.layout import Layout
from digit_keras.numbers.lines import HEIGHT, MARGIN, NARROWEST_CHARACTER
from digit_keras.numbers.paper import Papers, ruling

_REACH = 3  # of the broadest pen, in pixels from the middle of its stroke
_ALONG = np.linspace(0, 1, POINTS, dtype=np.float32)
_BEZIER = np.array([(1 - _ALONG) ** 2, 2 * _ALONG * (1 - _ALONG), _ALONG**2])
_DOTS = 1, 3  # a dot has as much ink as a stroke of between so many pixels


class Composer:
    def __init__(self, glyphs: Glyphs, width: int, seed: int) -> None:
        self.glyphs, self.width, self.papers = glyphs, width, Papers(width, seed)

    def compose(
        self, count: int, random: np.random.Generator, *, neat: bool = False
    ) -> tuple[np.ndarray, list[str]]:
        """uint8 lines of shape (count, HEIGHT, width), and what each says.

        Unless they are `neat`, each holds as many numbers as fit, and its text runs them together.
        Some of those are past reading, since a model learns most at the edge of what it can do.
        """
        chance = Random(int(random.integers(2**63)))
        layouts: list[Layout] = []
        while len(layouts) < count:
            layout = Layout(self.glyphs, self.width, chance, neat=neat)
            if 0 < NARROWEST_CHARACTER * len(layout.text) <= self.width:
                layouts.append(layout)

        def between(low: float, high: float) -> np.ndarray:
            return random.uniform(low, high, count).astype(np.float32)

        sizes, slants, ends = np.array([(x.size, x.slant, x.end) for x in layouts], np.float32).T
        middles = HEIGHT / 2 + (np.maximum(HEIGHT - sizes, 5) / 2) * between(-0.7, 0.7)
        tilts = between(-1, 1) ** 3 * (HEIGHT + 6 - sizes) / np.maximum(ends, 3 * HEIGHT) * 0.7

        lines, points, ink = self._tracks(layouts, random)
        x = points.real - slants[lines, None] * points.imag
        y = points.imag + middles[lines, None] + tilts[lines, None] * (x - ends[lines, None] / 2)
        roughness = 0.5 if neat else 1
        pens = (0.35 + 0.85 * roughness * between(0, 1) ** 2) * (sizes / 22) ** 0.7
        written = _stroked(self._dabbed(lines, x, y, ink, count), pens, random)

        ruled = np.flatnonzero(between(0, 1) < 0.45)
        # Mostly under the writing, but also over and through it.
        places = random.choice(
            [0.8] if neat else [0.55, 0.55, 0.65, 0.8, -0.7, 0], count
        ) + between(-0.15, 0.15)
        rules = ruling((middles + sizes * places)[ruled], self.width, random)
        written[ruled] = np.maximum(written[ruled], rules)

        columns = np.arange(self.width, dtype=np.float32)
        start, stop = between(0, MARGIN + 2), ends + between(0.5, 1.5) * MARGIN + np.abs(slants) * 8
        # The side of a box, or the edge of the page.
        edges = np.where(between(0, 1) < 0.5, start + between(0, 3), stop - between(0, 4))
        sides = np.maximum(0, 1 - np.abs(columns - edges[:, None]) / between(0.8, 2)[:, None])
        written = np.maximum(written, (sides * between(-4, 1)[:, None])[:, None])
        written *= np.minimum(1, between(0.5, 2))[:, None, None]
        pictures = on_paper(written, self.papers.cut(count, random, roughness))
        pictures *= ((columns >= start[:, None]) & (columns < stop[:, None]))[:, None]
        return pictures, [layout.text for layout in layouts]

    def _tracks(
        self, layouts: list[Layout], random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each glyph and stroke: its line, its points, and the ink at each of those."""
        placed = np.array([(n, *each) for n, x in enumerate(layouts) for each in x.placed])
        placed = placed.astype(np.complex64).reshape(-1, 5)
        glyphs, width, height = placed[:, 1].real.astype(int), *placed.real.T[3:, :, None]
        z = self.glyphs.points[glyphs]
        slips = random.standard_normal((5, len(z), 2), np.float32).view(np.complex64)
        z = z + 0.05 * (slips[0].imag * 1j * z + slips[1].imag * 1j * z.conj())
        z = z + 0.07 * (slips[2] * z * z + slips[3] * (z * z).conj() + slips[4] * z * z.conj())
        of_glyphs = placed[:, 2:3] + width * z.real + 1j * height * z.imag
        lengths = self.glyphs.lengths[glyphs] * (0.35 * width + 0.65 * height)[:, 0]

        strokes = np.array([(n, *each) for n, x in enumerate(layouts) for each in x.strokes])
        strokes = strokes.astype(np.complex64).reshape(-1, 4)
        dots = random.uniform(*_DOTS, len(strokes))
        of_strokes = np.einsum("nk,kp->np", strokes[:, 1:], _BEZIER)
        lengths = np.append(lengths, np.hypot(np.abs(strokes[:, 3] - strokes[:, 1]), dots))

        points = np.concatenate([of_glyphs, of_strokes])
        # The hand presses harder in some places than in others.
        waves = random.standard_normal((3, len(points), 1), np.float32)
        phase = 0.25 * (waves[0] * points.real + waves[1] * points.imag)
        pressure = 1 + np.minimum(0.3 * np.abs(waves[2]), 0.8) * np.sin(phase)
        lines = np.append(placed[:, 0], strokes[:, 0]).real.astype(int)
        return lines, points, pressure * (lengths / POINTS).astype(np.float32)[:, None]

    def _dabbed(
        self, lines: np.ndarray, x: np.ndarray, y: np.ndarray, ink: np.ndarray, count: int
    ) -> np.ndarray:
        """Each point's ink, shared among its four pixels. What falls outside is lost."""
        height, width = HEIGHT + 3, self.width + 3
        x, y = np.clip(x + 1, 0, width - 2), np.clip(y + 0.5, 0, height - 2)
        column, row = np.floor(x), np.floor(y)
        cells = (lines[:, None] * height + row.astype(int)) * width + column.astype(int)
        canvas = np.zeros(count * height * width, np.float32)
        lower, right = ink * (y - row), x - column
        for step, share in ((0, ink - lower), (width, lower)):
            np.add.at(canvas, (cells + step).ravel(), (share - share * right).ravel())
            np.add.at(canvas, (cells + step + 1).ravel(), (share * right).ravel())
        return canvas.reshape(count, height, width)[:, 1 : 1 + HEIGHT, 1 : 1 + self.width]


def _stroked(tracks: np.ndarray, pens: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Hairlines as strokes from 0 to 1, of pens from soft to hard, some with a broad nib."""
    nibs = np.exp(random.normal(0, 0.17, len(pens))).astype(np.float32)
    for spread in (pens * nibs, pens / nibs):
        blurred = tracks.copy()
        for step in range(1, _REACH + 1):
            near = tracks * np.exp(-0.5 * (step / spread) ** 2)[:, None, None]
            blurred[:, step:] += near[:, :-step]
            blurred[:, :-step] += near[:, step:]
        tracks = blurred.swapaxes(1, 2)
    gain = random.uniform(0.7, 2.4, len(pens)).astype(np.float32)
    written = np.tanh(tracks * (gain / np.maximum(2.5 * pens, 1))[:, None, None])
    return written / np.tanh(1.3 * gain)[:, None, None]


def on_paper(ink: np.ndarray, paper: np.ndarray) -> np.ndarray:
    """uint8 pictures of ink from 0 to 1 on a background."""
    return np.clip(255 * (ink + paper * (1 - 0.6 * ink)), 0, 255).astype(np.uint8)
