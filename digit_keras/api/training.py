"""From settings to finished runs."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from digit_keras.api.run import Run
from digit_keras.config import Config
from digit_keras.engine.plan import Plan, make_plan, plan_like
from digit_keras.engine.workers.pools import connect
from digit_keras.environment import load_keras
from digit_keras.errors import RunError, TrainingError
from digit_keras.records.claim import claim
from digit_keras.records.run_folder import Record, RunFolder


def train(**settings: Any) -> Run:
    """Train a model, and leave a run folder with the model, a submission and a report.

    The settings are the fields of `Config`, such as `arch="big"`. With a `run_name` that was used
    before for the same settings and data, this returns that run, after finishing it if need be.
    """
    [outcome] = train_plans([make_plan(Config.from_settings(settings))])
    if isinstance(outcome, TrainingError):
        raise outcome
    return outcome


def plans_on_one_split(configs: Sequence[Config]) -> list[Plan]:
    """Plans that share one reading of the data and one split."""
    shares = {config.recipe_for().validation for config in configs}
    if len(shares) > 1:  # The classic recipe holds out less for the mlp than for the rest.
        configs = [replace(config, validation=max(shares)) for config in configs]
    first = make_plan(configs[0])
    return [plan_like(first, config) for config in configs]


def train_plans(plans: Sequence[Plan], run_name: str | None = None) -> list[Run | TrainingError]:
    """Check all the plans, then train them together. A run that diverged gives its error.

    They must share their data, `workers` and `reports_dir`. `run_name` is what resumes them all.
    """
    config, intents = plans[0].config, [_checked_intent(plan) for plan in plans]
    outcomes: dict[RunFolder, Run | TrainingError] = {}

    def on_end(folder: RunFolder, divergence: TrainingError | None) -> None:
        outcomes[folder] = divergence or _reported(folder)
        if len(outcomes) < len(unfinished):  # after the last, the stack does it
            _update_index(config.reports_dir)

    with ExitStack() as stack:
        folders = [stack.enter_context(claim(intent)) for intent in intents]
        stack.callback(_update_index, config.reports_dir)
        unfinished = [
            run for run in zip(plans, intents, folders, strict=True) if not run[-1].is_done
        ]
        if unfinished:
            stack.enter_context(_telling_how_to_go_on(run_name or folders[0].name))
            with connect(config.workers) as workers:
                _pipeline().carry_out(unfinished, workers, on_end)
        return [outcomes.get(folder) or _reported(folder) for folder in folders]


def _checked_intent(plan: Plan) -> Record:
    if callable(plan.config.arch) or plan.config.device == "gpu":
        return plan.intent() | _pipeline().check_with_keras(plan)
    return plan.intent()


def _pipeline() -> Any:
    """Importing Keras takes seconds, so it waits until all that can be refused without it was."""
    load_keras()
    from digit_keras.engine import pipeline

    return pipeline


def _reported(folder: RunFolder) -> Run:
    run = Run(folder.path)
    if not folder.report_path.exists():
        run.write_report()
    return run


def _update_index(reports_dir: str) -> None:
    try:
        from digit_keras.report.index import write_index

        write_index(reports_dir)
    except Exception as error:  # the run's own result or error matters more
        print(f"The list of runs in {reports_dir} was not updated: {error}", file=sys.stderr)


@contextmanager
def _telling_how_to_go_on(run_name: str) -> Iterator[None]:
    advice = f"train again with the same settings and run_name={run_name!r} to go on"
    try:
        yield
    except KeyboardInterrupt:
        print(f"Interrupted. The checkpoints are kept: {advice}.", file=sys.stderr)
        raise
    except (OSError, BrokenExecutor) as error:
        raise RunError(f"The run stopped: {error}. Mend that, then {advice}.") from error
