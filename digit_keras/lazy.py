"""Names that are imported on first use, so that `--help` waits for neither pandas nor Keras."""

import sys
from collections.abc import Callable, Collection, Mapping
from contextlib import nullcontext
from importlib import import_module
from typing import Any

from digit_keras.environment import load_keras
from digit_keras.status import status


def lazy_names(
    owner: str, homes: Mapping[str, str], with_keras: Collection[str] = ()
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A module's `__getattr__` and `__dir__`. `homes` has each name's module, perhaps itself."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {owner!r} has no attribute {name!r}")
        home = f"digit_keras.{homes[name]}"
        with nullcontext() if home in sys.modules else status("Starting"):
            if name in with_keras:
                load_keras()
            module = import_module(home)
        return module if name == homes[name] else getattr(module, name)

    return find, lambda: sys.modules[owner].__all__
