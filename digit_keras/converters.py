"""Checking a named value, which may be text from a command line, and giving it its type."""

import math
import re
from collections.abc import Callable, Collection
from numbers import Integral
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from digit_keras.errors import SettingError, unknown

Converter = Callable[[str, Any], Any]

_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def impossible(name: str, value: object, expected: str) -> SettingError:
    return SettingError(f"{name} must be {expected}, but got {value!r}.")


def number(allowed: Callable[[float], bool], expected: str) -> Converter:
    def convert(name: str, value: Any) -> float:
        try:
            converted = float(value)
        except (TypeError, ValueError):
            converted = math.nan
        if isinstance(value, bool) or not math.isfinite(converted) or not allowed(converted):
            raise impossible(name, value, expected)
        return converted

    return convert


def whole(low: int, high: int, *, or_zero: bool = False) -> Converter:
    convert = number(
        lambda x: x.is_integer() and (low <= x <= high or (or_zero and x == 0)),
        f"{'0 or ' if or_zero else ''}a whole number from {low} to {high:,}",
    )
    return lambda name, value: int(convert(name, value))


def choice(choices: Collection[str]) -> Converter:
    def convert(name: str, value: Any) -> str:
        if (word := str(value).strip().lower()) not in choices:
            raise unknown(name, value, choices)
        return word

    return convert


def flag(name: str, value: Any) -> bool:
    if (word := str(value).strip().lower()) not in _FLAGS:
        raise impossible(name, value, "true or false")
    return _FLAGS[word]


def path(name: str, value: Any) -> str:
    text = fspath(value) if isinstance(value, PathLike) else value
    if not isinstance(text, str | Integral) or not str(text).strip():
        raise impossible(name, value, "a path")
    return str(Path(str(text)).expanduser())


def folder_name(name: str, value: Any) -> str:
    # The characters are those that any of Linux, macOS and Windows forbids.
    text = str(value)
    if not re.fullmatch(r'(?![. ]|.*\.html$)[^\\/:*?"<>|\x00-\x1f]{1,100}(?<![. ])', text):
        raise SettingError(
            f"{name} must be the name of one folder inside reports_dir, such as 'first', but got "
            f'{value!r}. Use up to 100 characters, none of \\ / : * ? " < > |, no dot or space '
            "at either end, and no .html. To put runs elsewhere, set reports_dir."
        )
    if re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", text, re.IGNORECASE):
        raise SettingError(f"{name} cannot be {value!r}, which is a device on Windows. Add to it.")
    return text


positive = number(lambda x: x > 0, "a number above 0")
not_negative = number(lambda x: x >= 0, "a number from 0")
share = number(lambda x: 0 <= x < 1, "a share from 0 to below 1, such as 0.1 for 10%")
