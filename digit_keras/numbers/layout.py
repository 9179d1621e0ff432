"""What a composed line says, and where one hand puts each of its strokes.

Points are complex numbers here: column + row × 1j. Lengths without a unit are in digits' heights.
"""

import cmath
import math
from random import Random
from typing import NamedTuple

from digit_keras.numbers.alphabet import SEPARATORS
from digit_keras.numbers.glyphs import DRAWN, GIVEN, PRINTED, SIGN, Glyphs
from digit_keras.numbers.lines import HEIGHT, MARGIN

# Where the pen leaves a digit for the next: the row, from the digit's middle.
_EXITS = {"0": -0.42, "5": -0.48, "8": -0.4, "2": 0.45, "4": 0.12, "7": 0.05, "6": 0.15}
# Some hands let these digits reach below the line, or above it.
_REACHES = {1: -1, 4: 1, 5: -1, 6: -1, 7: 1, 8: -1, 9: 1}


class Placed(NamedTuple):
    glyph: int
    centre: complex
    width: float
    height: float


class Stroke(NamedTuple):
    """A Bézier curve."""

    start: complex
    control: complex
    end: complex


class Layout:
    """One line in one hand, before its slant. Rows count from the line's middle, in pixels."""

    def __init__(self, glyphs: Glyphs, width: int, random: Random, *, neat: bool) -> None:
        """A `neat` line has one number that anyone could read. Others are full, and may be hard."""
        self._glyphs, self._random = glyphs, random
        self.text = ""
        self.placed: list[Placed] = []
        self.strokes: list[Stroke] = []

        self.size = HEIGHT * random.triangular(0.38, 0.98, 0.68)
        self.slant = random.gauss(0.12, 0.16) + self._chance(0.2) * random.uniform(0, 0.6)
        self._aspect = random.lognormvariate(0.08, 0.27) * (0.7 * HEIGHT / self.size) ** 0.4
        self._gap = random.gauss(0.13, 0.11) + self._chance(0.1) * random.uniform(0, 0.7)
        self._zeros = random.uniform(0.5, 0.9) if self._chance(0.3) else 1
        self._joining = random.random() if self._chance(0.3) else 0.02
        self._is_printed = self._chance(0.02)
        self._unsteadiness = 0 if self._is_printed else random.uniform(0.3, 1.3)
        self._is_boxed = self._chance(0.05) and not neat
        if self._is_boxed:
            self._gap, self.slant, self._joining = random.uniform(0.45, 1.1), self.slant / 3, 0
        if neat:
            self.size, self.slant = HEIGHT * random.uniform(0.6, 0.8), self.slant / 2
            self._aspect, self._gap = self._aspect**0.5, random.uniform(0.12, 0.35)
            self._zeros, self._joining, self._unsteadiness = 1, 0, 0.3

        self._limit = width - MARGIN - abs(self.slant) * self.size / 2
        self.end = MARGIN + abs(self.slant) * self.size / 2 + random.expovariate(0.25)
        while self._write_number() and not neat:
            gap = self.size * (max(self._gap, 0) + random.uniform(0.9, 1.3))
            if self._chance(0.15):  # the border of a table's cell
                self._rule_down(self.end + gap * random.uniform(0.25, 0.75))
            self.end += gap
        self.end = min(self.end, width)
        if self._chance(0.15) and not neat:
            self._write_neighbours()
        for _ in range(self._chance(0.1) * random.randint(1, 3)):
            row = random.choice([-1, -1, 1]) * random.uniform(0.6, 0.9)
            self._stroke(random.uniform(0, self.end), row, 0.1, random.uniform(0, math.pi))

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _write_number(self) -> bool:
        """Returns whether all of it had room."""
        random, start, mark = self._random, self.end, ""
        count = random.choice([1, 2, 3, 4, 4, 5, 5, 6, 6, 7, 9, 12])
        digits = random.choices(self._glyphs.digits, k=count)
        if self._chance(0.25) and "0" in self._glyphs.digits:  # round amounts
            zeros = min(count - 1, random.randint(1, 4))
            digits[count - zeros :] = "0" * zeros
        separated = {
            count - random.choice([1, 2, 2, 3, 3]) for _ in range(random.choice([0, 0, 1, 1, 2]))
        }
        if self._chance(0.2 if self._is_printed else 0.03) and (DRAWN, SIGN) in self._glyphs.rows:
            self._write_glyph(SIGN, 1)
        scale, shrinking, before = 1.0, 1 - self._chance(0.3) * random.uniform(0, 0.06), ""
        for place, digit in enumerate(digits):
            if self.end + 1.2 * self.size > self._limit and self.text:
                return False
            if self._chance(0.01 if place else 0.1):
                mark = self._write_dash(apart=not place and self._chance(0.35))
            elif place in separated and (place or self._chance(0.1)):
                mark = self._write_separator()
            if self._chance(0.1) and place:
                digit = before
            size = scale * (self._zeros if digit == "0" and place else 1)
            if not self._write_glyph(int(digit), size):
                if mark == "-" and not place:
                    self.strokes.pop()  # alone, it would still be a minus
                return False
            if self._is_boxed:
                self._rule_down(self.end - self._gap * self.size * random.uniform(0.35, 0.65))
            if before in _EXITS and not mark:
                self._join(before, digit)
            self.text += mark + digit
            scale, before, mark = max(0.65, scale * shrinking), digit, ""
        if self._chance(0.12):
            length = (self.end - start) / self.size * random.uniform(0.7, 1.2)
            self._stroke(start, random.uniform(0.55, 0.85), length, random.gauss(0, 0.04))
        self._write_flourish()
        return True

    def _write_glyph(self, digit: int, scale: float) -> bool:
        random, rows, shake = self._random, self._glyphs.rows, self._unsteadiness
        kind = PRINTED if self._is_printed else DRAWN if self._chance(0.5) else GIVEN
        glyph = random.choice(
            rows.get((kind, digit)) or rows.get((GIVEN, digit)) or rows[DRAWN, digit]
        )
        height = self.size * scale * random.lognormvariate(0, 0.1 * shake)
        across = self.size * scale**0.4 * self._aspect * random.lognormvariate(0, 0.12 * shake)
        width = max(across * self._glyphs.widths[glyph], 0.18 * self.size)
        if self.end + width > self._limit:
            return False
        row = 0.3 * (self.size - height) + self.size * random.gauss(0, 0.05 * shake)
        if digit in _REACHES and self._chance(0.25 * shake):
            reach = _REACHES[digit] * random.uniform(0, 0.35) * height
            row, height = row + reach / 2, height + abs(reach)
        self.placed.append(Placed(glyph, complex(self.end + width / 2, row), across, height))
        gap = self.size * (self._gap + random.gauss(0, 0.08 * shake))
        self.end += width + max(gap, 0.45 * self.size - width, -0.2 * width)
        return True

    def _join(self, before: str, digit: str) -> None:
        is_zeros = before == digit == "0"
        if self._is_printed or not self._chance(self._joining + 0.25 * is_zeros):
            return
        first, second = self.placed[-2:]
        reach = 0.2 if before == "0" else 0.45
        right = reach * first.width * self._glyphs.widths[first.glyph]
        start = first.centre + complex(right, _EXITS[before] * first.height)
        end = second.centre + complex(0, -0.46 * second.height)
        sag = 1j * self.size * self._random.uniform(-0.05, 0.3)
        self.strokes.append(Stroke(start, (start + end) / 2 + sag, end))

    def _stroke(self, column: float, row: float, length: float, angle: float) -> float:
        """Returns the column at which it ends."""
        start = complex(column, row * self.size)
        way = cmath.rect(length * self.size, angle)
        bow = way * complex(0.5, self._random.gauss(0, 0.15 / max(1, 2 * length)))
        self.strokes.append(Stroke(start, start + bow, start + way))
        return (start + way).real

    def _rule_down(self, column: float) -> None:
        """A printed line, which the hand's slant must leave upright."""
        reach = max(HEIGHT * self._random.uniform(0.5, 0.8), 0.75 * self.size)
        half = complex(self.slant + self._random.gauss(0, 0.02), 1) * reach
        self.strokes.append(Stroke(column - half, column, column + half))

    def _write_separator(self) -> str:
        random, mark = self._random, SEPARATORS[self._chance(0.35)]
        column = self.end + self.size * random.uniform(0.02, 0.25)
        if mark == ".":
            row = random.gauss(0.4, 0.08) if self._chance(0.75) else random.uniform(0, 0.7)
            blot = self._chance(0.12) * random.uniform(0.04, 0.11)  # drawn round and round
            for turn in range(6 if blot else 1):
                at, length = cmath.rect(blot, turn), blot or random.uniform(0.02, 0.12)
                across = column + self.size * (blot + at.real)
                self._stroke(
                    across, row + at.imag, length, turn + 2 if blot else random.gauss(0, 1)
                )
            column += 2 * blot * self.size
        else:
            length, angle = random.uniform(0.22, 0.5), random.uniform(1.5, 2.1)
            self._stroke(column + 0.05 * self.size, random.gauss(0.35, 0.06), length, angle)
        self.end = column + self.size * (max(self._gap, 0.1) + random.uniform(0.02, 0.3))
        return mark

    def _write_dash(self, *, apart: bool) -> str:
        random = self._random
        length = random.uniform(0.25, 0.75)
        end = self._stroke(self.end + 2, random.gauss(0, 0.1), length, random.gauss(-0.03, 0.1))
        self.end = end + self.size * (random.uniform(0.1, 0.4) + apart * random.uniform(0.2, 1.4))
        return "-"

    def _write_flourish(self) -> None:
        random = self._random
        if self._chance(0.4):
            self._write_separator()
        if self._chance(0.3):
            length = random.lognormvariate(-0.6, 0.6)
            row, angle = random.uniform(-0.35, 0.45), random.gauss(-0.1, 0.22) / max(1, 2 * length)
            # A short dash that stands apart is the next number's minus.
            column = self.end + self.size * random.uniform(0, 1 if length > 1 else 0.4)
            self.end = self._stroke(column, row, length, angle)
            if self._chance(0.3):
                self._stroke(column, row + random.uniform(0.1, 0.3), length, angle)
            if length > 0.5 and self._chance(0.12):  # crossed, so that nothing can be added
                for share in (0.45, 0.7):
                    self._stroke(column + share * length * self.size, row - 0.2, 0.4, 1.9)

    def _write_neighbours(self) -> None:
        """What reaches in from the line above or below."""
        random = self._random
        row = random.choice([-1, 1]) * self.size * random.uniform(1.05, 1.35)
        for _ in range(random.randint(1, 4)):
            glyph = random.randrange(len(self._glyphs.widths))
            centre = complex(random.uniform(0, self.end), row)
            self.placed.append(Placed(glyph, centre, self.size, self.size))
