"""An exported file reads as its run does, and the demo shows either's answers."""

import subprocess
import sys
from io import StringIO

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
from browser import browser  # noqa: F401
from pages import page, photograph, write
from PIL import Image
from sheets import amounts

import digit_keras as dk
from digit_keras.errors import RunError

pytest.importorskip("ai_edge_litert")
pytest.importorskip("tf2onnx")

WITHOUT_KERAS = """
import sys
sys.modules.update(dict.fromkeys(["keras", "tensorflow", "sklearn", "matplotlib", "nbconvert"]))
from digit_keras.cli import main
main()
"""


@pytest.mark.parametrize("format", ["onnx", "litert"])
def test_a_file_of_numbers_answers_alone(reader, pen, tmp_path, format):
    folder, model = (
        pen.folder(tmp_path / "lines", [*amounts(5), "7", "90" * 12]),
        tmp_path / "model",
    )
    assert reader.export(format, model).size < 2_000_000
    command = [sys.executable, "-c", WITHOUT_KERAS, "predict", model, folder]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    found, own = pd.read_csv(StringIO(printed), dtype={"label": str}), reader.predict(folder)
    assert found["label"].tolist() == own["label"].tolist()
    columns = ["confidence", "left", "bottom"]
    np.testing.assert_allclose(found[columns], own[columns].astype(float), atol=1e-3)


@pytest.mark.usefixtures("no_reports")
@pytest.mark.parametrize("format", ["onnx", "litert"])
def test_a_file_of_digits_carries_its_classes_and_preparation(mnist, tmp_path, format):
    small = 255 - mnist["x_train"][:400, ::2, ::2]
    names = np.array([*"abcdefghij"])[mnist["y_train"][:400]]
    run = dk.train(arch="tiny", data=(small[:300], names[:300]), epochs=3, reports_dir=tmp_path)
    exported = dk.open_export(run.export(format, tmp_path / "model").path)
    for given in (small[300:], [photograph(write(page(), digit)) for digit in "247"], page()):
        pd.testing.assert_frame_equal(
            exported.predict(given), run.predict(given), check_dtype=False, atol=1e-4
        )


def test_other_files_are_refused_with_the_cause(shared_run, tmp_path):
    import onnx

    path = shared_run.export("onnx", tmp_path / "model.onnx").path
    with pytest.raises(RunError, match=r"opens with dk\.open_export"):
        dk.open_run(path)
    model = onnx.load(path)
    del model.metadata_props[:]
    onnx.save(model, path)
    with pytest.raises(RunError, match="does not carry its classes"):
        dk.open_export(path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(RunError, match="is damaged"):
        dk.open_export(path)


def test_the_demo_reads_drawings_and_uploads_and_calls_nowhere(reader, pen, browser, tmp_path):  # noqa: F811
    pytest.importorskip("gradio")
    from playwright.sync_api import expect

    demo, tab, asked = reader.demo(), browser.new_page(), []
    tab.route(
        "**/*",
        lambda r: (
            r.fallback()
            if r.request.url.startswith(demo.local_url)
            else (asked.append(r.request.url), r.abort())
        ),
    )
    try:
        assert demo.local_url.startswith("http://127.0.0.1:")
        tab.goto(demo.local_url)
        canvas, answer = tab.locator("#sketch canvas").first, tab.locator("#answer")
        canvas.wait_for()
        tab.wait_for_timeout(1500)
        box = canvas.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        tab.mouse.move(x - 25, y - 40, steps=3)
        expect(tab.get_by_text("select the draw tool")).to_be_hidden()
        tab.mouse.down()
        for right, down in ((25, -40), (-10, 40)):
            tab.mouse.move(x + right, y + down, steps=8)
        tab.mouse.up()
        expect(answer.locator(".lead")).to_have_text("7", timeout=30_000)

        tab.get_by_role("tab", name="Upload").click()
        sheet = Image.new("RGB", (600, 400), "white")
        for row, text in enumerate(["302", "56"]):
            pen.write(sheet, text, (100, 80 + 120 * row))
        sheet.save(tmp_path / "sheet.jpg")
        tab.locator("#photo input[type=file]").set_input_files(tmp_path / "sheet.jpg")
        expect(answer.locator(".lead")).to_have_text(["302", "56"], timeout=30_000)
        expect(answer).to_contain_text("Confidence")
        expect(answer.get_by_alt_text("What the model saw")).to_have_count(2)
    finally:
        tab.close()
        demo.close()
    assert asked == []


def test_a_notebook_shows_the_demo_inline(shared_run, tmp_path):
    pytest.importorskip("gradio")
    path = shared_run.export("onnx", tmp_path / "model.onnx").path
    code = f"import digit_keras as dk\ndemo = dk.open_export({str(path)!r}).demo()\ndemo.close()"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    [cell] = nbclient.execute(notebook).cells
    assert '<iframe src="http://127.0.0.1:' in str(cell.outputs)
