"""What it takes to repeat a run."""

import re
import shlex
from itertools import chain
from typing import Any

from digit_keras.analysis.results import Results
from digit_keras.records.run_folder import Record
from digit_keras.report.blocks import Code, Facts, Row
from digit_keras.report.page import Section

# These do not change the result, and the same run_name would only return the finished run.
_NOT_REPEATED = ("run_name", "reports_dir", "workers")


def command(record: Record, **changes: Any) -> str:
    """The shell command that trains with a run's settings, or Python where no command can."""
    settings = {
        name: value
        for name, value in {**record["config"], **changes}.items()
        if value is not None and name not in _NOT_REPEATED
    }
    if "start_from" in settings:
        del settings["arch"]
    # run.json has only the type of pictures in memory, as in "<ndarray>", and a function's name.
    variables = {
        name: name for name, value in settings.items() if re.fullmatch(r"<\w+>", str(value))
    }
    if record["arch_fingerprint"]:
        variables["arch"] = settings["arch"]
    if variables:
        arguments = (
            f"{name}={variables.get(name, repr(value))}" for name, value in settings.items()
        )
        return f"digit_keras.train({', '.join(arguments)})"
    options = [
        (f"--{name.replace('_', '-')}", text) for name, text in _as_strings(settings).items()
    ]
    return shlex.join(["digit-keras", "train", *chain.from_iterable(options)])


def record(run: Results) -> Section:
    facts = run.record
    machine = dict(facts["environment"])
    versions = machine.pop("versions")
    # The report's own time is not known until it is written.
    seconds = {step: f"{facts['seconds'][step]:,.2f} s" for step in ("load", "train", "evaluate")}
    if facts["resumed_from_step"]:
        seconds["resumed from step"] = f"{facts['resumed_from_step']:,}"
    return Section(
        "record",
        "Repeat this run",
        [
            "With the same data, versions and machine, this gives the same predictions:",
            Code(command(facts)),
            Row(
                Facts(_as_strings(facts["config"]), "Settings"),
                Facts(_as_strings({**machine, **versions}), "Hardware and versions"),
            ),
            Row(
                Facts(seconds, "Timings"),
                Facts(_as_strings(facts["data"]["fingerprints"]), "Data fingerprints"),
            ),
        ],
    )


def _as_strings(values: dict[str, Any]) -> dict[str, str]:
    return {
        name: str(value).lower() if value is None or isinstance(value, bool) else str(value)
        for name, value in values.items()
    }
