"""A matplotlib plot as a block of a page."""

import io
import warnings
from collections.abc import Callable

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from digit_keras.report.blocks import data_url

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
_LETTER_INCHES = 0.08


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
            ax = figure.add_axes((0, 0, 1, 1))
            draw(ax)
            _leave_margins(ax, *size)
            figure.savefig(svg, format="svg", dpi=160, metadata={"Date": None, "Creator": None})
        self.svg = svg.getvalue()

    def __html__(self) -> Markup:
        return Markup(
            '<figure class="chart"><figcaption>{}</figcaption>'
            '<img src="{}" alt="{}" width="{:.0f}" height="{:.0f}"></figure>'
        ).format(
            self.caption,
            data_url(self.svg, "image/svg+xml"),
            self.alt,
            *(96 * inches for inches in self.size),
        )


def _leave_margins(ax: Axes, width: float, height: float) -> None:
    """Make room for the labels from their lengths: matplotlib's own layouts draw twice."""
    slanted = ax.xaxis.majorTicks[0].label1.get_rotation() != 0
    left = 0.38 + _longest_tick_inches(ax.yaxis) if ax.axison else 0.1
    bottom = 0.36 + (_longest_tick_inches(ax.xaxis) if slanted else 0.14) if ax.axison else 0.1
    right, top = 0.22, 0.32 if ax.get_title() else 0.1
    ax.set_position(
        (left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height)
    )


def _longest_tick_inches(axis: Axis) -> float:
    labels = axis.get_major_formatter().format_ticks(list(axis.get_majorticklocs()))
    # Powers of ten are written in mathtext, whose source is far longer than what it shows.
    letters = [5 if label.startswith("$") else len(label) for label in labels]
    return _LETTER_INCHES * max(letters, default=0)
