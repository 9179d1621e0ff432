"""Keras objects that hold a user's own classes and functions: copying them, and naming that code.

Code is never stored. A config holds its name, and whoever opens it must already have the code.
"""

import inspect
import json
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from types import FunctionType, SimpleNamespace
from typing import Any, Self

import keras
from keras.saving import deserialize_keras_object, get_registered_name, serialize_keras_object

from digit_keras.errors import SettingError
from digit_keras.network.digests import digest, is_from, own_classes

OwnCode = dict[str, Any]
"""Classes and functions, by the names that a config has for them."""

_remembered: dict[tuple[str, str], Any] = {}
_ATTRIBUTES = "own_attributes"
_SAME_IN_KERAS = {
    "softmax_v2": "softmax",
    **{name: name for name in ("relu", "elu", "selu", "sigmoid", "tanh", "swish", "leaky_relu")},
}


@dataclass(frozen=True, eq=False)
class Serialised:
    """A Keras object's config and own code. It goes to any worker, and gives fresh copies."""

    config: Any
    code: OwnCode

    @classmethod
    def of(cls, name: str, value: Any, serialise: Callable[[Any], Any] | None = None) -> Self:
        """`name` is the setting that gave `value`, for messages."""
        try:
            with named_code(value) as code, warnings.catch_warnings(action="ignore"):
                config = (serialise or serialize_keras_object)(value)
            text = json.dumps(config)
            return cls(config, {key: own for key, own in code.items() if json.dumps(key) in text})
        except (NotImplementedError, TypeError, ValueError) as error:
            raise cannot_copy(name, error) from error

    def copy(self) -> Any:
        config = json.loads(json.dumps(self.config))  # from_config changes what it is given
        with code_in_scope(self.code):
            return deserialize_keras_object(config)

    def describe(self) -> Any:
        """The config as JSON that is the same in every process: with digests, and without names."""
        names: dict[str, int] = {}

        def strip(part: dict[str, Any]) -> dict[str, Any]:
            if isinstance(name := part.get("name"), str):
                names.setdefault(name, len(names))
            skipped = ("name", "module", "build_config", "compile_config", "shared_object_id")
            return {key: value for key, value in part.items() if key not in skipped}

        # A Functional model's wiring refers to layers by name, so their numbers stand in.
        def rename(value: Any, wiring: bool = False) -> Any:
            if isinstance(value, dict):
                links = ("keras_history", "input_layers", "output_layers")
                return {key: rename(inner, key in links) for key, inner in value.items()}
            if isinstance(value, list):
                return [rename(inner, wiring) for inner in value]
            return names.get(value, value) if wiring else value

        config = rename(json.loads(json.dumps(self.config), object_hook=strip))
        return {"config": config, "code": digests(self.code)} if self.code else config


def cannot_copy(name: str, cause: object) -> SettingError:
    return SettingError(
        f"{name} cannot be copied and saved: {' '.join(str(cause).split())[:300]} Give each class "
        "of your own a get_config that returns all the arguments of its __init__."
    )


@contextmanager
def named_code(value: Any) -> Iterator[OwnCode]:
    """Yield the own code in `value`. Meanwhile, Keras serialises all of it by name."""
    code: OwnCode = {}
    with ExitStack() as undo:
        for part in list(_parts(value, {})):
            if isinstance(part, FunctionType):
                own: Any = part
                if is_from(part, "tensorflow") and part.__name__ in _SAME_IN_KERAS:
                    own = keras.activations.get(_SAME_IN_KERAS[part.__name__])
                elif part.__name__ == "<lambda>" or "<locals>" in part.__qualname__:
                    # Keras would store a lambda's bytecode, and take closures for one another.
                    undo.callback(setattr, part, "__name__", part.__name__)
                    part.__name__ = f"{part.__name__.strip('<>')}_{digest(part)}"
                name = get_registered_name(part)
            else:
                own, name = type(part), get_registered_name(type(part))
                if _lacks_config(part):
                    vars(part)["get_config"] = partial(_config_of_attributes, part)
                    undo.callback(vars(part).pop, "get_config")
            if digest(code.setdefault(name, own)) != digest(own):
                raise SettingError(f"Two different parts are both called {name}. Rename one.")
        yield code


@contextmanager
def code_in_scope(code: Mapping[str, Any]) -> Iterator[None]:
    """Let Keras read a config that was written under `named_code`."""
    objects = {
        name: SimpleNamespace(from_config=partial(_from_config, own))
        if isinstance(own, type) and not _has_own(own, "from_config")
        else own
        for name, own in code.items()
    }
    registered = keras.saving.get_custom_objects()  # these would come before any others
    set_aside = {name: registered.pop(name) for name in objects if name in registered}
    try:
        with keras.saving.custom_object_scope(objects):
            yield
    finally:
        registered.update(set_aside)


def remember(code: Mapping[str, Any]) -> dict[str, str]:
    """Let this process open the runs that use `code`, and return its digests."""
    _remembered.update({(name, digest(own)): own for name, own in code.items()})
    return digests(code)


def recall(name: str, its_digest: str) -> Any:
    """The very code that a run was made with, else what Keras has by that name, else None."""
    own = _remembered.get((name, its_digest)) or keras.saving.get_registered_object(name)
    if own and (name, its_digest) not in _remembered and digest(own) != its_digest:
        warnings.warn(
            f"{name} differs from the code that the run was made with, or this is another "
            "version of Python. If it computes something else, the run's answers will be wrong.",
            stacklevel=2,
        )
    return own


def digests(code: Mapping[str, Any]) -> dict[str, str]:
    return {name: digest(own) for name, own in sorted(code.items())}


def _has_own(cls: type, method: str) -> bool:
    return any(method in vars(own) for own in own_classes(cls))


def _parts(value: Any, seen: dict[int, Any]) -> Iterator[Any]:
    """The functions and objects in `value` that Keras does not know by itself."""
    if id(value) in seen or isinstance(value, type):
        return
    seen[id(value)] = value
    inner: Any = ()
    if isinstance(value, FunctionType):
        if not is_from(value, "keras"):
            yield value
    elif isinstance(value, dict | list | tuple):
        inner = value.values() if isinstance(value, dict) else value
    elif hasattr(type(value), "get_config"):
        if not is_from(type(value), "keras"):
            yield value
        if isinstance(value, keras.layers.Lambda) and is_from(value.function, "keras"):
            yield value.function
        inner = [part for name, part in vars(value).items() if not hasattr(type(value), name)]
    for part in inner:
        yield from _parts(part, seen)


# Most people give a subclassed model, loss or constraint no get_config. Its arguments would then
# fall back to their defaults, so it is described by the attributes that its __init__ set.


def _lacks_config(part: Any) -> bool:
    cls = type(part)
    if _has_own(cls, "get_config") or _has_own(cls, "from_config") or not _has_own(cls, "__init__"):
        return False
    if isinstance(part, keras.Layer):
        return _keras_base(cls) is keras.Model or (
            _keras_base(cls) is keras.Layer and part._auto_config is None
        )
    return not isinstance(part, keras.Metric | keras.Optimizer)


def _keras_base(cls: type) -> Any:
    return next(base for base in cls.__mro__ if is_from(base, "keras"))


def _blank(cls: Any) -> Any:
    part = cls.__new__(cls)
    _keras_base(cls).__init__(part)
    return part


def _config_of_attributes(part: Any) -> dict[str, Any]:
    inits = [vars(cls)["__init__"] for cls in own_classes(type(part)) if "__init__" in vars(cls)]
    names = {"name", *(name for init in inits for name in init.__code__.co_names)}
    if not isinstance(part, keras.Layer):
        names |= {"reduction", *vars(_blank(type(part)))} - {"_dtype_policy"}
    held = vars(part) | vars(part).get("_modules", {})  # where PyTorch keeps sublayers
    attributes = {name: value for name, value in held.items() if name in names}
    return {_ATTRIBUTES: serialize_keras_object(attributes)}


def _from_config(cls: Any, config: dict[str, Any]) -> Any:
    if _ATTRIBUTES in config:
        part = _blank(cls)
        for name, value in config[_ATTRIBUTES].items():
            setattr(part, name, deserialize_keras_object(value))
        return part
    # Keras adds these to every config, though many an __init__ does not take them.
    takes = inspect.getfullargspec(cls.__init__)
    extra = set() if takes.varkw else {"name", "dtype", "trainable"} - {*takes.args}
    part = cls.from_config({name: value for name, value in config.items() if name not in extra})
    if "name" in extra & config.keys():
        part.name = config["name"]
    if "trainable" in extra and config.get("trainable") is False:
        part.trainable = False
    return part
