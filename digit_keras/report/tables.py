"""A table that fits its page: where its columns would not, each row becomes a stack."""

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
        table = Markup(
            '<div class="fit" style="--least:{}"><table{}><thead><tr>{}</tr></thead>'
            "<tbody>{}</tbody></table></div>"
        ).format(
            sum(column.least_width for column in columns),
            Markup(" data-sortable") if self.sortable else "",
            head,
            each("<tr>{}</tr>", zip(body)),
        )
        is_long = len(shown) > _ROWS_OPEN and bool(self.caption) and not self.sortable
        return captioned(table, caption, self.folded or is_long)

    def _column(self, name: Any, values: pd.Series) -> _Column:
        if is_number := values.dtype.kind in "iuf":
            cells, widths = self._numbers(name, values)
        else:
            cells, widths = _texts(name, values)
        heading = Markup('<th scope="col" class="{}"{}>{}</th>').format(
            "number" * is_number + " long" * (_longest_word(name) > _LONGEST_WORD),
            Markup(" data-highest-first") if name in self.highest_first else "",
            name,
        )
        width = _BOLD_CHARACTER * min(_longest_word(name), _LONGEST_WORD)
        return _Column([heading, *cells], max([width, *widths]) + _PADDING)

    def _numbers(self, name: Any, values: pd.Series) -> tuple[list[Markup], list[int]]:
        style = self.formats.get(name, ".4g" if values.dtype.kind == "f" else ",")
        largest, cells, widths = values.max(), [], []
        for value in values:
            if pd.isna(value):
                cells.append(Markup('<td class="number" data-label="{}">–</td>').format(name))
                continue
            text = style(value) if callable(style) else format(value, style)
            widths.append(_CHARACTER * len(text) + 4)
            if name in self.bars and largest > 0:
                bar = Markup('<span class="bar" style="--share:{:.1%}">{}</span>')
                text = bar.format(value / largest, text)
            cell = Markup('<td class="number" data-label="{}" data-value="{}">{}</td>')
            cells.append(cell.format(name, value, text))
        return cells, widths


def _texts(name: Any, values: pd.Series) -> tuple[list[Markup], list[int]]:
    contents = values.astype(object).fillna("").tolist()
    texts = [str(getattr(each, "text", each)) for each in contents if not hasattr(each, "pixels")]
    longest = max(map(_longest_word, texts), default=0)
    # No-break spaces join what is to stay whole, such as an interval.
    is_long = longest > _LONGEST_WORD * (2 if any("\u00a0" in text for text in texts) else 1)
    kind = "long" if is_long else "wide" if any(len(text) > 10 for text in texts) else ""
    cells = [
        Markup('<td class="{}" data-label="{}">{}</td>').format(kind, name, c) for c in contents
    ]
    width = _CHARACTER * (_LONGEST_WORD if is_long else longest)
    return cells, [width, _PICTURE * (len(texts) < len(contents))]


def _longest_word(text: object) -> int:
    """In widths of a digit. Capitals and other scripts are wider."""
    words = str(text).split(" ")
    return max(
        len(word) + len(re.findall(r"[A-Zmw%@\u2e80-\U0010ffff]", word)) // 2 for word in words
    )
