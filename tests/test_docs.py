"""The manual's commands and snippets run as written, on a small stand-in for the default data."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from sheets import Pen, amounts

from digit_keras.cli import main
from digit_keras.config import SETTINGS
from digit_keras.notebook_files import copy_notebooks

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture
def workplace(tmp_path, monkeypatch, kaggle_folder, shared_run, mnist):
    """A working folder with the files that the manual takes for granted."""
    lines = (kaggle_folder / "train.csv").read_text().splitlines(keepends=True)
    for data in (tmp_path / "kaggle/input/digit-recognizer", tmp_path / "digit-recognizer"):
        shutil.copytree(kaggle_folder, data)
        (data / "train.csv").write_text("".join(lines[:200]))
    monkeypatch.setenv("DIGIT_KERAS_KAGGLE_ROOT", str(tmp_path / "kaggle"))
    monkeypatch.chdir(tmp_path)
    copy_notebooks("notebooks")
    shutil.copytree(shared_run.path, "reports/first")
    for row, label in enumerate(mnist["y_test"][1000:1100], 1000):
        Path(f"my-digits/{label}").mkdir(parents=True, exist_ok=True)
        picture = Image.fromarray(255 - mnist["x_test"][row]).resize((90, 90))
        picture.save(f"my-digits/{label}/{row}.png")
    picture.save("photo.jpg")
    pen = Pen(mnist["x_test"][5000:], mnist["y_test"][5000:])
    pen.folder(Path("my-numbers"), amounts(12))
    pen.crop("2027").save("sheet.jpg")
    monkeypatch.setattr("digit_keras.engine.feeds.LINES_PER_EPOCH", 20)


def run_command(line, monkeypatch):
    """Lines that install, serve or need a cluster are left to .ci/ and the other tests."""
    program, *words = shlex.split(re.sub(r"^uv run (--extra \w+ )?", "", line), comments=True) or [
        ""
    ]
    if program == "papermill":
        done = subprocess.run([sys.executable, "-m", program, *words], capture_output=True)
        assert done.returncode == 0, (line, done.stderr.decode())
    elif program == "digit-keras" and "tcp://" not in line and words[0] != "demo":
        monkeypatch.setattr(sys, "argv", [program, *words])
        with pytest.raises(SystemExit) as stop:
            main()
        assert stop.value.code == 0, line


@pytest.mark.manual
@pytest.mark.usefixtures("workplace")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.stem
)
def test_the_page_runs(page, monkeypatch):
    namespace = {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(code, namespace)
        else:
            for line in code.splitlines():
                run_command(line, monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_settings_page_lists_every_setting():
    page = (ROOT / "docs" / "settings.md").read_text("utf-8")
    assert re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE) == list(SETTINGS)
