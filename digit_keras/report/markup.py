"""The few ways in which HTML is put together.

Markup is only ever built by `Markup.format` and `Markup.join`, which escape what they are given.
So any text, from a class name to a path, shows as text.
"""

import base64
from collections.abc import Iterable

from markupsafe import Markup


def each(template: str, rows: Iterable[Iterable[object]]) -> Markup:
    """`template` filled in with each of `rows`, escaped."""
    return Markup().join(Markup(template).format(*row) for row in rows)


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def captioned(content: object, caption: str, folded: bool = False) -> Markup:
    if folded:
        return Markup("<details><summary>{}</summary>{}</details>").format(caption, content)
    heading = Markup("<figcaption>{}</figcaption>").format(caption) if caption else ""
    return Markup('<figure style="margin:1em 0">{}{}</figure>').format(heading, content)
