"""A matplotlib plot as a block of a page."""

import io
import warnings
from collections.abc import Callable

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from digit_keras.report.markup import data_url

_INK, _RULE = "#3b4552", "#c5ccd6"
_STYLE = {
    "svg.fonttype": "none",  # The browser sets the text: quicker, smaller, and in any script.
    "svg.hashsalt": "digit_keras",
    "font.sans-serif": ["Arial", "DejaVu Sans"],
    "text.color": _INK,
    "text.hinting": "none",
    "axes.labelcolor": _INK,
    "axes.edgecolor": _RULE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": _RULE,
    "ytick.color": _RULE,
    "xtick.labelcolor": _INK,
    "ytick.labelcolor": _INK,
    "legend.frameon": False,
    "legend.fontsize": 9,
}


class Chart:
    """What `draw(ax)` draws, as SVG. The default size, in inches, stays legible on a phone."""

    def __init__(
        self,
        draw: Callable[[Axes], object],
        *,
        alt: str,
        caption: str = "",
        size: tuple[float, float] = (4.6, 3.1),
    ) -> None:
        self.alt, self.caption, self.size = alt, caption, size
        svg = io.BytesIO()
        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure = Figure(figsize=size)
            draw(figure.add_subplot())
            # Run once, not set on the figure, which would make savefig draw everything twice.
            TightLayoutEngine(pad=0.7).execute(figure)
            figure.savefig(svg, format="svg", dpi=160, metadata={"Date": None, "Creator": None})
        self.svg = svg.getvalue()

    def __html__(self) -> Markup:
        return Markup(
            '<figure class="chart" style="margin:1em 0"><figcaption>{}</figcaption>'
            '<img src="{}" alt="{}" width="{:.0f}" height="{:.0f}"></figure>'
        ).format(
            self.caption,
            data_url(self.svg, "image/svg+xml"),
            self.alt,
            *(96 * inches for inches in self.size),
        )
