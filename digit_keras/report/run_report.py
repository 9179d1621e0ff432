"""A run's report, made from its folder alone."""

from pathlib import Path

from digit_keras.analysis.results import Results
from digit_keras.messages import printable
from digit_keras.records.run_folder import RunFolder, find_run
from digit_keras.report.links import header_links
from digit_keras.report.page import Section, write_page
from digit_keras.report.run_sections import (
    diagnostics,
    error_analysis,
    numbers,
    record,
    summary,
    training,
)

ONLY_FOR_PICTURES = ("robustness", "inside")


def sections(folder: RunFolder) -> list[Section]:
    """The report's sections, in one order. A reader of numbers lacks ONLY_FOR_PICTURES."""
    run = Results(folder.record, folder.history, folder.predictions)
    evidence, of_lines = folder.arrays("evidence"), run.reads_numbers
    return [
        summary.summary(run, folder.path),
        (numbers.data if of_lines else training.data)(run, evidence),
        (numbers.augmentation if of_lines else training.augmentation)(run, evidence),
        training.model(run),
        training.training(run),
        error_analysis.classes(run),
        error_analysis.errors(run, evidence),
        error_analysis.labels(run, evidence),
        diagnostics.calibration(run),
        *(getattr(diagnostics, key)(run, evidence) for key in ONLY_FOR_PICTURES if not of_lines),
        (numbers.submission if of_lines else summary.submission)(run, evidence),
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
    page, reports = folder.report_path, folder.path.resolve().parent
    sources = [*filter(None, [config["start_from"]]), *facts.get("blend_of", ())]
    found = filter(None, (find_run(Path(source), reports) for source in sources))
    others = {f"Made from {printable(run.name)}": RunFolder(run).report_path for run in found}
    write_page(
        page, folder.name, drawn, subtitle=subtitle, links=header_links(page, reports, others)
    )
    return drawn
