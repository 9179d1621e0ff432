"""From settings, or from a trained model, to finished runs."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, overload

from digit_keras import converters
from digit_keras.api.arguments import AnyPath
from digit_keras.api.finding import find_runs
from digit_keras.api.run import Run
from digit_keras.api.showing import update_index
from digit_keras.config import SETTINGS, Config
from digit_keras.data.readers.given import Source
from digit_keras.data.sources import Dataset
from digit_keras.data.splits import split
from digit_keras.engine.blending import blend_runs
from digit_keras.engine.pipeline import train_runs
from digit_keras.engine.plan import Plan, dataset_for
from digit_keras.errors import SettingError, TrainingError
from digit_keras.messages import print_notes
from digit_keras.records.destinations import INDEX_NAME
from digit_keras.records.run_folder import RunFolder
from digit_keras.status import status


class _TakesSettings[**P](Protocol):
    @overload
    def __call__(self, config: Config, /, **changes: Any) -> Run: ...
    @overload
    def __call__(self, *args: P.args, **settings: P.kwargs) -> Run: ...


def _with_settings_of[**P](config: Callable[P, Config]) -> Callable[[Any], _TakesSettings[P]]:
    """Show Config's fields as a function's arguments: to editors, to `help` and to Jupyter."""

    def decorate(function: Any) -> Any:
        first, _ = inspect.signature(function).parameters.values()
        parameters = [first, *inspect.signature(config).parameters.values()]
        plain = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
        function.__signature__ = inspect.Signature(plain, return_annotation=Run)
        meanings = "".join(f"\n    {name}: {meaning}." for name, meaning in SETTINGS.items())
        function.__doc__ = f"{inspect.getdoc(function)}\n\nSettings:{meanings}"
        return function

    return decorate


@_with_settings_of(Config)
def train(config: Config | None = None, /, **settings: Any) -> Run:
    """Train a model, and leave a run folder with the model, a submission and a report.

    Give settings, a `Config`, or both. `arch` may also be a Keras model, or a function of no
    arguments or of the number of classes; a copy is trained. With a `run_name` that was used
    before for the same settings and data, this returns that run, after finishing it if need be.

    Example:

        run = dk.train(arch="big", epochs=2)
    """
    if config is not None and not isinstance(config, Config):
        raise converters.impossible("The first argument", config, "a dk.Config; name the others")
    [outcome] = train_together([(config or Config()).changed(settings)])
    if isinstance(outcome, TrainingError):
        raise outcome
    return outcome


def train_together(
    configs: Sequence[Config],
    name: str | None = None,
    check: Callable[[Plan], None] = lambda plan: None,
) -> list[Run | TrainingError]:
    """Train runs on one split and one set of workers. A run that diverged gives its error."""
    outcomes: dict[int, Run | TrainingError] = {}

    def on_end(number: int, folder: RunFolder, divergence: TrainingError | None) -> None:
        outcomes[number] = divergence or _reported(folder)
        if len(outcomes) < len(configs):
            update_index(Path(configs[0].reports_dir))

    with _updating_index(configs[0].reports_dir):
        train_runs(configs, on_end, check=check, name=name)
    return [outcomes[number] for number in range(len(configs))]


@status("Reading the data")
def load_dataset(
    data: Source | None = None,
    test_data: Source | None = None,
    *,
    validation: float = 0.1,
    split_seed: int = 0,
    labels: Any = None,
    invert: bool | None = None,
    transpose: bool | None = None,
) -> Dataset:
    """Read pictures and split them just as `dk.train` does, for training of your own.

    The result has `train`, `validation` and `test` (None where there are no such pictures), and
    `classes`. Training pictures that are also in the test data are left out. `dk.to_tf_dataset`
    and `data.arrays(split)` give a part in the form that `model.fit` takes.

    Args:
        data: All that `dk.train` takes as data; else Kaggle's if mounted, else MNIST.
        test_data: What to score and submit; else what lies beside `data`.
        validation: The share to hold out, stratified, unless the data has a validation part.
        split_seed: Fixes which pictures those are.
        labels, invert, transpose: As in `dk.train`.

    Example:

        data = dk.load_dataset("digit-recognizer", validation=0.1)
    """
    config = Config(data=data, test_data=test_data, validation=validation, split_seed=split_seed)
    config = config.changed({"labels": labels, "invert": invert, "transpose": transpose})
    dataset, share = dataset_for(config), config.recipe_for().validation
    parts = split(dataset, validation=share, folds=0, seed=config.split_seed)
    train, held_out = map(parts.pool.take, parts.parts[0])
    print_notes(notes := dataset.notes + parts.notes)
    return replace(
        dataset,
        train=train,
        validation=held_out or None,
        test_copies=parts.test_copies,
        notes=notes,
    )


@status("Scoring")
def record(
    model: Any,
    data: Dataset,
    history: Any = None,
    *,
    seconds: float | None = None,
    run_name: str | None = None,
    reports_dir: AnyPath = Config.reports_dir,
) -> Run:
    """Make a whole run folder, with a submission and a report, for a model that you have trained.

    Args:
        model: Any Keras model that `dk.train` takes. It is left as it is.
        data: What `dk.load_dataset` returned. The scores are fair only if the model was trained
            on `data.train` alone.
        history: What `model.fit` returned, or a list of numbers for each metric.
        seconds: How long the training took, for comparisons.
        run_name: The run's folder; else the model's name and the time.
        reports_dir: Where run folders go.

    Example:

        run = dk.record(model, data, model.fit(train, validation_data=validation))
    """
    if not hasattr(model, "layers"):
        raise converters.impossible("model", model, "a trained Keras model")
    if not isinstance(data, Dataset):
        raise converters.impossible("data", type(data), "what dk.load_dataset returns")
    from digit_keras.engine.recording import record_model

    config = Config(arch=model, run_name=run_name, reports_dir=reports_dir)
    seconds = None if seconds is None else converters.positive("seconds", seconds)
    with _updating_index(config.reports_dir):
        return _with_notes_printed(_reported(record_model(config, data, history, seconds)))


@status("Blending")
def blend(
    runs: AnyPath | Iterable[AnyPath],
    *,
    run_name: str | None = None,
    reports_dir: AnyPath = Config.reports_dir,
) -> Run:
    """Average finished runs' probabilities, into a run with its own model, submission and report.

    The runs must share their classes and test data. The blend has a validation score if they also
    held out the same pictures.

    Args:
        runs: `Run`s, paths, or names inside `reports_dir`: a list, or text with commas.
        run_name: The blend's folder; else "blend" and the time.
        reports_dir: Where run folders go.

    Example:

        both = dk.blend([dk.train(arch="big"), dk.train(arch="fast")])
    """
    config = Config(run_name=run_name, reports_dir=reports_dir)
    folders = find_runs(runs, Path(config.reports_dir))
    if len(folders) < 2:
        raise SettingError("A blend needs at least two finished runs, such as 'first,second'.")
    with _updating_index(config.reports_dir):
        return _with_notes_printed(_reported(blend_runs([*map(RunFolder, folders)], config)))


def _reported(folder: RunFolder) -> Run:
    run = Run(folder.path)
    if not folder.report_path.exists():
        if not folder.path.with_name(INDEX_NAME).exists():  # or the report could not link to it
            update_index(folder.path.parent)
        run.write_report()
    return run


def _with_notes_printed(run: Run) -> Run:
    print_notes(run.record["notes"])
    return run


@contextmanager
def _updating_index(reports_dir: str | PathLike[str]) -> Iterator[None]:
    """A run that fails is listed too, but a refusal that made no folder changes nothing."""
    try:
        yield
    finally:
        if any(Path(reports_dir).glob("*/run.json")):
            update_index(Path(reports_dir))
