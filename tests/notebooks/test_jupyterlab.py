"""The notebooks in a real JupyterLab, in a real browser."""

import json
import os
import shutil
import subprocess
import sys
import time

import nbformat
import pandas as pd
import pytest
from browser import browser, legibility_faults  # noqa: F401

import digit_keras as dk
from digit_keras.kaggle import write_kernel
from digit_keras.notebook_files import notebooks_folder

pytest.importorskip("jupyterlab")
OVERRIDES = {
    "notebook-extension/tracker": {"windowingMode": "none"},  # so that every cell is drawn
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}


class Lab:
    def __init__(self, page, folder, server):
        self.page, self.folder, self._server = page, folder, server

    def open(self, name):
        self.page.goto(f"{self._server['url']}doc/tree/{name}?reset&token={self._server['token']}")
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.isReady"
        )
        self.page.evaluate("jupyterapp.shell.collapseLeft()")

    def do(self, command, **arguments):
        self.page.evaluate(
            "([id, args]) => jupyterapp.commands.execute(id, args)", [command, arguments]
        )

    def assert_legible(self):
        for theme, width in [("Light", 1280), ("Dark", 1280), ("Dark", 560)]:
            self.do("apputils:change-theme", theme=f"JupyterLab {theme}")
            self.page.wait_for_selector(f"body[data-jp-theme-name$={theme}]", state="attached")
            self.page.set_viewport_size({"width": width, "height": 800})
            self.page.wait_for_function("document.querySelector('.dk').offsetWidth < innerWidth")
            assert legibility_faults(self.page) == [], (theme, width)
        self.page.set_viewport_size({"width": 1280, "height": 800})


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory, kaggle_folder):  # noqa: F811
    folder, home = tmp_path_factory.mktemp("work"), tmp_path_factory.mktemp("jupyter")
    shutil.copytree(kaggle_folder, folder / "kaggle/input/digit-recognizer")
    for name, values in OVERRIDES.items():
        path = home / f"lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    places = {f"JUPYTER_{kind}_DIR": str(home) for kind in ("CONFIG", "DATA", "RUNTIME")}
    environment = os.environ | places | {"DIGIT_KERAS_KAGGLE_ROOT": str(folder / "kaggle")}
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += ["--expose-app-in-browser", "--LabApp.extension_manager=readonly"]
    with subprocess.Popen(command, cwd=folder, env=environment) as server:
        try:
            while not (found := [*home.glob("jpserver-*-open.html")]) and server.poll() is None:
                time.sleep(0.1)
            about = json.loads((home / found[0].name.replace("-open.html", ".json")).read_bytes())
            page = browser.new_page()
            page.set_default_timeout(60_000)
            yield Lab(page, folder, about)
            page.close()
        finally:
            server.terminate()


def test_the_kaggle_notebook_runs_and_is_legible_in_each_theme(lab, mnist):
    write_kernel(lab.folder / "kernel")
    lab.open("kernel/train.ipynb")
    lab.do("notebook:run-all-cells")
    assert lab.page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0
    assert lab.page.locator(".jp-OutputArea style + .dk").count() == 13
    submission = pd.read_csv(lab.folder / "kaggle/working/submission.csv")
    assert (submission["Label"] == mnist["y_test"][:300]).mean() > 0.9
    lab.assert_legible()


def test_results_are_legible_in_a_notebook_that_is_not_trusted(lab, shared_run, small_data):
    page = dk.explore(small_data, reports_dir=lab.folder)
    sections = [*shared_run.sections.values(), *page.sections.values()]
    shown = [
        nbformat.v4.new_output("display_data", {"text/html": s._repr_html_()}) for s in sections
    ]
    notebook = nbformat.read(notebooks_folder() / "explore.ipynb", 4)
    notebook.cells[1].outputs = shown
    nbformat.write(notebook, lab.folder / "out.ipynb")
    lab.open("out.ipynb")
    lab.page.wait_for_function(f"document.querySelectorAll('.dk').length == {len(sections)}")
    assert lab.page.locator(".jp-OutputArea style").count() == 0
    caption = lab.page.locator(".dk:has-text('Most confident') .tile").first.inner_text()
    assert len(caption.splitlines()) == 3
    lab.assert_legible()
