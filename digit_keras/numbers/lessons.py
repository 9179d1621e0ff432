"""What a reader of numbers is trained and scored on: composed lines, and any real ones."""

import math
from dataclasses import replace

import numpy as np

from digit_keras.data.labels import row_numbers
from digit_keras.data.pictures import Pictures
from digit_keras.data.sources import default_digits
from digit_keras.data.western import are_western_digits
from digit_keras.numbers.alphabet import DIGITS, SEPARATORS, encoded
from digit_keras.numbers.composing import Composer, on_paper
from digit_keras.numbers.glyphs import Glyphs
from digit_keras.numbers.lines import (
    FRAME,
    HEIGHT,
    MARGIN,
    NARROWEST_CHARACTER,
    ragged,
    stacked,
    stretched,
    trimmed,
)

WIDTH = 5 * HEIGHT
"""Of a strip to train on, unless real lines are too long for it."""
_MOST_SQUEEZED = 1.5
_MOST_DIGITS = 20_000  # tracing more would take longer than they are worth
_DIGITS_PER_LINE, _MOST_SCORED = 5, 1000
_REAL_SHARE, _FEW_REAL = 0.7, 800


class Lessons:
    """Makes batches of strips, each of them filled with composed or real lines."""

    def __init__(
        self,
        pixels: np.ndarray,
        labels: np.ndarray,
        marks: str,
        seed: int,
        *,
        more_styles: bool,
        most_digits: int = _MOST_DIGITS,
    ) -> None:
        """`pixels` are single digits or real lines. Composed lines are labelled with `marks`."""
        self._real = [*zip(pixels, labels.tolist(), strict=True)] if pixels.dtype == object else []
        needs = [max(x.shape[1] / _MOST_SQUEEZED, _least_width(text)) for x, text in self._real]
        needed = HEIGHT * math.ceil((max(needs, default=0) + 2 * MARGIN) / HEIGHT)
        self.width = max(WIDTH, needed)
        self.longest_label = self.width // FRAME
        if self._real:
            pixels, labels = default_digits()
        chosen = np.random.default_rng(seed).permutation(len(labels))[:most_digits]
        pixels, digits = pixels[chosen], labels[chosen].astype(int)
        more_styles = more_styles and are_western_digits(pixels, digits, list(DIGITS))
        glyphs = Glyphs.of(pixels, digits, seed, more_styles=more_styles)
        self._composer = Composer(glyphs, self.width, seed)
        # Labels that have only one of the two separators use it for both.
        used = [mark for mark in SEPARATORS if mark in marks]
        self._spelling = {ord(m): m if m in used else "".join(used) for m in SEPARATORS}
        self._real_share = _REAL_SHARE * min(1, len(self._real) / _FEW_REAL) ** 0.5

    def strips(self, lines: int) -> int:
        """As many as are as long as this many `lines` of the usual width."""
        return max(2, round(lines * WIDTH / self.width))

    def batch(self, strips: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """uint8 strips, and the class numbers of what each says."""
        real = math.ceil(self._real_share * strips)
        pixels, texts = self._composer.compose(strips - real, random)
        texts = [text.translate(self._spelling) for text in texts]
        if real:
            packed, labels = zip(*(self._packed(random) for _ in range(real)), strict=True)
            pixels, texts = (
                np.concatenate([self._roughened(packed, random), pixels]),
                [*labels, *texts],
            )
        return pixels, encoded(texts, self.longest_label)

    def _packed(self, random: np.random.Generator) -> tuple[np.ndarray, str]:
        """Real lines side by side, each a little stretched and moved."""
        strip, text, column = np.zeros((HEIGHT, self.width), np.uint8), "", MARGIN
        for row in random.integers(len(self._real), size=2 + self.width // WIDTH * 3):
            (line, label), room = self._real[row], self.width - MARGIN - column
            width = max(line.shape[1] * random.lognormal(0, 0.16), _least_width(label))
            if text and (width > 1.15 * room or _least_width(label) > room):
                continue
            rows = random.triangular(-3, 0, 7, 2)
            line = stretched(line, min(width, room) / line.shape[1], tuple(rows))
            strip[:, column : column + line.shape[1]] = line
            text, column = text + label, column + line.shape[1] + 3 * MARGIN
        return strip, text

    def _roughened(self, strips: tuple[np.ndarray, ...], random: np.random.Generator) -> np.ndarray:
        """With a bolder or finer pen, and on other paper."""
        gamma, gain = random.lognormal(0, [[0.3], [0.15]], (2, len(strips))).astype(np.float32)
        ink = (np.array(strips) / np.float32(255)) ** gamma[:, None, None] * gain[:, None, None]
        return on_paper(np.minimum(ink, 1), self._composer.papers.cut(len(strips), random, 0.6))


def _least_width(label: str) -> int:
    return NARROWEST_CHARACTER * len(label)


def as_lines(pictures: Pictures) -> Pictures:
    """Real lines as they are, and for single digits, numbers composed of those alone."""
    if pictures.are_lines or pictures.labels is None:
        return pictures
    lines: list[np.ndarray] = []
    texts: list[str] = []
    if count := min(len(pictures) // _DIGITS_PER_LINE, _MOST_SCORED):
        random = np.random.default_rng(0)
        chosen = random.permutation(len(pictures))[: _DIGITS_PER_LINE * count]
        digits = pictures.pixels[chosen], pictures.labels[chosen].astype(int)
        composer = Composer(Glyphs.of(*digits, 0, more_styles=False), 2 * WIDTH, 0)
        for start in range(0, count, 100):
            pixels, own = composer.compose(min(100, count - start), random, neat=True)
            lines, texts = lines + [trimmed(line[:, MARGIN:]) for line in pixels], texts + own
    return replace(
        pictures, pixels=ragged(lines), labels=np.array(texts, str), ids=row_numbers(len(texts))
    )


def for_validation(lines: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lines of one width, and their class numbers, for a curve's sake."""
    least = np.array([*map(_least_width, labels)])
    widths = np.array([line.shape[1] for line in lines])
    widest = max(np.quantile(widths, 0.9), least.max())
    fitted = map(stretched, lines, np.clip(widths, least, widest) / widths)
    width = FRAME * math.ceil((widest + 2 * MARGIN) / FRAME)
    return stacked([*fitted], width, MARGIN), encoded(labels.tolist())
