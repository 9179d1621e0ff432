"""The list of the runs in a reports folder."""

import re
from contextlib import suppress
from datetime import datetime
from html import unescape
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from digit_keras.analysis.metrics import counted
from digit_keras.messages import printable
from digit_keras.records.destinations import INDEX_NAME
from digit_keras.records.run_folder import RunFolder
from digit_keras.report.blocks import Link, Table
from digit_keras.report.links import is_our_index, link
from digit_keras.report.page import Section, write_page

_OUR_HEADER = re.compile(rb"(?s)\.dk .*<header>\n<h1>([^<]*)</h1>\n<p>([^<]*)</p>")
_HEADER_BYTES = 30_000
_COLUMNS = [
    *("Run", "Status", "Test", "Validation", "Seconds"),
    *("Arch", "Recipe", "Epochs", "Started", "Data"),
]
_FORMATS = {"Test": ".2%", "Validation": ".2%", "Seconds": ",.1f"}


def write_index(reports_dir: str | Path) -> Path | None:
    """Write index.html, newest run first. If someone else's file has that name, leave it."""
    path = Path(reports_dir) / INDEX_NAME
    # Without the lock, a run that listed the folder earlier could write later.
    with FileLock(path.with_name(".index.lock")):
        if path.exists() and not is_our_index(path):
            return None
        write_page(path, "Runs", [_runs(path.parent), *_other_pages(path)])
    return path


def _runs(reports: Path) -> Section:
    rows = [row for folder in sorted(reports.iterdir()) if (row := _row(folder))]
    rows.sort(key=lambda row: row.get("Started", ""), reverse=True)
    text = (
        "Click a heading to sort. Scores from different data say nothing about which model is "
        "better. To test whether two runs really differ, use digit-keras compare."
    )
    table = Table(
        pd.DataFrame(rows, columns=_COLUMNS),
        formats=_FORMATS,
        sortable=True,
        highest_first=["Test", "Validation", "Started"],
    )
    return Section("runs", counted(len(rows), "run"), [text, table] if rows else [])


def _other_pages(index: Path) -> list[Section]:
    rows = []
    for page in sorted(index.parent.glob("*.html")):
        with suppress(OSError), page.open("rb") as file:
            if page != index and (found := _OUR_HEADER.search(file.read(_HEADER_BYTES))):
                title, subtitle = (unescape(text.decode()) for text in found.groups())
                rows.append((link(printable(page.name), page, index), title, subtitle))
    table = Table(pd.DataFrame(rows, columns=["Page", "Kind", "Of"]))
    return [Section("pages", "Comparisons and other pages", [table])] if rows else []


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
        "Started": f"{started:%Y-%m-%d %H:%M:%S}".replace("-", "\u2011"),
        "Data": printable("/".join(Path(source).parts[-2:])),
    }
