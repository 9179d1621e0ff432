"""Pages: sections of blocks, which a notebook displays and nbconvert writes as one HTML file."""

from typing import TYPE_CHECKING

from digit_keras.lazy import lazy_names
from digit_keras.report.blocks import (
    Cards,
    Code,
    Facts,
    Gallery,
    Lead,
    Link,
    Note,
    Row,
    Table,
    Tile,
)
from digit_keras.report.index import write_index
from digit_keras.report.page import Section, write_page

if TYPE_CHECKING:
    from digit_keras.report.chart import Chart

__all__ = [
    "Cards",
    "Chart",
    "Code",
    "Facts",
    "Gallery",
    "Lead",
    "Link",
    "Note",
    "Row",
    "Section",
    "Table",
    "Tile",
    "write_index",
    "write_page",
]
__getattr__, __dir__ = lazy_names(__name__, {"Chart": "report.chart"})  # imports matplotlib
