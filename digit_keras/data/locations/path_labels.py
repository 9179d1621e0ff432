"""Labels that pictures carry in their paths: in a folder's name, or in their own."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from digit_keras.data.labels import class_name
from digit_keras.errors import DataError

FIELD = "{label}"
_WILDCARDS = {FIELD: "(?P<label>[^/]+?)", "**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_SEPARATORS = r"([-_ .()]+)"
_DIGITS = set("0123456789")


def by_pattern(pattern: str, paths: Sequence[str]) -> list[str]:
    """What stands for {label} in each path, or "". Leading folders and the suffix are optional."""
    pattern = pattern.replace("\\", "/").removeprefix("./")
    pattern += "**" * pattern.endswith("/")
    pieces = re.split(r"(\{label\}|\*\*/?|[*?])", pattern)
    body = "".join(_WILDCARDS.get(piece, re.escape(piece)) for piece in pieces)
    match = re.compile(f"(?:[^/]*/)*?{body}", re.IGNORECASE).fullmatch
    found = (match(path.rpartition(".")[0]) or match(path) for path in paths)
    return [each["label"] if each else "" for each in found]


def found_labels(
    paths: Sequence[str], folder: object, classes: Collection[str], *, in_names: bool
) -> list[str] | None:
    """The labels of the pictures at these paths below `folder`, if one reading is plausible.

    `in_names` allows a word after "label" in their names. Where a number ends would be unclear.
    """
    folders = [path.lstrip("/").split("/")[:-1] for path in paths]
    shared = list(filter(None, posixpath.commonpath(map("/".join, folders)).split("/")))
    depths = {len(each) - len(shared) for each in folders}
    if depths == {0}:
        if shared and class_name(shared[-1]) in classes:
            return [shared[-1]] * len(paths)
        named = [re.search(r"(?i)labels?[-_= ]?([^\W_]+)[^/]*$", path) for path in paths]
        return [each[1] for each in named if each] if in_names and all(named) else None
    if 0 in depths:
        stray = paths[[len(each) for each in folders].index(len(shared))]
        raise DataError(
            f"{folder}/{stray} lies outside the class folders, so it has no label. "
            "Move it into one, or out of the way."
        )

    first, *others = _folder_patterns(folders, len(shared))
    tops = by_pattern(first, paths)
    readings = {first: tops}
    for pattern in [*others, *_name_patterns(paths[0])]:
        labels = by_pattern(pattern, paths)
        if labels not in readings.values() and _is_rival(labels, tops, pattern, paths[0]):
            readings[pattern] = labels
    if len(readings) > 1:
        raise DataError(
            f"The pictures in {folder} could be labelled in {len(readings)} ways. Set labels to "
            f"the one that you mean:{_listed(readings)}"
        )
    return tops


def contradict_folders(paths: Sequence[str], labels: Sequence[str], *, trusted: bool) -> bool:
    """Whether the pictures lie in class folders that say otherwise than a table's `labels`.

    Folders are classes if they have the table's. Unless that is `trusted`, digits are too.
    """
    found = set(zip((path.split("/")[-2:][0] for path in paths), labels, strict=True))
    pairs = [(class_name(folder), class_name(label)) for folder, label in found if label]
    folders, classes = ({pair[side] for pair in pairs} for side in (0, 1))
    are_digits = len(folders) > 1 and folders <= _DIGITS and not trusted
    are_classes = are_digits or len(folders & classes) > 0.7 * len(folders | classes)
    return are_classes and any(folder != label for folder, label in pairs)


def suggestions(paths: Sequence[str]) -> str:
    """For pictures without labels: the patterns that would take some from their names."""
    readings = {pattern: by_pattern(pattern, paths) for pattern in _name_patterns(paths[0])}
    complete = {
        pattern: labels
        for pattern, labels in readings.items()
        if all(labels) and (1 < len(set(labels)) < len(labels) or set(labels) <= _DIGITS)
    }
    return f" If the labels are in the names, set labels:{_listed(complete)}" * bool(complete)


def _folder_patterns(folders: list[list[str]], shared: int) -> Iterator[str]:
    least, most = min(map(len, folders)), max(map(len, folders))
    for level in range(shared, least):
        below = "*/" * (least - level - 1) + ("*" if least == most else "**")
        yield f"{'*/' * level}{FIELD}/{below}"


def _name_patterns(path: str) -> Iterator[str]:
    """One for each word of a file's name."""
    *folders, name = path.split("/")
    pieces = re.split(_SEPARATORS, name.rpartition(".")[0])
    for word in range(0, len(pieces), 2):
        before = "".join(f"*{separator}" for separator in pieces[1:word:2])
        after = "".join(
            f"{separator}*" for separator in pieces[word + 1 :: 2][: None if word else 1]
        )
        after = after if pieces[-1] or not word else after.removesuffix("*")
        if pieces[word]:
            yield f"{'*/' * len(folders)}{before}{FIELD}{after}"


def _is_rival(labels: list[str], tops: list[str], pattern: str, path: str) -> bool:
    """Whether `labels` might be the classes, and the top folders the writers or the sets."""
    distinct, pairs = set(labels), set(zip(tops, labels, strict=True))
    in_name = "/" not in pattern.partition(FIELD)[2]
    # A class would be in more than one writer's folder, unless the folders divide the digits.
    recurs = len(pairs) > len(distinct) or (distinct <= _DIGITS and not in_name)
    if "" in distinct or len(distinct) < 2 or not recurs:
        return False
    if set(tops) <= _DIGITS:  # These are the classes, unless a fuller set of digits repeats inside.
        fuller = distinct <= _DIGITS and len(distinct) > len(set(tops))
        return fuller and len(pairs) < len(labels) and (not in_name or pattern.endswith("*"))
    if not in_name:
        return True
    # The last number in a name mostly counts the pictures.
    words = re.split(_SEPARATORS, path.rpartition("/")[2])[::2]
    later = words[pattern.rpartition("/")[2].partition(FIELD)[0].count("*") + 1 : -1]
    return distinct == _DIGITS or (distinct <= _DIGITS and bool(later))


def _listed(readings: dict[str, list[str]]) -> str:
    lines = []
    for pattern, labels in readings.items():
        names = sorted(set(labels))
        shown = ", ".join(names[:5]) + ", ..." * (len(names) > 5)
        lines.append(f"\n  '{pattern}' gives {len(names):,} classes: {shown}")
    return "".join(lines)
