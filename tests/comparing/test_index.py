import json

from browser import browser, visit  # noqa: F401

from digit_keras.records.schema import Manifest
from digit_keras.report.index import write_index


def test_every_run_is_listed_and_sorts(variant, visit):  # noqa: F811
    good = variant("<b>good #1", test=[1])
    reports, record = good.parent, json.loads((good / "run.json").read_text())
    variant("poor", test=range(460))
    begun = {key: record[key] for key in Manifest.__required_keys__}
    others = {
        "running": json.dumps(begun | {"status": "running", "started": "2099-01-01T00:00:00Z"}),
        "cut": json.dumps(record)[:100],
        "foreign": "[1, 2]",
        "newer": json.dumps(record | {"format": 99}),
        "odd": json.dumps(record | {"scores": {"test": {"accuracy": "high"}}}),
    }
    for name, text in others.items():
        (reports / name).mkdir()
        (reports / name / "run.json").write_text(text)
    (reports / "holiday photos").mkdir()
    (reports / "notes.txt").touch()

    page = visit(write_index(reports), width=390)

    def column(number):
        return page.locator(f"tbody td:nth-child({number})").all_inner_texts()

    assert column(1) == ["running", "<b>good #1", "poor", "cut", "foreign", "newer", "odd"]
    assert column(2) == ["running", "done", "done", *["unreadable"] * 4]
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.get_by_role("button", name="Test").click()
    assert column(3)[:3] == ["99.80%", "8.00%", "–"]
    page.get_by_role("link", name="good").click()
    assert page.title() == "shared"


def test_the_index_is_kept_current(variant, tmp_path):
    (tmp_path / "reports").mkdir()
    assert "0 runs" in write_index(tmp_path / "reports").read_text(encoding="utf-8")
    variant("first", arch="\udc80")
    page = write_index(tmp_path / "reports").read_text(encoding="utf-8")
    assert 'href="first/report.html"' in page


def test_an_index_that_is_not_ours_is_left_alone(tmp_path):
    (tmp_path / "index.html").write_text("My site")
    assert write_index(tmp_path) is None
    assert (tmp_path / "index.html").read_text() == "My site"
