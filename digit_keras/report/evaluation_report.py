"""The page for a run's score on new labelled pictures."""

from digit_keras.analysis.metrics import headline
from digit_keras.analysis.results import Results
from digit_keras.report.blocks import Lead
from digit_keras.report.page import Section
from digit_keras.report.run_sections import diagnostics, error_analysis
from digit_keras.report.run_sections.common import Evidence
from digit_keras.report.run_sections.summary import by_character, most_confused_pair


def evaluation_sections(run: Results, evidence: Evidence, left_out: str) -> list[Section]:
    lead = Lead(f"{headline(run.scores['test'], 'test', run.record)}.")
    return [
        Section("summary", "Summary", [lead, by_character(run), most_confused_pair(run), left_out]),
        error_analysis.classes(run),
        error_analysis.errors(run, evidence),
        error_analysis.labels(run, evidence),
        *([diagnostics.calibration(run)] if run.reads_numbers else []),
    ]
