"""Comparing numbers with their labels, character by character."""

from collections.abc import Iterable
from functools import cache

import pandas as pd

NONE = "none"
"""Stands opposite a character that was dropped or added."""
NAMES = {"-": "minus", ".": "point", ",": "comma", " ": "space"}


def aligned_characters(labels: Iterable[str], guesses: Iterable[str]) -> pd.DataFrame:
    """A `label` and a `guess` for each character, lined up so that the fewest differ."""
    pairs = [pair for each in zip(labels, guesses, strict=True) for pair in _aligned(*each)]
    return pd.DataFrame(pairs, columns=["label", "guess"]).replace(NAMES)


def character_accuracy(labels: Iterable[str], guesses: Iterable[str]) -> float:
    """1, less the characters changed, dropped or added for each character of the labels."""
    pairs = aligned_characters(labels, guesses)
    return max(
        0, 1 - float((pairs["label"] != pairs["guess"]).sum() / (pairs["label"] != NONE).sum())
    )


def _aligned(label: str, guess: str) -> Iterable[tuple[str, str]]:
    """By Levenshtein's distance."""
    if label == guess:
        return zip(label, guess, strict=True)

    @cache
    def best(i: int, j: int) -> tuple[int, tuple[tuple[str, str], ...]]:
        ways = [
            (cost + (pair[0] != pair[1]), (pair, *rest))
            for down, across in ((1, 1), (1, 0), (0, 1))
            if i + down <= len(label) and j + across <= len(guess)
            for pair in [(label[i] if down else NONE, guess[j] if across else NONE)]
            for cost, rest in [best(i + down, j + across)]
        ]
        return min(ways, key=lambda way: way[0], default=(0, ()))

    for i in reversed(range(len(label) + 1)):  # from the end, so that no recursion goes deep
        for j in reversed(range(len(guess) + 1)):
            best(i, j)
    return best(0, 0)[1]
