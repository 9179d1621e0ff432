"""Sections, and the offline page that nbconvert makes of them."""

import base64
import hashlib
import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from markupsafe import Markup

from digit_keras.files import write_text
from digit_keras.report.blocks import Block, Link


@cache
def _template_file(name: str) -> str:
    return (Path(__file__).parent / "template" / name).read_text(encoding="utf-8")


class Section:
    """A titled part of a page, which also displays itself in a notebook.

    `key` is its stable name and its anchor. Among `blocks`, a string is a paragraph, and None or
    "" is left out.
    """

    def __init__(self, key: str, title: str, blocks: Iterable[Block | str | None]) -> None:
        self.key, self.title = key, title
        body = Markup().join(
            Markup("<p>{}</p>").format(block) if isinstance(block, str) else block
            for block in blocks
            if block
        )
        # The last two classes keep a notebook from reading "$" in a name as mathematics.
        self.html = Markup(
            '<section id="{}" class="dk tex2jax_ignore mathjax_ignore"><h2>{}</h2>{}</section>'
        ).format(key, title, body)

    def __repr__(self) -> str:
        return f"<Section {self.key}: {self.title}>"

    def _repr_html_(self) -> str:
        # Links lead from the page's folder, so from a notebook they would lead nowhere.
        html = re.sub(r"<a href=[^>]*>|</a>", "", self.html)
        return f"<style>{_template_file('section.css')}</style>{html}"


def write_page(
    path: str | Path,
    title: str,
    sections: Sequence[Section],
    *,
    subtitle: str = "",
    links: Sequence[Link] = (),
) -> None:
    """Write `sections` as one HTML file, which may load nothing and run only our table sorter."""
    # Imported here: displaying sections in a notebook needs neither.
    import nbformat
    from nbconvert import TemplateExporter

    notebook = nbformat.from_dict(
        {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [*map(_cell, sections)]}
    )
    script = _template_file("sort.js") if any(" data-sortable>" in s.html for s in sections) else ""
    page = {
        "title": title,
        "subtitle": subtitle,
        "links": links,
        "style": _template_file("section.css") + _template_file("page.css"),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    exporter = TemplateExporter(
        raw_template=_template_file("page.html.j2"), default_preprocessors=[]
    )
    html, _ = exporter.from_notebook_node(notebook, resources={"page": page})
    write_text(Path(path), html)


def _cell(section: Section) -> dict[str, object]:
    """The notebook cell that has displayed `section`."""
    output = {"output_type": "display_data", "data": {"text/html": section.html}, "metadata": {}}
    return {
        "cell_type": "code",
        "source": "",
        "execution_count": None,
        "metadata": {"key": section.key, "heading": section.title},
        "outputs": [output],
    }
