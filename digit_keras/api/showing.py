"""A result that has a page, as Python and notebooks see it."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from digit_keras.errors import unknown
from digit_keras.records.destinations import INDEX_NAME
from digit_keras.records.outputs import remember
from digit_keras.report.index import write_index
from digit_keras.report.links import header_links, is_our_index
from digit_keras.report.page import Section, write_page


def show(sections: Mapping[str, Section], keys: Sequence[str]) -> None:
    """Display the sections with these keys in a notebook; with no keys, all."""
    from IPython.display import display

    for key in keys or sections:
        if key not in sections:
            raise unknown("section", key, sections)
        display(sections[key])


def publish(
    path: Path,
    title: str,
    sections: Sequence[Section],
    subtitle: str,
    reports: Path,
    links: Mapping[str, Path],
) -> None:
    """Write a page, and list it in the index beside it if there is one."""
    write_page(path, title, sections, subtitle=subtitle, links=header_links(path, reports, links))
    remember(path)
    if is_our_index(path.with_name(INDEX_NAME)):
        update_index(path.parent)


def update_index(reports: Path) -> None:
    try:
        write_index(reports)
    except Exception as error:  # the result or error at hand matters more
        print(f"The list of runs in {reports} was not updated: {error}", file=sys.stderr)


class Page:
    """Sections, and the HTML file at `path` if there is one. In a notebook it displays them."""

    def __init__(
        self,
        path: Path | None,
        title: str,
        sections: Sequence[Section],
        subtitle: str,
        reports: Path,
        links: Mapping[str, Path] = {},
    ) -> None:
        """The page links to the index of the folder `reports`, and to `links`."""
        if path:
            publish(path, title, sections, subtitle, reports, links)
        self.path = path
        self.sections = {section.key: section for section in sections}

    def show(self, *keys: str) -> None:
        """Display these sections in a notebook; by default, all."""
        show(self.sections, keys)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} at {self.path}>"

    def _repr_html_(self) -> str:
        return "".join(section._repr_html_() for section in self.sections.values())
