import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import digit_keras as dk
from digit_keras.cli import main
from digit_keras.errors import RunError, SettingError


def probabilities(run):
    return run.predictions.filter(like="p_").to_numpy()


def test_a_blend_averages_its_runs_and_outlives_them(shared_run, small_data, mnist, tmp_path):
    other = dk.train(arch="mlp", data=small_data, epochs=2, members=2, reports_dir=tmp_path)
    mean = (probabilities(shared_run) + probabilities(other)) / 2
    blend = dk.blend([shared_run, other.name], run_name="both", reports_dir=tmp_path)
    assert (
        dk.blend([shared_run, other], run_name="both", reports_dir=tmp_path).record == blend.record
    )
    shutil.rmtree(other.path)

    np.testing.assert_allclose(probabilities(blend), mean, atol=1e-6)
    np.testing.assert_allclose(blend.probabilities(mnist["x_test"][:500]), mean[200:], atol=1e-4)
    guesses = pd.read_csv(blend.folder.submission_path)["Label"]
    assert guesses.tolist() == mean[200:].argmax(axis=1).tolist()
    assert blend.scores["test"]["errors"] == (guesses != mnist["y_test"][:500]).sum()
    assert len(blend.mistakes) == blend.scores["test"]["errors"]
    assert blend.scores["validation"]["count"] == 200
    assert blend.network.count_params() == shared_run.network.count_params()
    assert len(dk.compare([blend, shared_run], reports_dir=tmp_path).pairs) == 1

    child = dk.train(start_from=blend, data=small_data, epochs=0.1, reports_dir=tmp_path)
    assert child.record["total_parameters"] == 38_666 + 2 * 79_510


def test_the_command_keeps_the_submissions_form_and_scores_nothing_that_a_run_saw(
    kaggle_folder, shared_run, tmp_path, monkeypatch, capsys
):
    data = shutil.copytree(kaggle_folder, tmp_path / "data")
    ids = [f"{number:04}" for number in range(300)]
    pd.DataFrame({"id": ids, "digit": 0}).to_csv(data / "sample_submission.csv", index=False)
    monkeypatch.chdir(tmp_path)
    for seed in (0, 1):
        dk.train(arch="mlp", data=data, epochs=1, split_seed=seed, run_name=str(seed))
    monkeypatch.setattr(sys, "argv", ["digit-keras", "blend", "reports/0", "1", "--run-name", "b"])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert "no validation score" in capsys.readouterr().err
    assert dk.open_run("b").scores == {"validation": None, "test": None}
    submission = pd.read_csv("reports/b/submission.csv", dtype=str)
    assert list(submission) == ["id", "digit"] and submission["id"].tolist() == ids

    with pytest.raises(RunError, match="different test data"):
        dk.blend(["0", shared_run])
    Path("reports/1/model.keras").write_bytes(b"cut")
    with pytest.raises(RunError, match="damaged"):
        dk.blend("0,1", run_name="failed")
    assert not Path("reports/failed").exists()
    with pytest.raises(SettingError, match="at least two"):
        dk.blend("0")
