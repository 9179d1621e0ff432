"""A run's report, made from its folder alone."""

from digit_keras.analysis.results import Results
from digit_keras.records.run_folder import RunFolder
from digit_keras.report.page import Section, write_page
from digit_keras.report.run_sections import diagnostics, error_analysis, record, summary, training


def sections(folder: RunFolder) -> list[Section]:
    """The report's sections. Every run has the same keys, in the same order."""
    run = Results(folder.record, folder.history, folder.predictions)
    evidence = folder.arrays("evidence")
    return [
        summary.summary(run),
        training.data(run, evidence),
        training.augmentation(run, evidence),
        training.model(run),
        training.training(run),
        error_analysis.classes(run),
        error_analysis.errors(run, evidence),
        error_analysis.labels(run, evidence),
        diagnostics.calibration(run),
        diagnostics.robustness(run, evidence),
        diagnostics.inside(run, evidence),
        summary.submission(run, evidence),
        record.record(run),
    ]


def write_run_report(folder: RunFolder) -> list[Section]:
    """Write the folder's report.html, and return its sections."""
    drawn, facts = sections(folder), folder.record
    config = facts["config"]
    recipe = f"the {config['recipe']} recipe".replace("the <Recipe>", "your own")
    what = {
        "trained": f"The {config['arch']} model, by {recipe}",
        "recorded": f"The {config['arch']} model, trained by its owner",
        "blended": "A blend of runs",
    }[facts["origin"]]
    subtitle = f"{what}, {facts['started'][:16].replace('T', ' at ')}"
    write_page(folder.report_path, folder.name, drawn, subtitle=subtitle)
    return drawn
