"""From the network's probabilities for each frame of a line to text, and how likely that is."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from digit_keras.numbers.alphabet import CLASSES, MARKS, encoded
from digit_keras.numbers.lines import FRAME, HEIGHT, MARGIN, stacked, stretched
from digit_keras.records.schema import RunRecord

Network = Callable[[np.ndarray], np.ndarray]
"""From lines (n, HEIGHT, width) to probabilities (n, members, width / FRAME, classes)."""

# Each is a stretch, and the rows that are added above and below.
_VIEWS = ((1, (0, 0)), (0.85, (2, 2)), (1.25, (-1, -1)))
_WIDTH_STEP, _LINES_AT_ONCE, _COLUMNS_AT_ONCE = 32, 512, 8192
_GAP = 0.7 * HEIGHT  # of bare paper, for a space
_STEP, _STEP_IF_UNUSED = 1.75 * HEIGHT, 4 * HEIGHT  # or from one character to the next
_LONE_MINUS = re.compile(r"(?<![^ ])-+ (?=[0-9.,])")
_DANGLING = re.compile(r"[-.,]+(?= |$)|(?<=[.,])[-.,]+|(?<=-)-+")


class Reading(NamedTuple):
    text: str
    probability: float
    """As the network has it, before calibration."""
    label_probability: float


@dataclass(frozen=True)
class Decoder:
    """How a run's outputs are read."""

    marks: str = MARKS
    """Those that an answer may hold."""
    tta: bool = True
    temperature: float = 1

    @classmethod
    def of(cls, record: RunRecord) -> Self:
        assert record["numbers"]
        temperature = record["calibration"]["temperature"]
        return cls(record["numbers"]["marks"], record["config"]["tta"], temperature)

    def read(
        self, network: Network, lines: np.ndarray, labels: Sequence[str] | None = None
    ) -> list[Reading]:
        """Each view of each member proposes a text, and the likeliest on average is taken."""
        views = _VIEWS if self.tta else _VIEWS[:1]
        readings: list[Reading] = []
        for start in range(0, len(lines), _LINES_AT_ONCE):
            part = slice(start, start + _LINES_AT_ONCE)
            shown = [stretched(line, *view) for line in lines[part] for view in views]
            outputs = map(self._without_other_marks, _outputs(network, shown))
            opinions = [
                [(frames, stretch) for stretch, _ in views for frames in next(outputs)]
                for _ in lines[part]
            ]
            readings += self._readings(
                lines[part], opinions, None if labels is None else labels[part]
            )
        return readings

    def confidence(self, probabilities: Sequence[float] | np.ndarray) -> np.ndarray:
        """Calibrated: the chance that all of an answer is right."""
        return expit(log_odds(probabilities) / self.temperature)

    def _without_other_marks(self, outputs: np.ndarray) -> np.ndarray:
        unwanted = np.isin(CLASSES, [mark for mark in MARKS if mark not in self.marks])
        kept = np.where(unwanted, 0, outputs)
        kept[..., 0] += outputs[..., unwanted].sum(axis=-1)
        return kept

    def _readings(
        self,
        lines: np.ndarray,
        opinions: list[list[tuple[np.ndarray, float]]],
        labels: Sequence[str] | None,
    ) -> Iterator[Reading]:
        proposals = [dict(_best_path(*each) for each in reversed(own)) for own in opinions]
        texts = [
            [*own, *([] if labels is None else [labels[n]])] for n, own in enumerate(proposals)
        ]
        pairs = [
            (frames, text)
            for own, candidates in zip(opinions, texts, strict=True)
            for text in candidates
            for frames, _ in own
        ]
        means = iter(_probabilities(pairs).reshape(-1, len(opinions[0])).mean(axis=1).tolist())
        for line, own in zip(lines, proposals, strict=True):
            probability, text = max((next(means), text) for text in own)
            of_label = np.nan if labels is None else next(means)
            yield Reading(self._tidied(text, own[text], line), probability, of_label)

    def _tidied(self, text: str, columns: np.ndarray, line: np.ndarray) -> str:
        """With a space at each wide gap, and no mark that has no digit after it."""
        steps = np.diff(columns, prepend=columns[:1])
        gaps = steps > (_STEP if " " in self.marks else _STEP_IF_UNUSED)
        for place in np.flatnonzero(steps > _GAP) if " " in self.marks else ():
            gaps[place] |= _widest_gap(line, *columns[place - 1 : place + 1]) > _GAP
        spaced = "".join(
            " " * gap + character for gap, character in zip(gaps.tolist(), text, strict=True)
        )
        return " ".join(_DANGLING.sub("", _LONE_MINUS.sub("-", spaced)).split())


def _widest_gap(line: np.ndarray, start: float, stop: float) -> int:
    """The most columns in a row, between these two, that have no more ink than any ruling gives."""
    ink = np.count_nonzero(line > 110, axis=0)
    inked = (ink > np.partition(ink, len(ink) // 10)[len(ink) // 10] + 1)[
        max(0, int(start)) : int(stop)
    ]
    return int(np.diff(np.flatnonzero([True, *inked, True])).max()) - 1


def log_odds(probabilities: Sequence[float] | np.ndarray) -> np.ndarray:
    return logit(np.clip(probabilities, 1e-9, 1 - 1e-6))


def _outputs(network: Network, lines: list[np.ndarray]) -> Iterator[np.ndarray]:
    """A line's padding follows from its own width, so its neighbours in a batch do not count."""
    widths = np.array([-(-(x.shape[1] + 2 * MARGIN) // _WIDTH_STEP) * _WIDTH_STEP for x in lines])
    outputs: dict[int, np.ndarray] = {}
    for width in np.unique(widths).tolist():
        alike, count = np.flatnonzero(widths == width).tolist(), max(1, _COLUMNS_AT_ONCE // width)
        for rows in (alike[start : start + count] for start in range(0, len(alike), count)):
            batch = stacked([lines[row] for row in rows], width, MARGIN)
            outputs.update(zip(rows, network(batch), strict=True))
    return (outputs[row] for row in range(len(lines)))


def best_texts(outputs: np.ndarray) -> np.ndarray:
    """The first member's plainest reading of each line of a batch."""
    return np.array([_best_path(members[0], 1)[0] for members in outputs])


def _best_path(frames: np.ndarray, stretch: float) -> tuple[str, np.ndarray]:
    """The characters of the likeliest class in each frame, and the column of each."""
    best = frames.argmax(axis=1)
    starts = np.flatnonzero(best * (np.diff(best, prepend=0) != 0))
    return "".join(CLASSES[each] for each in best[starts]), (starts * FRAME - MARGIN) / stretch


def _probabilities(pairs: list[tuple[np.ndarray, str]]) -> np.ndarray:
    """CTC's forward algorithm: for each pair, the sum over all the paths that spell its text."""
    results, lengths = np.empty(len(pairs)), np.array([len(frames) for frames, _ in pairs])
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        frames, codes = np.array([pairs[r][0] for r in rows]), encoded([pairs[r][1] for r in rows])
        states = np.zeros((len(rows), 2 * codes.shape[1] + 1), int)  # blanks around each character
        states[:, 1::2] = codes
        may_skip = states[:, 2:] != states[:, :-2]
        paths = np.zeros(states.shape)
        paths[:, 0] = 1
        for emitted in np.take_along_axis(frames, states[:, None], axis=2).swapaxes(0, 1):
            arriving = paths.copy()
            arriving[:, 1:] += paths[:, :-1]
            arriving[:, 2:] += paths[:, :-2] * may_skip
            paths = arriving * emitted
        each, last = np.arange(len(rows)), 2 * np.count_nonzero(codes, axis=1)
        results[rows] = paths[each, last] + paths[each, last - 1] * (last > 0)
    return results
