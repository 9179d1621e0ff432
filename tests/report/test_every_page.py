"""Each kind of page, on a phone, a tablet and a desktop, and the links between them."""

import shutil
from pathlib import Path
from urllib.parse import unquote

import bs4
import pandas as pd
import pytest
from browser import assert_legible_at_every_width, browser, legibility_faults, visit  # noqa: F401

import digit_keras as dk
from digit_keras.api.predicting import predict
from digit_keras.report import Section, Table, write_page

LONG = "a_name_that_goes_on_WITHOUT_any_place_to_break-20270102-093000"
PAGES = ["index.html", "first/report.html", "lesson/report.html"]
PAGES += [f"{name}.html" for name in ("compare", "sweep", "explore", "evaluate", "guesses")]


@pytest.fixture(scope="module")
def reports(shared_run, small_data, mnist, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    runs = [dk.Run(shutil.copytree(shared_run.path, folder / name)) for name in ("first", LONG)]
    grid = {"learning_rate": [0.03, 0.06]}
    settings = {"data": small_data, "epochs": 1, "reports_dir": folder}
    dk.sweep(grid, seeds=1, arch="mlp", out=folder / "sweep.html", **settings)
    runs[0].write_report()
    dk.compare(runs, out=folder / "compare.html")
    dk.explore(small_data, out=folder / "explore.html")
    pixels, labels = mnist["x_test"][1000:1400], mnist["y_test"][1000:1400]
    runs[0].evaluate((pixels, labels), folder / "evaluate.html")
    predict(runs[0], pixels, report=folder / "guesses.html")
    history = [
        dict.fromkeys(["epoch", "seconds", "loss", "accuracy", "val_loss", "val_accuracy"], 1)
    ]
    checks = pd.DataFrame({"Finite differences": {"W1": 1e-9}, "Keras": {"W1": 1e-6}})
    dk.notebook.Lesson(run_name="lesson", **settings).save(runs[0].of_prepared, {}, history, checks)
    return folder


def links_of(page):
    anchors = bs4.BeautifulSoup(page.read_bytes(), "html.parser").select("a:not([href^='#'])")
    return {(page.parent / unquote(anchor["href"])).resolve() for anchor in anchors}


@pytest.mark.parametrize("name", PAGES)
def test_nothing_is_hidden_at_any_width(reports, name, visit):  # noqa: F811
    assert_legible_at_every_width(visit, reports / name)


def test_a_table_is_stacked_only_where_it_must_be(reports, visit):  # noqa: F811
    for width, display in [(360, "grid"), (1280, "table-row")]:
        row = visit(reports / "index.html", width).locator("#runs tbody tr").first
        assert row.evaluate("row => getComputedStyle(row).display") == display


def test_the_check_notices_a_table_that_is_cut_off(tmp_path, visit):  # noqa: F811
    table = Table(pd.DataFrame([range(10**9, 10**9 + 9)]))
    write_page(path := tmp_path / "page.html", "Wide", [Section("wide", "Wide", [table])])
    page = visit(path, 360)
    assert legibility_faults(page) == []
    page.evaluate("document.querySelector('.fit').style = '--least: 20'")
    assert any(fault.startswith("outside") for fault in legibility_faults(page))


def test_every_page_leads_to_the_index_and_the_index_to_them(reports):
    index, *others = (Path(reports, name).resolve() for name in PAGES)
    assert all(index in links_of(page) for page in others)
    assert links_of(index) >= set(others) - {reports / "lesson/report.html"}
    for name in ("compare", "evaluate", "guesses"):
        assert reports / "first/report.html" in links_of(reports / f"{name}.html")
    assert all(target.is_file() for page in (index, *others) for target in links_of(page))


def test_a_runs_first_report_already_leads_to_the_index(shared_run):
    assert links_of(shared_run.folder.report_path) == {shared_run.path.parent / "index.html"}


def test_the_guesses_lead_with_the_unsure_and_quote_no_other_accuracy(reports, visit):  # noqa: F811
    page = visit(reports / "guesses.html")
    first = page.locator("#pictures figure").first
    assert first.inner_text().startswith("Check these")
    assert first.inner_text().count("unsure") == first.locator(".tile").count() / 2
    assert "interval" not in page.inner_text("body")
