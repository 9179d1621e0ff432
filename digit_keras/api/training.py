"""From settings to a finished run."""

from typing import Any

from digit_keras.api.run import Run
from digit_keras.config import Config
from digit_keras.engine.plan import make_plan
from digit_keras.environment import load_keras
from digit_keras.records.claim import claim


def train(**settings: Any) -> Run:
    """Train a model, and leave a run folder with the model, a submission and a report.

    The settings are the fields of `Config`, such as `arch="big"`. With a `run_name` that was used
    before for the same settings and data, this returns that run, after finishing it if need be.
    """
    plan = make_plan(Config.from_settings(settings))
    intent = plan.intent()
    if callable(plan.config.arch) or plan.config.device == "gpu":
        intent |= _pipeline().check_with_keras(plan)
    with claim(intent) as folder:
        if not folder.is_done:
            _pipeline().carry_out(plan, intent, folder)
        run = Run(folder.path)
        if not folder.report_path.exists():
            run.write_report()
    return run


def _pipeline() -> Any:
    """Importing Keras takes seconds, so it waits until all that can be refused without it was."""
    load_keras()
    from digit_keras.engine import pipeline

    return pipeline
