"""format-1/ and the like are run folders as earlier releases wrote them. Never write them again:
they are the promise that every later release opens such folders, whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import digit_keras as dk
from digit_keras.errors import RunError


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "old")


def test_format_1_predicts_as_it_did(folder, mnist):
    run = dk.open_run(folder)
    saved, now = run.predictions.query("split == 'test'"), run.predict(mnist["x_test"][:40])
    assert now["label"].tolist() == saved["guess"].tolist()
    np.testing.assert_allclose(now["confidence"], saved.filter(like="p_").max(axis=1), atol=1e-4)
    assert (saved["guess"] != saved["label"]).sum() == run.scores["test"]["errors"] == 14


def test_format_1_is_reported_fine_tuned_and_compared(folder, mnist, tmp_path):
    (folder / "report.html").unlink()
    assert "65.00% on 40 test pictures" in dk.open_run(folder).write_report().read_text("utf-8")
    child = dk.train(
        start_from=folder,
        data=(mnist["x_train"][300:500], mnist["y_train"][300:500]),
        test_data=(mnist["x_test"][:40], mnist["y_test"][:40]),
        epochs=1,
        reports_dir=tmp_path,
    )
    assert child.record["scores_before"]["test"]["errors"] == 14
    assert len(dk.compare([folder, child], out=tmp_path / "both.html").pairs) == 1


def test_format_1_gains_all_that_a_run_has_today(folder, mnist, tmp_path):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    run, pixels = dk.open_run(folder), mnist["x_test"][:40]
    np.testing.assert_allclose(
        run.probabilities(pixels / 255), run.probabilities(pixels), atol=1e-5
    )
    assert run.network.count_params() == 1130
    assert run.evaluate((pixels, mnist["y_test"][:40])).score["errors"] == len(run.mistakes) == 14
    blend = dk.blend([folder, shutil.copytree(folder, tmp_path / "twin")], reports_dir=tmp_path)
    assert blend.folder.submission_path.read_bytes() == run.folder.submission_path.read_bytes()
    assert before == {path: path.read_bytes() for path in folder.iterdir()}


def test_format_1_is_found_again_by_its_settings_and_data(folder, mnist):
    # The specimen's own architecture is gone, so it stands in for one of ours.
    record = json.loads((folder / "run.json").read_text())
    record["config"]["arch"], record["arch_fingerprint"] = "tiny", None
    (folder / "run.json").write_text(json.dumps(record))
    pixels, labels = mnist["x_train"][:300], mnist["y_train"][:300]
    settings = record["config"] | {"run_name": "old", "reports_dir": folder.parent}
    settings["test_data"] = mnist["x_test"][:40], mnist["y_test"][:40]
    assert dk.train(**settings | {"data": (pixels, labels)}).scores == record["scores"]
    with pytest.raises(RunError, match="the train data"):
        dk.train(**settings | {"data": (pixels // 2, labels)})

    (folder / "run.json").write_text(json.dumps(record | {"status": "interrupted"}))
    (folder / "checkpoints").mkdir()
    (folder / "checkpoints/member-0.npz").write_bytes(b"in the first release's form")
    assert "started again" in dk.train(**settings | {"data": (pixels, labels)}).record["notes"][0]


def test_format_2_still_takes_the_white_paper_that_it_was_trained_on(mnist, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format-2"), tmp_path / "old")
    run, pixels, labels = dk.open_run(folder), mnist["x_test"][:40], mnist["y_test"][:40]
    saved = run.predictions.query("split == 'test'").filter(like="p_")
    for given in (255 - pixels, pixels):
        np.testing.assert_allclose(run.predict(given)["confidence"], saved.max(axis=1), atol=1e-4)
    np.testing.assert_allclose(run.probabilities(pixels), saved, atol=1e-4)  # as it was saved
    assert run.evaluate((255 - pixels, labels)).score["errors"] == 7
    assert run.export("savedmodel", tmp_path / "export").largest_difference < 1e-4
    assert "Dark on light" in run.write_report().read_text("utf-8")

    blend = dk.blend([folder, shutil.copytree(folder, tmp_path / "twin")], reports_dir=tmp_path)
    np.testing.assert_allclose(blend.probabilities(255 - pixels), saved, atol=1e-4)
    more = 255 - mnist["x_train"][300:500], mnist["y_train"][300:500]
    settings = {"test_data": (255 - pixels, labels), "epochs": 1, "reports_dir": tmp_path}
    child = dk.train(start_from=folder, data=more, **settings)
    assert child.record["scores_before"]["test"]["errors"] == 7


def test_format_3_opens_whole_with_its_preparation(mnist, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format-3"), tmp_path / "old")
    run, labels = dk.open_run(folder), mnist["y_test"][:40]
    pixels = 255 - mnist["x_test"][:40, ::2, ::2]
    saved = run.predictions.query("split == 'test'").filter(like="p_")
    np.testing.assert_allclose(run.predict(pixels)["confidence"], saved.max(axis=1), atol=1e-4)
    assert run.evaluate((pixels, labels)).score["errors"] == len(run.mistakes) == 8
    assert run.export("savedmodel", tmp_path / "export").largest_difference < 1e-4
    assert "80.00% on 40 test pictures" in run.write_report().read_text("utf-8")

    twin = shutil.copytree(folder, tmp_path / "twin")
    assert dk.blend([folder, twin], reports_dir=tmp_path).scores["test"]["errors"] == 8
    more = 255 - mnist["x_train"][300:500, ::2, ::2], mnist["y_train"][300:500]
    settings = {"test_data": (pixels, labels), "epochs": 1, "reports_dir": tmp_path}
    child = dk.train(start_from=folder, data=more, **settings)
    assert child.record["scores_before"]["test"]["errors"] == 8


@pytest.mark.parametrize("content", [{"format": 1}, {"format": 3, "status": "running"}])
def test_someone_elses_run_json_is_called_so(folder, small_data, content):
    (folder / "run.json").write_text(json.dumps(content))
    with pytest.raises(RunError, match="is not a run's record"):
        dk.open_run(folder)
    with pytest.raises(RunError, match="is not a run's record"):
        dk.train(data=small_data, run_name=folder.name, reports_dir=folder.parent)
    assert json.loads((folder / "run.json").read_text()) == content


def test_a_newer_format_asks_for_an_upgrade(folder):
    (folder / "run.json").write_text(json.dumps({"format": 5}))
    with pytest.raises(RunError, match=r"format 5, from a newer digit_keras.*Upgrade"):
        dk.open_run(folder)
