"""A table that fits its page: where its columns would not, each row becomes a stack.

An untrusted notebook drops the style sheet. There each row wraps instead, by `style` attributes.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd
from markupsafe import Markup

from digit_keras.report.markup import captioned, each

# In pixels, for the widest of the usual system fonts.
_CHARACTER, _BOLD_CHARACTER, _PADDING, _PICTURE = 9, 10, 14, 56
_LONGEST_WORD = 14
"""A cell with a longer word may break it anywhere."""
_ROWS_OPEN = 40
_ROW = '<tr style="display:flex;flex-wrap:wrap">{}</tr>'


class _Cell(NamedTuple):
    attributes: Markup
    content: object


class _Column(NamedTuple):
    cells: list[Markup]
    """The heading first."""
    least_width: int


@dataclass(frozen=True, eq=False)
class Table:
    """A DataFrame's columns, without its index. A cell may be a `Link` or a `Tile`."""

    frame: pd.DataFrame
    caption: str = ""
    formats: Mapping[str, str | Callable[[Any], str]] = field(default_factory=dict)
    """For a column of numbers: a format such as ".2%", or a function."""
    bars: Collection[str] = ()
    """The columns whose numbers also show as bars."""
    folded: bool = False
    sortable: bool = False
    most_rows: int | None = None
    """Where to cut a long table, to keep the page small."""
    highest_first: Collection[str] = ()
    """The columns that a first click sorts downwards."""

    def __html__(self) -> Markup:
        shown, caption = self.frame.iloc[: self.most_rows], self.caption
        if len(shown) < len(self.frame):
            caption += f" (the first {len(shown):,} of {len(self.frame):,})"
        columns = [self._column(name, values) for name, values in shown.items()]
        rows = zip(*(column.cells for column in columns), strict=True)
        head, *body = (Markup().join(row) for row in rows)
        least = sum(column.least_width for column in columns)
        table = Markup(
            '<div class="fit" style="--least:{}"><table style="{}"{}>'
            "<thead>{}</thead><tbody>{}</tbody></table></div>"
        ).format(
            least,
            f"width:100%;max-width:{least * 3 // 2}px;overflow-wrap:break-word",
            Markup(" data-sortable") if self.sortable else "",
            each(_ROW, [[head]]),
            each(_ROW, zip(body)),
        )
        is_long = len(shown) > _ROWS_OPEN and bool(self.caption) and not self.sortable
        return captioned(table, caption, self.folded or is_long)

    def _column(self, name: Any, values: pd.Series) -> _Column:
        if is_number := values.dtype.kind in "iuf":
            cells, widths = self._numbers(name, values)
        else:
            cells, widths = _texts(values)
        of_heading = _BOLD_CHARACTER * min(_longest_word(name), _LONGEST_WORD)
        width = max([of_heading, *widths])
        style = f"width:{width}px;flex-grow:1"
        heading = Markup('<th scope="col" class="{}" style="{}"{}>{}</th>').format(
            "number" * is_number + " long" * (_longest_word(name) > _LONGEST_WORD),
            style,
            Markup(" data-highest-first") if name in self.highest_first else "",
            name,
        )
        cell = Markup('<td data-label="{}" style="{}" {}>{}</td>')
        return _Column([heading, *(cell.format(name, style, *c) for c in cells)], width + _PADDING)

    def _numbers(self, name: Any, values: pd.Series) -> tuple[list[_Cell], list[int]]:
        style = self.formats.get(name, ".4g" if values.dtype.kind == "f" else ",")
        largest, cells, widths = values.max(), [], []
        for value in values:
            if pd.isna(value):
                cells.append(_Cell(Markup('class="number"'), "–"))
                continue
            text = style(value) if callable(style) else format(value, style)
            widths.append(_CHARACTER * len(text) + 4)
            if name in self.bars and largest > 0:
                bar = Markup('<span class="bar" style="--share:{:.1%}">{}</span>')
                text = bar.format(value / largest, text)
            cells.append(_Cell(Markup('class="number" data-value="{}"').format(value), text))
        return cells, widths


def _texts(values: pd.Series) -> tuple[list[_Cell], list[int]]:
    contents = values.astype(object).fillna("").tolist()
    texts = [str(getattr(each, "text", each)) for each in contents if not hasattr(each, "pixels")]
    longest = max(map(_longest_word, texts), default=0)
    # No-break spaces join what is to stay whole, such as an interval.
    is_long = longest > _LONGEST_WORD * (2 if any("\u00a0" in text for text in texts) else 1)
    kind = "long" if is_long else "wide" if any(len(text) > 10 for text in texts) else ""
    attributes = Markup('class="{}"').format(kind)
    width = _CHARACTER * (_LONGEST_WORD if is_long else longest)
    cells = [_Cell(attributes, content) for content in contents]
    return cells, [width, _PICTURE * (len(texts) < len(contents))]


def _longest_word(text: object) -> int:
    """In widths of a digit. Capitals and other scripts are wider."""
    words = str(text).split(" ")
    return max(
        len(word) + len(re.findall(r"[A-Zmw%@\u2e80-\U0010ffff]", word)) // 2 for word in words
    )
