"""Run benchmark suites and write their tables into docs/benchmarks.md.

Usage: python -m benchmarks [SUITE ...]
"""

import argparse
import os
import re
import tempfile
from pathlib import Path

from benchmarks import commands, grid, reading, training, whole_numbers
from benchmarks.contenders import ORDINARY
from digit_keras.files import write_text

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"

SUITES = {
    "short": training.short,
    "long": training.long,
    "bfloat16": training.bfloat16,
    "kaggle": training.kaggle,
    "textbook": training.textbook,
    "wrong_labels": training.wrong_labels,
    "grid": grid.grid,
    "commands": commands.commands,
    "reading": reading.reading,
    "numbers": whole_numbers.numbers,
    "gpu": training.gpu,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of: {', '.join(SUITES)}")
    names = parser.parse_args().suites or [name for name in SUITES if name != "gpu"]
    if unknown := set(names) - set(SUITES):
        parser.error(f"unknown suite: {', '.join(unknown)}")
    os.environ.update(ORDINARY)
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            text = SUITES[name](Path(scratch))
        print(text)
        before, _, after = re.split(f"<!-- /?{name} -->", PAGE.read_text(encoding="utf-8"))
        write_text(PAGE, f"{before}<!-- {name} -->\n{text}\n<!-- /{name} -->{after}")


if __name__ == "__main__":
    main()
