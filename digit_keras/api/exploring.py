"""Looking at a data set before training on it."""

from os import PathLike
from pathlib import Path
from typing import Any

from digit_keras.analysis.survey import Survey
from digit_keras.api.showing import Page
from digit_keras.config import Config
from digit_keras.data.readers.given import Source
from digit_keras.engine.plan import dataset_for
from digit_keras.records.destinations import PAGE_TITLES, page_path
from digit_keras.report.survey_report import survey_sections
from digit_keras.status import status


class Exploration(Page):
    """A data set's page at `path`. `survey` has the whole tables behind it."""

    def __init__(self, survey: Survey, path: Path) -> None:
        self.survey = survey
        super().__init__(
            path,
            PAGE_TITLES["explore"],
            survey_sections(survey),
            survey.dataset.train.source,
            path.parent,
        )

    def __str__(self) -> str:
        findings = [f"{finding.title}: {finding.text}" for finding in self.survey.findings]
        return "\n".join([self.survey.headline, *(findings or ["No findings."])])


@status("Looking through the data")
def explore(
    data: Source | None = None,
    test_data: Source | None = None,
    *,
    labels: Any = None,
    invert: bool | None = None,
    transpose: bool | None = None,
    out: str | PathLike[str] | None = None,
    reports_dir: str | PathLike[str] = Config.reports_dir,
) -> Exploration:
    """Show what is in a data set and what is wrong with it, even if training would refuse it."""
    config = Config(data=data, test_data=test_data, reports_dir=reports_dir)
    config = config.changed({"labels": labels, "invert": invert, "transpose": transpose})
    path = page_path(out, config.reports_dir, "explore")
    return Exploration(Survey(dataset_for(config, strict=False)), path)
