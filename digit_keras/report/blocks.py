"""What a section is made of.

Markup is only ever built by `Markup.format` and `Markup.join`, which escape what they are given.
So any text, from a class name to a path, shows as text.
"""

import base64
import io
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol
from urllib.parse import quote

import numpy as np
import pandas as pd
from markupsafe import Markup
from PIL import Image


class Block(Protocol):
    def __html__(self) -> str: ...


def each(template: str, rows: Iterable[Iterable[object]]) -> Markup:
    """`template` filled in with each of `rows`, escaped."""
    return Markup().join(Markup(template).format(*row) for row in rows)


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _captioned(content: Markup, caption: str, folded: bool) -> Markup:
    if folded:
        return Markup("<details><summary>{}</summary>{}</details>").format(caption, content)
    heading = Markup("<figcaption>{}</figcaption>").format(caption) if caption else ""
    return Markup("<figure>{}{}</figure>").format(heading, content)


@dataclass(frozen=True)
class Lead:
    """The answer, in large type."""

    text: str

    def __html__(self) -> Markup:
        return Markup('<p class="lead">{}</p>').format(self.text)


@dataclass(frozen=True)
class Code:
    """A command or snippet to copy."""

    text: str

    def __html__(self) -> Markup:
        # Each word is a box, or a browser would break the line inside "--option".
        words = each("{}<span>{}</span>", re.findall(r"(\s*)(\S+)", self.text))
        return Markup("<pre><code>{}</code></pre>").format(words)


@dataclass(frozen=True)
class Link:
    """A link to a file, by its path from the page with `/` between the parts. Also a table cell."""

    text: str
    path: str

    def __html__(self) -> Markup:
        return Markup('<a href="{}">{}</a>').format(quote(self.path), self.text)


@dataclass(frozen=True)
class Cards:
    """A row of key numbers, each under its name."""

    values: Mapping[str, object]

    def __html__(self) -> Markup:
        cards = each("<div><dt>{}</dt><dd>{}</dd></div>", self.values.items())
        return Markup('<dl class="cards">{}</dl>').format(cards)


@dataclass(frozen=True)
class Facts:
    """Names and values, one pair a line."""

    values: Mapping[str, object]
    caption: str = ""

    def __html__(self) -> Markup:
        lines = each("<dt>{}</dt><dd>{}</dd>", self.values.items())
        return _captioned(Markup('<dl class="facts">{}</dl>').format(lines), self.caption, False)


@dataclass(frozen=True)
class Note:
    """Something that the reader should not miss."""

    title: str
    text: str
    warning: bool = False

    def __html__(self) -> Markup:
        kind = "note warning" if self.warning else "note"
        return Markup('<p class="{}"><strong>{}.</strong> {}</p>').format(
            kind, self.title, self.text
        )


@dataclass(frozen=True, eq=False)
class Tile:
    """A small picture with a few lines under it. Also a table cell."""

    pixels: np.ndarray
    """uint8: grey (height, width), or colour (height, width, 3 or 4)."""
    alt: str
    lines: Sequence[str] = ()
    is_line: bool = False
    """Whether it is a line of writing, which keeps its own width."""

    def __html__(self) -> Markup:
        png = io.BytesIO()
        Image.fromarray(self.pixels).save(png, "PNG")
        return Markup('<div class="{}"><img src="{}" alt="{}">{}</div>').format(
            "tile" + " line" * self.is_line,
            data_url(png.getvalue(), "image/png"),
            self.alt,
            each("<span>{}</span>", zip(self.lines)),
        )


@dataclass(frozen=True)
class Gallery:
    """Tiles in rows that wrap to the page's width."""

    tiles: Sequence[Tile]
    caption: str = ""
    small: bool = False
    folded: bool = False
    paired: bool = False
    """Whether each two tiles belong together."""

    def __html__(self) -> Markup:
        kind = "gallery" + " small" * self.small + " paired" * self.paired
        tiles = Markup('<div class="{}">{}</div>').format(kind, Markup().join(self.tiles))
        return _captioned(tiles, self.caption, self.folded)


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

    def __html__(self) -> Markup:
        shown, caption = self.frame.iloc[: self.most_rows], self.caption
        if len(shown) < len(self.frame):
            caption += f" (the first {len(shown):,} of {len(self.frame):,})"
        columns = [self._column(name, values) for name, values in shown.items()]
        head, *body = (Markup().join(row) for row in zip(*columns, strict=True))
        table = Markup(
            '<div class="scroll" tabindex="0"><table{}><thead><tr>{}</tr></thead>'
            "<tbody>{}</tbody></table></div>"
        ).format(
            Markup(" data-sortable") if self.sortable else "", head, each("<tr>{}</tr>", zip(body))
        )
        return _captioned(table, caption, self.folded)

    def _column(self, name: Any, values: pd.Series) -> list[Markup]:
        """The heading, then each cell."""
        if values.dtype.kind not in "iuf":
            cells = [
                Markup("<td>{}</td>").format(cell) for cell in values.astype(object).fillna("")
            ]
            return [Markup('<th scope="col">{}</th>').format(name), *cells]
        style = self.formats.get(name, ".4g" if values.dtype.kind == "f" else ",")
        largest = values.max()

        def cell(value: float) -> Markup:
            if pd.isna(value):
                return Markup('<td class="number">–</td>')
            text = style(value) if callable(style) else format(value, style)
            if name in self.bars and largest > 0:
                bar = Markup('<span class="bar" style="--share:{:.1%}">{}</span>')
                text = bar.format(value / largest, text)
            return Markup('<td class="number" data-value="{}">{}</td>').format(value, text)

        return [Markup('<th scope="col" class="number">{}</th>').format(name), *map(cell, values)]


class Row:
    """Blocks side by side, or one under another where the page is narrow."""

    def __init__(self, *blocks: Block) -> None:
        self.blocks = blocks

    def __html__(self) -> Markup:
        return Markup('<div class="row">{}</div>').format(Markup().join(self.blocks))
