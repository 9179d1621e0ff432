import os
import shutil
import subprocess
import sys

import nbformat
import pandas as pd
import pytest
from papermill import inspect_notebook

import digit_keras as dk
from digit_keras.config import SETTINGS
from digit_keras.errors import RunError
from digit_keras.notebook_files import copy_notebooks, notebooks_folder

TRAIN = notebooks_folder() / "train.ipynb"


def papermill(folder, notebook, *words):
    return subprocess.run(
        [sys.executable, "-m", "papermill", notebook, "out.ipynb", *words],
        cwd=folder,
        env=os.environ | {"DIGIT_KERAS_KAGGLE_ROOT": str(folder / "kaggle")},
        capture_output=True,
        encoding="utf-8",
    )


def test_papermill_trains_an_own_model_on_a_mounted_competition(kaggle_folder, mnist, tmp_path):
    shutil.copytree(kaggle_folder, tmp_path / "kaggle/input/competitions/digit-recognizer")
    edited = TRAIN.read_text(encoding="utf-8").replace("arch = None", "arch = my_model")
    edited = edited.replace("augment = None", "augment = my_augmentation()")
    edited = edited.replace("epochs = None", "epochs = 99")
    (tmp_path / "mine.ipynb").write_text(edited, encoding="utf-8")
    words = ["-r", "run_name", "20270102_0700", "-p", "tta", "false", "-p", "epochs", "6"]
    done = papermill(tmp_path, "mine.ipynb", *words)
    assert done.returncode == 0, done.stderr

    run = dk.open_run(tmp_path / "reports" / "20270102_0700")
    assert (run.config["arch"], run.config["tta"], run.config["epochs"]) == ("my_model", False, 6)
    assert run.record["keras_objects"]["augment"]["config"]["config"]["shift"] == 1.6
    submission = pd.read_csv(run.folder.submission_path)
    assert (submission["Label"] == mnist["y_test"][:300]).mean() > 0.9
    cells = nbformat.read(tmp_path / "out.ipynb", 4).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    assert [output for output in outputs if output.output_type == "stream"] == []
    assert sum("Training 100%" in output.data.get("text/plain", "") for output in outputs) == 1
    assert sum("<section" in output.data.get("text/html", "") for output in outputs) == len(
        run.sections
    )
    assert sum("image/png" in output.data for output in outputs) == 1


def test_build_your_own_writes_out_the_textbook_models_and_records_them(kaggle_folder, tmp_path):
    words = ["-p", "data", kaggle_folder, "-r", "run_name", "007", "-p", "batch_size", "50"]
    done = papermill(tmp_path, notebooks_folder() / "build_your_own.ipynb", *words)
    assert done.returncode == 0, done.stderr
    for name in ("small", "medium", "big"):
        run = dk.open_run(tmp_path / "reports" / f"007-my_{name}")
        assert run.network.count_params() == getattr(dk.models, name)().count_params()
        assert run.scores["validation"]["accuracy"] > 0.8 and run.folder.submission_path.exists()
    assert len(list(tmp_path.glob("reports/compare-*.html"))) == 1


@pytest.mark.parametrize(
    "notebook", sorted(notebooks_folder().glob("*.ipynb")), ids=lambda p: p.stem
)
def test_an_unknown_parameter_stops_the_notebook(notebook, tmp_path):
    done = papermill(tmp_path, notebook, "-p", "epoch", "5")
    assert done.returncode != 0
    assert "Unknown parameter 'epoch'." in done.stderr
    assert not (tmp_path / "reports").exists()


def test_the_parameters_cell_offers_every_setting_and_repeats_no_default():
    offered = {name: about["default"] for name, about in inspect_notebook(TRAIN).items()}
    assert offered == dict.fromkeys(SETTINGS, "None")


def test_the_notebooks_are_copied_out_without_outputs_and_never_over_an_edit(tmp_path):
    paths = copy_notebooks(tmp_path / "mine")
    names = ["build_your_own", "compare", "explore", "from_scratch", "predict", "train"]
    assert [path.stem for path in paths] == names
    assert not any(cell.get("outputs") for path in paths for cell in nbformat.read(path, 4).cells)
    paths[0].write_text("my work")
    with pytest.raises(RunError, match="differs from ours"):
        copy_notebooks(tmp_path / "mine")
    assert paths[0].read_text() == "my work"
