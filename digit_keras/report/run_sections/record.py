"""What it takes to repeat a run."""

import os
import re
import shlex
import subprocess
from itertools import chain
from typing import Any

import pandas as pd

from digit_keras.analysis.results import Results
from digit_keras.records.schema import RunRecord
from digit_keras.report.blocks import Code, Facts, Row, Table
from digit_keras.report.page import Section

# These do not change the result, and the same run_name would only return the finished run.
_NOT_REPEATED = ("run_name", "reports_dir", "workers")


def command(record: RunRecord, **changes: Any) -> str:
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
        return f"import digit_keras as dk\ndk.train({', '.join(arguments)})"
    options = [
        (f"--{name.replace('_', '-')}", text) for name, text in _as_strings(settings).items()
    ]
    return _for_the_shell(["digit-keras", "train", *chain.from_iterable(options)])


def _for_the_shell(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def record(run: Results) -> Section:
    facts = run.record
    machine = dict(facts["environment"])
    versions = machine.pop("versions")
    # The report's own time is not known until it is written.
    seconds = {
        step: f"{s:,.2f} s" for step, s in facts["seconds"].items() if s and step != "report"
    }
    if facts["resumed_from_step"]:
        seconds["resumed from step"] = f"{facts['resumed_from_step']:,}"
    ours = facts["origin"] == "trained"
    settings = {name: v for name, v in facts["config"].items() if ours or v is not None}
    return Section(
        "record",
        "Repeat this run",
        [
            *_how_to_repeat(facts),
            Row(
                Facts(_as_strings(settings), "Settings"),
                Facts(_as_strings({**machine, **versions}), "Hardware and versions"),
            ),
            Row(
                Facts(seconds, "Timings"),
                Facts(_as_strings(facts["data"]["fingerprints"]), "Data fingerprints"),
            ),
            Table(
                pd.DataFrame(recipe.items(), columns=["Name", "Value"]),
                "The whole recipe",
                folded=True,
            )
            if (recipe := _as_strings(facts["recipe"] or {}))
            else None,
        ],
    )


def _how_to_repeat(record: RunRecord) -> list[str | Code]:
    if record["origin"] == "recorded":
        return ["The training was not ours, so only your own code can repeat it."]
    if runs := record.get("blend_of"):
        return ["This blends the same runs:", Code(_for_the_shell(["digit-keras", "blend", *runs]))]
    text = "With the same data, versions and machine, this gives the same predictions:"
    return [text, Code(command(record))]


def _as_strings(values: dict[str, Any]) -> dict[str, str]:
    return {
        name: str(value).lower() if value is None or isinstance(value, bool) else str(value)
        for name, value in values.items()
    }
