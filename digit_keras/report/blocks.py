"""What a section is made of.

An untrusted notebook drops the style sheet but keeps `style` attributes, so those hold the layout
that a block cannot be read without.
"""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol
from urllib.parse import quote

import numpy as np
from markupsafe import Markup
from PIL import Image

from digit_keras.report.markup import captioned, data_url, each
from digit_keras.report.tables import Table as Table

_TILE, _SMALL_TILE, _TILE_IN_TABLE = 74, 42, 56
_LINE_ZOOM = 1.5
_WORD = '{}<span style="display:inline-block">{}</span>'


class Block(Protocol):
    def __html__(self) -> str: ...


@dataclass(frozen=True)
class Lead:
    """The answer, in large type."""

    text: str

    def __html__(self) -> Markup:
        return Markup('<p class="lead"><strong>{}</strong></p>').format(self.text)


@dataclass(frozen=True)
class Code:
    """A command or snippet to copy."""

    text: str

    def __html__(self) -> Markup:
        # Each word is a box, or a browser would break the line inside "--option".
        words = each(_WORD, re.findall(r"(\s*)(\S+)", self.text))
        return Markup('<pre style="white-space:pre-wrap"><code>{}</code></pre>').format(words)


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
        card = '<div style="flex-grow:1;padding:10px 14px"><small>{}</small> <b>{}</b></div>'
        cards = Markup('<div class="cards" style="display:flex;flex-wrap:wrap;gap:10px">{}</div>')
        return cards.format(each(card, self.values.items()))


@dataclass(frozen=True)
class Facts:
    """Names and values, one pair a line."""

    values: Mapping[str, object]
    caption: str = ""

    def __html__(self) -> Markup:
        line = (
            '<div style="display:flex;gap:12px;padding:3px 0;overflow-wrap:break-word">'
            '<dt style="width:40%;min-width:0">{}</dt><dd style="width:60%;min-width:0">{}</dd>'
            "</div>"
        )
        facts = Markup('<dl class="facts">{}</dl>').format(each(line, self.values.items()))
        return captioned(facts, self.caption)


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
        return self.html_at_width(_TILE_IN_TABLE)

    def html_at_width(self, width: int) -> Markup:
        png = io.BytesIO()
        Image.fromarray(self.pixels).save(png, "PNG")
        rows, columns = self.pixels.shape[:2]
        size = (
            round(_LINE_ZOOM * columns) if self.is_line else width * columns // max(rows, columns)
        )
        return Markup(
            '<div class="{}" style="width:{}px;max-width:100%;font-size:12px;line-height:1.35;'
            'text-align:center;overflow-wrap:break-word"><img src="{}" alt="{}" width="{}" '
            'style="max-width:100%;margin-bottom:3px">{}{}</div>'
        ).format(
            "tile" + " line" * self.is_line,
            max(size, width),
            data_url(png.getvalue(), "image/png"),
            self.alt,
            size,
            each("<div><b>{}</b></div>", zip(self.lines[:1])),
            each("<div>{}</div>", zip(self.lines[1:])),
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
        tiles = [tile.html_at_width(_SMALL_TILE if self.small else _TILE) for tile in self.tiles]
        pair = '<div style="display:flex;gap:2px;padding:3px;border:1px solid gray">{}{}</div>'
        gallery = Markup(
            '<div class="{}" style="display:flex;flex-wrap:wrap;gap:{}">{}</div>'
        ).format(
            "gallery" + " small" * self.small,
            "4px" if self.small else "12px 8px",
            each(pair, zip(tiles[::2], tiles[1::2], strict=True))
            if self.paired
            else Markup().join(tiles),
        )
        return captioned(gallery, self.caption, self.folded)


class Row:
    """Blocks side by side, or one under another where the page is narrow."""

    def __init__(self, *blocks: Block) -> None:
        self.blocks = blocks

    def __html__(self) -> Markup:
        return Markup('<div class="row">{}</div>').format(Markup().join(self.blocks))
