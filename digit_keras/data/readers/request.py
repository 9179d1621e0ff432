"""What is wanted of a source, and what reading it has to say."""

from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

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
    pattern: str | None = None
    """Where a picture's path has its label."""
    table: Path | pd.DataFrame | None = None
    """The main part's labels."""
    classes: Collection[str] = ()
    """Those already known."""
    of_numbers: bool = False
    """Whether a label is a whole number as it is written, and not the name of a class."""
    for_submission: bool = False
    """Whether every test picture must stay, even if it alone has no label."""
    notes: list[str] = field(default_factory=list)
    failures: list[str] | None = None
    """If this is a list, a file that cannot be read is named in it, and the rest are read."""
    listings: dict[str, Any] = field(default_factory=dict)
    """Each folder is listed once, however many of its files are given."""
