"""What is generated. `.ci/kaggle` runs it, on Kaggle's library versions."""

import json
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

import digit_keras as dk
from digit_keras import environment
from digit_keras.errors import RunError, SettingError
from digit_keras.kaggle import hand_in, write_kernel
from digit_keras.notebook_files import notebooks_folder


def read(path):
    return json.loads(path.read_bytes())


def edit(path, change):
    change(content := read(path))
    path.write_text(json.dumps(content))


@pytest.mark.parametrize("name", ["train", "compare", "from_scratch"])
def test_a_kernel_is_the_real_notebook_with_the_package_folded_in(tmp_path, name):
    kernel = write_kernel(tmp_path / "new", notebook=name, user="ada")
    assert kernel.notebook_path.stat().st_size < 1_000_000
    nbformat.validate(notebook := nbformat.read(kernel.notebook_path, 4))
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    package = code[0]
    assert package.metadata.jupyter.source_hidden

    real = nbformat.read(notebooks_folder() / f"{name}.ipynb", 4).cells
    ours = [line for c in real if c.cell_type == "code" for line in c.source.splitlines()]
    lines = [line for c in code if c is not package for line in c.source.splitlines()]
    assert [line for line in lines if not line.startswith("hand_in(")] == ours
    assert len(lines) == len(ours) + 1

    metadata = read(kernel.metadata_path)
    assert metadata["id"] == f"ada/{metadata['title'].replace(' ', '-')}"
    assert metadata["code_file"] == f"{name}.ipynb" and metadata["enable_internet"] is False


def test_the_folded_cell_unpacks_the_source_once_and_no_mnist(tmp_path):
    cells = read(write_kernel(tmp_path).notebook_path)["cells"]
    source = next(cell["source"] for cell in cells if cell["id"] == "package")
    listing = """
import pathlib, digit_keras
assert digit_keras.__file__.startswith(sys.path[0])
print(*(p.relative_to(sys.path[0]).as_posix() for p in pathlib.Path(sys.path[0]).rglob("*.*")))
"""
    script = f"{source}\n{source}\n{listing}"
    isolated = [sys.executable, "-I", "-B", "-"]
    done = subprocess.run(isolated, input=script, capture_output=True, text=True, check=True)
    package = Path(dk.__file__).parent
    files = {p.relative_to(package.parent).as_posix() for p in package.rglob("*") if p.is_file()}
    left_out = {Path(name).name for name in files - set(done.stdout.split()) if ".pyc" not in name}
    assert left_out == {"__main__.py", "cli.py", "py.typed", "mnist.npz", "MNIST-CREDIT.txt"}


def test_a_users_edits_are_kept(tmp_path):
    kernel = write_kernel(tmp_path, user="ada")
    edit(kernel.metadata_path, lambda metadata: metadata.update(id="ada/mine", enable_gpu=True))
    mine = read(kernel.metadata_path)
    assert read(write_kernel(tmp_path).metadata_path) == mine | {"machine_shape": "NvidiaTeslaT4"}
    with pytest.raises(RunError, match="belongs to another notebook"):
        write_kernel(tmp_path, notebook="compare")

    edit(kernel.notebook_path, lambda notebook: notebook["cells"][1].update(source="arch = 'big'"))
    with pytest.raises(RunError, match="changes of your own"):
        write_kernel(tmp_path)
    assert read(kernel.notebook_path)["cells"][1]["source"] == "arch = 'big'"


def test_the_metadata_follows_the_latest_notebook(tmp_path, monkeypatch):
    monkeypatch.delenv("KAGGLE_USERNAME", raising=False)
    assert "put your Kaggle user name" in str(write_kernel(tmp_path))
    metadata = read(write_kernel(tmp_path, notebook="compare", user="ada").metadata_path)
    assert (metadata["id"], metadata["code_file"]) == ("ada/digit-keras-compare", "compare.ipynb")


@pytest.mark.parametrize("setting", [{"notebook": "../train"}, {"user": "a/b"}])
def test_a_bad_name_writes_nothing(tmp_path, setting):
    with pytest.raises(SettingError):
        write_kernel(tmp_path / "new", **setting)
    assert not list(tmp_path.iterdir())


def test_the_submission_lands_where_kaggle_collects_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("DIGIT_KERAS_KAGGLE_ROOT", str(tmp_path))
    for text in ("first", "second"):
        (tmp_path / "guesses.csv").write_text(text)
        hand_in(tmp_path / "guesses.csv")
        assert (tmp_path / "working" / "submission.csv").read_text() == text
    for absent in (None, tmp_path / "absent.csv"):  # a run without test data
        hand_in(absent)
    assert (tmp_path / "working" / "submission.csv").read_text() == "second"
    assert "submission.csv is an older one" in capsys.readouterr().out


def test_colab_is_not_taken_for_kaggle(tmp_path, monkeypatch):
    monkeypatch.delenv("KAGGLE_KERNEL_RUN_TYPE", raising=False)
    monkeypatch.setattr(environment, "kaggle_root", lambda: tmp_path)  # It has that folder too.
    assert not environment.on_kaggle()
    monkeypatch.setenv("KAGGLE_KERNEL_RUN_TYPE", "Batch")
    assert environment.on_kaggle()


def test_away_from_kaggle_a_submission_of_the_users_stays(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("DIGIT_KERAS_KAGGLE_ROOT", str(tmp_path / "absent"))
    monkeypatch.chdir(tmp_path)
    ours, handed_in = tmp_path / "guesses.csv", tmp_path / "submission.csv"
    for text in ("first", "second"):
        ours.write_text(text)
        hand_in(ours)
        assert handed_in.read_text() == text
    handed_in.write_text("mine")
    hand_in(ours)
    assert handed_in.read_text() == "mine"
    assert "was left as it is" in capsys.readouterr().out
