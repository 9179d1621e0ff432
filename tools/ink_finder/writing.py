"""What is written on a synthetic page: a digit, a number, a sheet of digits, or nothing."""

import numpy as np

from tools.ink_finder.canvas import Canvas, stroke
from tools.ink_finder.glyphs import SPAN, Glyph


class Writing:
    """One hand, with one pen."""

    def __init__(self, canvas: Canvas, glyphs: list[Glyph], close: bool) -> None:
        self.canvas, self.glyphs = canvas, glyphs
        self.ink, self.target = canvas.empty(), canvas.empty()
        self.centre, self.half = 0j, 0j
        """Of the box about the writing."""
        self.count = 0
        self.tight = canvas.chance(
            0.7 if canvas.width < canvas.height / 2 else 0.16 if close else 0.08
        )
        room = min(canvas.size)
        if self.tight:
            self.size = canvas.height * min(1, canvas.between(0.75, 1.2))
        elif close:
            self.size = canvas.side * canvas.between(0.5 if canvas.chance(0.75) else 0.25, 0.75)
        else:
            self.size = canvas.scale(
                6 if canvas.chance(0.35) else 18, max(0.9 * room, 0.7 * canvas.height)
            )
        self.size = min(self.size, 1.05 * canvas.height)
        bold = canvas.chance(0.5 if self.tight else 0.08)
        self.boldness = canvas.between(0.06, 0.24) if bold else canvas.scale(0.011, 0.11)
        tilt = canvas.between(0, 0.15) if canvas.chance(0.35) else 1
        self.slant = canvas.normal(0.15 * tilt) - 0.05 * tilt
        self.turn = 1j ** canvas.normal(0.08 * tilt)

        if canvas.chance(0.12):
            return
        if canvas.chance(0.75 if canvas.width > 1.7 * canvas.height else 0.13):
            self._write_number(close)
        elif not close and canvas.chance(0.06):
            self._write_sheet()
        else:
            self._write_digit(close)

    @property
    def pen(self) -> float:
        return max(0.22, self.boldness * self.size)

    def stray(self, centre: complex, size: float, mirrored: bool = False) -> np.ndarray:
        """The ink of a digit that is not the one to be read."""
        glyph, across, down, _ = self._choose()
        across *= -1 if mirrored else 1
        distance = self.canvas.distance_to(glyph, centre, size * across, size * down)
        return stroke(distance.clip(0), self.boldness * size)

    def _choose(self) -> tuple[Glyph, complex, complex, np.ndarray]:
        """A glyph, its two axes, and its points, for a height of 1."""
        canvas = self.canvas
        glyph = self.glyphs[canvas.random.integers(len(self.glyphs))]
        across = self.turn * canvas.scale(0.65, 1.6 if canvas.chance(0.4) else 1.2)
        down = self.turn * complex(self.slant + canvas.normal(0.05), 1)
        points = (glyph.points.real * across + glyph.points.imag * down) / SPAN
        length = max(float(np.ptp(points.imag)), 0.7 * float(np.ptp(points.real)))
        return glyph, across / length, down / length, points / length

    def _draw(self, chosen: tuple[Glyph, complex, complex, np.ndarray], centre: complex) -> None:
        glyph, across, down, points = chosen
        centre -= self.size * _box(points)[0]
        distance = self.canvas.distance_to(glyph, centre, self.size * across, self.size * down)
        if not glyph.solid and self.canvas.chance(0.07):  # gone over a second time
            slip = self.pen * 1j ** self.canvas.between(0, 4)
            again = self.size * 1j ** self.canvas.normal(0.03)
            second = self.canvas.distance_to(glyph, centre + slip, again * across, again * down)
            distance = np.minimum(distance, second)
        if glyph.solid:
            ink = target = np.clip(0.5 - distance, 0, 1)
        else:
            width = self.pen * (1 + 0.15 * self.canvas.noise(self.size / 2)).clip(0.5)
            ink, target = stroke(distance, width), stroke(distance, np.maximum(width, 1.6))
        self.ink, self.target = np.maximum(self.ink, ink), np.maximum(self.target, target)
        self.count += 1

    def _place(self, half: complex, close: bool) -> None:
        """Shrink writing of this shape until it fits, and find a place for it."""
        canvas = self.canvas
        half += self.boldness * (0.5 + 0.5j)
        self.size = min(
            self.size, 0.51 * canvas.width / half.real, 0.51 * canvas.height / half.imag
        )
        self.half = half * self.size
        free = complex(canvas.width, canvas.height) / 2 - self.half
        spread = 0.3 if close and canvas.chance(0.7) else 0.5
        x, y = (min(1, max(-1, canvas.normal(spread))) for _ in range(2))
        self.centre = complex(x * free.real, y * free.imag)

    def _write_digit(self, close: bool) -> None:
        # A narrow crop is of a narrow digit.
        tries = 8 if self.tight and self.canvas.width < self.canvas.height / 2 else 1
        choices = [self._choose() for _ in range(tries)]
        glyph, across, down, points = min(choices, key=lambda each: _box(each[3])[1].real)
        half = _box(points)[1]
        if self.tight and half.real > 0.2 * half.imag and self.canvas.chance(0.5):
            # Stretched to fill its picture, as some data sets are.
            stretch = min(2, half.imag / half.real * self.canvas.width / self.canvas.height)
            across, down = (complex(stretch * z.real, z.imag) for z in (across, down))
            points = stretch * points.real + 1j * points.imag
        self._place(_box(points)[1], close)
        self._draw((glyph, across, down, points), self.centre)

    def _write_number(self, close: bool) -> None:
        canvas = self.canvas
        self.boldness, self.turn = min(self.boldness, 0.13), self.turn**0.5
        count = 2 + int(canvas.between(0, 1.65) ** 2 * canvas.width / canvas.height / 2)
        chosen = [self._choose() for _ in range(count)]
        gap = canvas.between(-0.05, 0.35 if canvas.chance(0.8) else 0.9)
        widths = np.array([max(0.3, 2 * _box(each[3])[1].real) + gap for each in chosen])
        places = (widths.cumsum() - widths / 2 - widths.sum() / 2) * self.turn
        self._place(complex(widths.sum() / 2, 0.5 + abs(places[0].imag)), close)
        for each, place in zip(chosen, places.tolist(), strict=True):
            self._draw(each, self.centre + self.size * (place + 1j * canvas.normal(0.07)))
        z = (canvas.points - self.centre) / self.turn / self.size
        end = widths.sum() / 2
        point = np.abs(z - complex(end + 0.15, 0.45)) + 9 * canvas.chance(0.75)
        line = np.abs(z - z.real.clip(-end, end) - 1j * canvas.between(0.6, 0.9))
        marks = np.minimum(point, line + 9 * canvas.chance(0.8))
        self.ink = np.maximum(self.ink, stroke(self.size * marks, self.pen))

    def _write_sheet(self) -> None:
        canvas = self.canvas
        self.size = canvas.scale(4, 30)
        self.boldness = canvas.between(0.05, 0.15)
        step = round(self.size * canvas.between(1.2, 2.5))
        rows, columns = (min(4, max(2, n // step)) for n in canvas.points.shape)
        self.half = step * complex(columns, rows) / 2
        for row, column in np.ndindex(rows, columns):
            self._draw(self._choose(), step * complex(column + 0.5, row + 0.5) - self.half)
        if canvas.chance(0.6):  # repeated all over the page
            ys, xs = (
                ((np.arange(n) - (n - span) // 2) % span + (n - span) // 2).clip(0, n - 1)
                for n, span in ((canvas.height, rows * step), (canvas.width, columns * step))
            )
            self.ink, self.target = self.ink[ys][:, xs], self.target[ys][:, xs]
            self.half = complex(*canvas.size) / 2


def _box(points: np.ndarray) -> tuple[complex, complex]:
    """The centre of the points' box, and the way from there to a corner."""
    low = complex(points.real.min(), points.imag.min())
    high = complex(points.real.max(), points.imag.max())
    return (high + low) / 2, (high - low) / 2
