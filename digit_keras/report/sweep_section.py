"""The section that opens a sweep's page."""

import pandas as pd

from digit_keras.analysis.metrics import counted
from digit_keras.report.blocks import Lead, Note, Table
from digit_keras.report.page import Section

_FORMATS = dict.fromkeys(["Accuracy", "Lowest", "Highest"], ".2%") | {
    "Rank": ".0f",
    "Log loss": ".4f",
    "Seconds": ",.1f",
}


def sweep_section(ranking: pd.DataFrame, verdict: str, compared: int) -> Section:
    """`compared` is how many of the best settings the rest of the page goes on to compare."""
    diverged = int(ranking["diverged"].sum())
    table = (ranking if diverged else ranking.drop(columns="diverged")).rename(columns=str.title)
    table = table.rename(columns={"Loss": "Log loss"})
    return Section(
        "sweep",
        "The sweep",
        [
            Lead(verdict),
            Table(
                table,
                caption="Means over the seeds, with the lowest and the highest accuracy. Log loss "
                "is the finished model's, without the label smoothing that the curves may include.",
                formats=_FORMATS,
                sortable=True,
                highest_first=["Accuracy", "Lowest", "Highest"],
            ),
            Note(
                f"{counted(diverged, 'run')} diverged",
                "The loss became NaN or infinite, so those settings have no rank.",
                warning=True,
            )
            if diverged
            else None,
            "Test data plays no part here. The winner of many tries looks a little better on the "
            "validation data than it is, so quote the test score in its own report.",
            f"The rest of this page looks closely at {counted(compared, 'run')}: the first seed "
            "of each of the best settings. One seed may put them in another order than the means.",
        ],
    )
