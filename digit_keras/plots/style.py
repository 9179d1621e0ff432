"""What the plots share: colours, and how names and shares are written."""

from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import MaxNLocator

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
BLUE, RED = PALETTE[:2]
GREY = "#7a8594"
MARKERS = "os^Dv"


def axes(ax: Axes | None) -> Axes:
    """`ax`, or else pyplot's current axes."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.gca()


def plain(name: object, longest: int = 14) -> str:
    """`name` as short text that matplotlib takes literally: to it, "$" starts mathematics."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    if len(text) > longest:
        # Long names that belong together tend to differ at one end or the other.
        text = f"{text[: longest // 2]}…{text[longest // 2 - longest + 1 :]}"
    return text.replace("$", r"\$")


def name_ticks(axis: Axis, names: Iterable[object], size: float | None = None) -> None:
    """Put `names` at 0, 1, 2 and so on, turned where they would collide."""
    labels = [plain(name) for name in names]
    crowded = isinstance(axis, XAxis) and len(labels) * max(map(len, labels)) > 48
    axis.set_ticks(range(len(labels)), labels, size=size, rotation=90 if crowded else 0)


def percent_ticks(axis: Axis) -> None:
    """Write shares as percentages, at a few round values."""
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda share, _: f"{100 * share:.6g}%" if share < 1 + 1e-9 else "")
