"""What one member is trained and validated on: pictures of classes, or lines of numbers."""

import numpy as np

from digit_keras.data.pictures import Pictures
from digit_keras.data.western import are_western_digits
from digit_keras.engine.continental import continental_digits
from digit_keras.engine.jobs import Job, Pool
from digit_keras.engine.sampler import Sampler
from digit_keras.input_pipeline import Examples, MadeExamples
from digit_keras.numbers.lessons import Lessons, as_lines, for_validation
from digit_keras.numbers.lines import HEIGHT
from digit_keras.recipes import LINES_PER_EPOCH

_CURVE_PICTURES, _CURVE_LINES = 2000, 250


class PictureFeed:
    def __init__(self, job: Job, pool: Pool) -> None:
        self._job, self._pool = job, pool
        pixels, labels = _training_pictures(job, pool)
        given = len(labels)
        if job.recipe.continental and are_western_digits(pixels, labels, job.classes):
            made = continental_digits(pixels, labels, job.seed)
            pixels, labels = map(np.concatenate, zip((pixels, labels), made, strict=True))
        self.pixels, self._labels = pixels, labels
        self.sampler = Sampler(
            job.recipe, labels, job.seed, balance=job.balance, made=len(labels) - given
        )

    def examples(self, targets: np.ndarray) -> Examples:
        return Examples(self.pixels, self._labels, targets)

    def validation(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        rows = _validation_rows(self._job, _CURVE_PICTURES)
        return (self._pool[0][rows], targets[self._pool[1][rows]]) if len(rows) else None


class LineFeed:
    def __init__(self, job: Job, pool: Pool) -> None:
        assert job.marks is not None
        self._job, self._pool = job, pool
        self.pixels, labels = _training_pictures(job, pool)
        self.lessons = Lessons(
            self.pixels, labels, job.marks, job.seed, more_styles=job.recipe.continental
        )
        # Lines are made afresh for each batch, and the sampler's rows are only their seed.
        self.sampler = Sampler(job.recipe, np.zeros(LINES_PER_EPOCH), job.seed, balance=False)

    def examples(self, targets: np.ndarray) -> MadeExamples:
        lessons = self.lessons
        strips = lessons.strips(self.sampler.batch_size)
        return MadeExamples(
            lambda rows: lessons.batch(strips, np.random.default_rng([self._job.seed, *rows[:8]])),
            ((strips, HEIGHT, lessons.width), (strips, lessons.longest_label)),
        )

    def validation(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        pixels, labels = self._pool
        are_lines = pixels.dtype == object
        rows = _validation_rows(self._job, _CURVE_LINES * (1 if are_lines else 5))
        lines = as_lines(Pictures(pixels[rows], labels[rows], rows, ""))
        return (
            for_validation(lines.pixels, lines.labels)
            if lines.labels is not None and lines
            else None
        )


def _training_pictures(job: Job, pool: Pool) -> Pool:
    everything = len(job.train_rows) == len(pool[1])
    rows = slice(len(pool[1])) if everything else job.train_rows  # a slice copies nothing
    pixels, labels = pool[0][rows], pool[1][rows]
    if job.guesses:
        pixels = np.concatenate([pixels, pool[0][job.guesses.rows]])
        labels = np.concatenate([labels, job.guesses.labels])
    return pixels, labels


def _validation_rows(job: Job, for_a_curve: int) -> np.ndarray:
    """A sample is enough to draw a curve, but choices are made on all the validation data."""
    if job.recipe.keep_best or job.callbacks:
        return job.validation_rows
    return np.random.default_rng(0).permutation(job.validation_rows)[:for_a_curve]
