import json
import os
import subprocess
import sys

import pytest

from digit_keras.cli import main
from digit_keras.config import SETTINGS


@pytest.fixture
def without_keras(tmp_path):
    """Runs the command in a process where importing Keras or TensorFlow fails."""
    for name in ("keras", "tensorflow"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported too soon')")
    return lambda *words: subprocess.run(
        [sys.executable, "-m", "digit_keras", *map(str, words)],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path), "COLUMNS": "200", "TERM": "dumb"},
        capture_output=True,
        encoding="utf-8",
    )


def test_help_lists_every_setting(without_keras):
    shown = without_keras("train", "--help").stdout
    assert [name for name in SETTINGS if f"--{name.replace('_', '-')} " not in shown] == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--arch", "bgi"], "Did you mean 'big'?"),
        (["--run-name", "../out"], "one folder inside reports_dir"),
        (["--run-name", "NUL.txt"], "a device on Windows"),
        (["--data", "nowhere.csv"], "'nowhere.csv' does not exist"),
        (["--data", "cut.csv"], "may have been cut short"),
    ],
)
def test_bad_input_stops_before_keras(without_keras, kaggle_folder, tmp_path, words, message):
    (tmp_path / "cut.csv").write_bytes((kaggle_folder / "train.csv").read_bytes()[:50_000])
    done = without_keras("train", *words)
    assert done.returncode == 1
    assert message in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "reports").exists()


def test_the_command_gives_the_same_run_as_python_and_prints_only_its_own_lines(
    shared_run, small_data, tmp_path
):
    words = ["--arch", "tiny", "--data", small_data, "--epochs", "4", "--augment", "0.5"]
    command = [sys.executable, "-m", "digit_keras", "train", *words, "--run-name", "007"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True)
    folder = tmp_path / "reports" / "007"
    predictions = (folder / "predictions.csv").read_text()
    assert predictions == (shared_run.path / "predictions.csv").read_text()
    assert f"{shared_run.scores['test']['accuracy']:.2%} on 500 test pictures" in done.stdout
    assert {line.split()[0] for line in done.stderr.splitlines() if line} == {"Training"}


def test_output_is_utf_8_whatever_the_systems_code_page(without_keras, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert "цифры" in without_keras("notebooks", "цифры").stdout


def test_a_switch_needs_no_value(small_data, tmp_path, monkeypatch):
    words = ["train", "--tta", "--arch", "tiny", "--data", small_data, "--epochs", "0.2"]
    words += ["--reports-dir", tmp_path, "--run-name", "a", "--balance"]
    monkeypatch.setattr(sys, "argv", ["digit-keras", *map(str, words)])
    with pytest.raises(SystemExit, match="0"):
        main()
    config = json.loads((tmp_path / "a" / "run.json").read_text())["config"]
    assert config["tta"] and config["balance"]
