"""What is wanted of a source, and what reading it has to say."""

from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field

import pandas as pd


@dataclass
class Request:
    stack: ExitStack
    """Archives stay open on it, because their pictures are decoded later."""
    main: str
    """The part that must be there: "train" or "test". Undivided data stands for it."""
    also: Collection[str] = ()
    """Further parts, if the source has them."""
    labelled: bool = True
    """Whether to look for labels at all."""
    labels: str | pd.DataFrame | None = None
    """A pattern for paths, or a table."""
    classes: Collection[str] = ()
    """Those already known."""
    notes: list[str] = field(default_factory=list)
    failures: list[str] | None = None
    """If this is a list, a file that cannot be read is named in it, and the rest are read."""
    is_extra: bool = False
    """Whether this is `test_data`. A pattern was given for the training data, and need not fit."""
