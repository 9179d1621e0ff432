"""The list of the runs in a reports folder."""

from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from digit_keras.analysis.metrics import counted
from digit_keras.files import printable
from digit_keras.records.run_folder import RunFolder
from digit_keras.report.blocks import Link, Table
from digit_keras.report.page import Section, write_page

_INDEX_MARKER = b'<section id="runs" class="dk '
_COLUMNS = [
    *("Run", "Status", "Test", "Validation", "Seconds"),
    *("Arch", "Recipe", "Epochs", "Started", "Data"),
]
_FORMATS = {"Test": ".2%", "Validation": ".2%", "Seconds": ",.1f"}
_UNBREAKABLE = str.maketrans("- ", "\u2011\u00a0")


def write_index(reports_dir: str | Path) -> Path | None:
    """Write index.html, newest run first. If someone else's file has that name, leave it."""
    path = Path(reports_dir) / "index.html"
    # Without the lock, a run that listed the folder earlier could write later.
    with FileLock(path.with_name(".index.lock")):
        if path.exists() and not (path.is_file() and _INDEX_MARKER in path.read_bytes()):
            return None
        rows = [row for folder in sorted(path.parent.iterdir()) if (row := _row(folder))]
        rows.sort(key=lambda row: row.get("Started", ""), reverse=True)
        text = (
            "Click a heading to sort. Scores from different data say nothing about which model is "
            "better. To test whether two runs really differ, use digit-keras compare."
        )
        table = Table(pd.DataFrame(rows, columns=_COLUMNS), formats=_FORMATS, sortable=True)
        section = Section("runs", counted(len(rows), "run"), [text, table] if rows else [])
        write_page(path, "Runs", [section])
    return path


def _row(path: Path) -> dict[str, Any] | None:
    folder, name = RunFolder(path), printable(path.name)
    try:
        if not folder.record_path.is_file():
            return None
        linked = name == path.name and folder.report_path.is_file()
        return {"Run": Link(name, f"{name}/report.html") if linked else name, **_facts(folder)}
    except Exception:  # Whatever is wrong with one folder, the others must still be listed.
        return {"Run": name, "Status": "unreadable"}


def _facts(folder: RunFolder) -> dict[str, Any]:
    record = folder.manifest
    config, done = record["config"], folder.record if folder.is_done else None
    scores, seconds = (done["scores"], done["seconds"]["train"]) if done else ({}, None)
    started = datetime.fromisoformat(record["started"]).astimezone()
    source = record["data"]["source"]
    return {
        "Status": printable(record["status"]),
        **{split.title(): float(score["accuracy"]) for split, score in scores.items() if score},
        **({"Seconds": float(seconds)} if seconds else {}),
        "Arch": printable(config["arch"]),
        "Recipe": printable(config["recipe"] or record["origin"]),
        "Epochs": float(config["epochs"] or "nan"),
        "Started": f"{started:%Y-%m-%d %H:%M:%S}".translate(_UNBREAKABLE),
        "Data": printable("/".join(Path(source).parts[-2:])),
    }
