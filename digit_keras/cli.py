"""The `digit-keras` command: a thin layer over the Python interface."""

import inspect
import io
import sys
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

import digit_keras as dk
from digit_keras.config import SETTINGS, Config
from digit_keras.converters import flag
from digit_keras.errors import DigitKerasError
from digit_keras.notebook_files import copy_notebooks

app = typer.Typer(
    help=dk.__doc__, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)

RunArgument = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder")]
ReaderArgument = Annotated[
    Path, typer.Argument(metavar="RUN", help="A run folder, or an exported ONNX or LiteRT file")
]
PageOption = Annotated[Path | None, typer.Option(help="The HTML page to write")]

LabelsOption = Annotated[str | None, typer.Option(help=SETTINGS["labels"], metavar="")]
InvertOption = Annotated[str | None, typer.Option(help=SETTINGS["invert"], metavar="")]
TransposeOption = Annotated[str | None, typer.Option(help=SETTINGS["transpose"], metavar="")]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace a file of your own")]


def with_settings[Command: Callable[..., None]](command: Command) -> Command:
    """Give a command's `**settings` one option per setting. Config converts and checks the text."""
    signature = inspect.signature(command)
    own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    options = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=typer.Option(None, help=meaning, metavar="", show_default=_default(name)),
            annotation=str | None,
        )
        for name, meaning in SETTINGS.items()
        if name not in signature.parameters
    ]
    command.__signature__ = signature.replace(parameters=own + options)  # type: ignore[attr-defined]
    return command


def _default(name: str) -> str | bool:
    default = getattr(Config, name)
    return False if default is None else str(default).lower()


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def _print_page(page: Any) -> None:
    print(page)
    print(f"Report: {page.path}")


@app.command()
@with_settings
def train(**settings: Any) -> None:
    """Train a model, and leave a run folder with the model, a submission and a report."""
    _print_run(dk.train(**settings))


def _print_run(run: "dk.Run") -> None:
    print(run)
    print(f"Report: {run.folder.report_path}")
    if run.folder.submission_path.exists():
        print(f"Submission: {run.folder.submission_path}")
    if run.record["data"]["bundled"]:
        print(
            "That submission is for MNIST's 10,000 test pictures, not the Kaggle competition's. "
            "For those, add: --data path/to/digit-recognizer"
        )


@app.command()
def predict(
    run: ReaderArgument,
    inputs: Annotated[list[Path], typer.Argument(help="Pictures, folders or tables")],
    out: Annotated[Path | None, typer.Option(help="The CSV to write; else it is printed")] = None,
    report: Annotated[Path | None, typer.Option(help="Also write this HTML page")] = None,
    invert: InvertOption = None,
    transpose: TransposeOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Read pictures with a finished run. Exits with 1 if any file could not be read."""
    from digit_keras.api.predicting import predict
    from digit_keras.api.run import open_reader

    taken: dict[str, Any] = {"invert": invert, "transpose": transpose, "overwrite": overwrite}
    guesses = predict(open_reader(run), inputs, out=out, report=report, **taken)
    if out is None:
        print(guesses.csv_text(), end="")
    if guesses.failures:
        sys.exit("\n".join(f"Error: {failure}" for failure in guesses.failures))


@app.command()
def evaluate(
    run: RunArgument,
    data: Annotated[Path, typer.Argument(help="Labelled pictures: a file, folder or zip")],
    out: PageOption = None,
    labels: LabelsOption = None,
    invert: InvertOption = None,
    transpose: TransposeOption = None,
) -> None:
    """Score a finished run on labelled pictures that it was not trained on."""
    taken: dict[str, Any] = {"labels": labels, "invert": invert, "transpose": transpose}
    evaluation = dk.open_run(run).evaluate(data, out, **taken)
    _print_page(evaluation) if out else print(evaluation)


@app.command()
def blend(
    runs: Annotated[list[Path], typer.Argument(help="Finished run folders")],
    run_name: Annotated[str | None, typer.Option(help="Its folder; else blend and time")] = None,
    reports_dir: Annotated[Path, typer.Option(help=SETTINGS["reports_dir"])] = Path("reports"),
) -> None:
    """Average finished runs into one, with its own model, submission and report."""
    _print_run(dk.blend(runs, run_name=run_name, reports_dir=reports_dir))


@app.command()
@with_settings
def compare(
    runs: Annotated[list[Path] | None, typer.Argument(help="Finished run folders")] = None,
    archs: Annotated[str | None, typer.Option(help="Train these first: small,big")] = None,
    out: PageOption = None,
    **settings: Any,
) -> None:
    """Compare finished runs, or train several architectures on one split and compare them."""
    _print_page(dk.compare(runs, archs=archs, out=out, **_given(settings)))


@app.command()
@with_settings
def sweep(
    grid: Annotated[list[str], typer.Argument(help="Settings to try: arch=tiny,fast epochs=1,2")],
    seeds: Annotated[int, typer.Option(help="Runs for each combination")] = 3,
    out: PageOption = None,
    **settings: Any,
) -> None:
    """Try a grid of settings over several seeds, and rank them on validation data."""
    from digit_keras.api.sweeping import parse_grid

    _print_page(dk.sweep(parse_grid(grid), seeds=seeds, out=out, **_given(settings)))


@app.command()
def explore(
    data: Annotated[str | None, typer.Option(help=SETTINGS["data"])] = None,
    test_data: Annotated[str | None, typer.Option(help=SETTINGS["test_data"])] = None,
    out: PageOption = None,
    labels: LabelsOption = None,
    invert: InvertOption = None,
    transpose: TransposeOption = None,
) -> None:
    """Show what is in a data set, and what is wrong with it."""
    taken: dict[str, Any] = {"labels": labels, "invert": invert, "transpose": transpose}
    _print_page(dk.explore(data, test_data, out=out, **taken))


@app.command()
def export(
    run: RunArgument,
    format: Annotated[str, typer.Option(help="onnx, litert or savedmodel")],
    out: Annotated[Path, typer.Option(help="The file, or for savedmodel the folder, to write")],
    int8: Annotated[bool, typer.Option("--int8", help="Quantise a litert model")] = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Export a run's model, and check it against Keras in its real runtime."""
    print(dk.open_run(run).export(format, out, int8=int8, overwrite=overwrite))


@app.command()
def demo(
    run: ReaderArgument,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Else the first free from 7860")
    ] = None,
) -> None:
    """Try a run in a browser: draw, upload or photograph. Only this machine can open the page."""
    from digit_keras.api.run import open_reader

    page = open_reader(run).demo(port)
    print(f"Open {page.local_url} in a browser. Press Ctrl+C to stop.", flush=True)
    page.block_thread()


@app.command()
def kaggle(
    folder: Annotated[Path, typer.Argument(help="Where to write it")],
    notebook: Annotated[
        str, typer.Option(help="train, build_your_own, compare or from_scratch")
    ] = "train",
    user: Annotated[str | None, typer.Option(help="Your Kaggle user name")] = None,
) -> None:
    """Write a self-contained notebook and its metadata, for Kaggle with the internet off."""
    from digit_keras.kaggle import write_kernel

    print(write_kernel(folder, notebook=notebook, user=user))


@app.command()
def report(run: RunArgument) -> None:
    """Draw a run's report again."""
    print(dk.open_run(run).write_report())


@app.command()
def notebooks(folder: Annotated[Path, typer.Argument(help="Where to put them")]) -> None:
    """Copy the notebooks out of the installed package."""
    for path in copy_notebooks(folder):
        print(path)


def _with_switch_values(words: list[str]) -> list[str]:
    """Let `--tta` alone mean `--tta true`."""
    flags = (each.name for each in fields(Config) if each.metadata["convert"] is flag)
    switches = {f"--{name.replace('_', '-')}" for name in flags}
    return [
        f"{word}=true" if word in switches and following.startswith("--") else word
        for word, following in zip(words, [*words[1:], "--"], strict=False)
    ]


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Redirected on Windows, it would be cp1252.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Typer expands *.png on Windows only if it takes the words from here.
    sys.argv[1:] = _with_switch_values(sys.argv[1:])
    try:
        app(prog_name="digit-keras")
    except (DigitKerasError, OSError) as error:
        sys.exit(f"Error: {error}")
