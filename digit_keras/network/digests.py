"""Digests of a user's classes and functions: what they compute, wherever they are written."""

import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cached_property, partial
from pathlib import Path
from types import CodeType, EllipsisType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import keras
import numpy as np

_LIBRARIES = "keras", "tensorflow", "numpy", "digit_keras"


def digest(own: Any) -> str:
    """A short hash of a function or a class's methods, and of the values that they use."""
    return hashlib.sha256(repr(_substance(own, set())).encode()).hexdigest()[:8]


def is_from(value: Any, *packages: str) -> bool:
    return str(value.__module__).partition(".")[0] in packages


def own_classes(cls: type) -> list[type]:
    return [c for c in cls.__mro__ if not is_from(c, "keras", "tensorflow", "torch", "builtins")]


def _substance(value: Any, seen: set[int]) -> Any:
    if isinstance(value, str | bytes | int | float | np.generic | None):
        return value
    if isinstance(value, slice | range | complex | EllipsisType | Enum | np.dtype):
        return repr(value)
    if isinstance(value, np.ndarray) or (
        keras.ops.is_tensor(value) and not hasattr(value, "assign")
    ):
        with suppress(Exception):  # a tensor of a graph has no value
            return hashlib.sha256(keras.ops.convert_to_numpy(value).tobytes()).hexdigest()
    if isinstance(value, type | FunctionType) and (
        id(value) in seen or is_from(value, *_LIBRARIES)
    ):
        return value.__qualname__
    if id(value) in seen:  # it holds itself
        return None
    seen = seen | {id(value)}
    if isinstance(value, set | frozenset):
        return sorted(repr(_substance(each, seen)) for each in value)
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _substance(value.co_consts, seen)
    parts = _contents(value)
    return None if parts is None else [_substance(part, seen) for part in parts]


def _contents(value: Any) -> Any:
    """What `value` is made of. None for a library's object, whose state is no part of the code."""
    match value:
        case list() | tuple():
            return value
        case dict():
            return list(value.items())
        case FunctionType():
            return value.__code__, value.__defaults__, value.__kwdefaults__, *_outside(value)
        case type():
            members = [item for cls in own_classes(value) for item in vars(cls).items()]
            return [m for name, m in members if _is_written(name, m)]
        case partial():
            return value.func, value.args, value.keywords
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return [value.fget]
        case cached_property():
            return [value.func]
        case MethodType():
            return value.__name__, value.__self__
        case SimpleNamespace():
            return [vars(value)]
    if is_dataclass(value):
        return type(value), *(getattr(value, field.name, None) for field in fields(value))
    if all(_is_users(sys.modules.get(cls.__module__)) for cls in type(value).__mro__[:-1]):
        return type(value), getattr(value, "__dict__", None)
    if callable(value) and hasattr(value, "__name__"):  # built in, or under a decorator
        return value.__name__, getattr(value, "__wrapped__", None)
    return [type(value)] if hasattr(type(value), "get_config") else None


def _is_written(name: str, member: Any) -> bool:
    """Python adds members of its own to a class, and some lead to the line that it starts on."""
    return name[:2] != "__" or (callable(member) and not name.startswith("__annotate"))


def _outside(function: FunctionType) -> list[Any]:
    """The values that `function` reads from outside itself."""
    steps = list(_instructions(function.__code__))
    names = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    used = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not yet assigned
            used[name] = cell.cell_contents
    attributes = sorted({step.argval for step in steps if step.opname == "LOAD_ATTR"})
    return [
        [vars(value).get(name) for name in attributes] if _is_users(value) else value
        for _, value in sorted(used.items())
    ]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _instructions(inner)


def _is_users(module: Any) -> bool:
    """Whether this is a module, and neither Python's nor an installed package's."""
    if not isinstance(module, ModuleType):
        return False
    package, file = module.__name__.partition(".")[0], vars(module).get("__file__")
    if package in {*_LIBRARIES, *sys.stdlib_module_names} or not file:
        return package == "__main__"
    return not {"site-packages", "dist-packages"} & {*Path(file).parts}
