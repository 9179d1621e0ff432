from html.parser import HTMLParser

import matplotlib
import numpy as np
import pandas as pd
from browser import browser, visit  # noqa: F401
from hypothesis import example, given, settings
from hypothesis import strategies as st

from digit_keras.report import blocks
from digit_keras.report.chart import Chart
from digit_keras.report.page import Section, write_page

BLANK = np.zeros((2, 2), np.uint8)


class Skeleton(HTMLParser):
    """The tags of some HTML, with their attributes' names."""

    def __init__(self, html):
        super().__init__()
        self.tags = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, [name for name, _ in attributes]))


def section_full_of(text):
    tile = blocks.Tile(BLANK, text, [text])
    frame = pd.DataFrame({text: [text, blocks.Link(text, text), tile], f"{text}2": [1, 2, 3]})
    parts = [
        text,
        blocks.Row(blocks.Lead(text), blocks.Code(text.replace(" ", "_")), blocks.Note(text, text)),
        blocks.Cards({text: text}),
        blocks.Facts({text: text}, text),
        blocks.Gallery([tile], text, folded=True),
        blocks.Table(frame, text, formats={f"{text}2": lambda _: text}, bars=[f"{text}2"]),
    ]
    return Section(text, text, parts)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.text("<>&\"'/ ={}ab", min_size=1))
@example('"><script>alert(1)</script>')
def test_no_text_can_change_the_markup(text):
    assert Skeleton(section_full_of(text).html).tags == Skeleton(section_full_of("x").html).tags


def test_a_section_displays_itself_with_its_style():
    html = Section("key", "Title", ["a < b", None, ""])._repr_html_()
    assert html.startswith("<style>")
    assert html.endswith("<h2>Title</h2><p>a &lt; b</p></section>")


def test_a_table_that_is_cut_says_so():
    html = blocks.Table(pd.DataFrame({"n": range(5)}), "Rows", most_rows=2).__html__()
    assert "Rows (the first 2 of 5)" in html
    assert html.count("<td") == 2


def test_a_chart_ignores_and_keeps_the_users_matplotlib_settings():
    def chart():
        return Chart(lambda ax: ax.plot([1, 2]), alt="A line").svg

    plain = chart()
    with matplotlib.rc_context({"axes.facecolor": "black", "figure.autolayout": True}):
        assert chart() == plain
        assert matplotlib.rcParams["axes.facecolor"] == "black"


def test_a_chart_makes_room_for_wide_labels():
    drawn = []

    def draw(ax):
        ax.barh(["W" * 14], [1])
        ax.set(title="Title", xlabel="across", ylabel="up")
        drawn.append(ax)

    Chart(draw, alt="A bar")
    [ax] = drawn
    assert all(ax.figure.bbox.contains(*corner) for corner in ax.get_tightbbox().corners())


def test_titles_and_links_stay_text_and_paths(tmp_path, visit):  # noqa: F811
    text = "javascript:{{ 1 + 1 }}</title><b>é#"
    write_page(tmp_path / "page.html", text, [section_full_of(text)] * 2, subtitle=text)
    page = visit(tmp_path / "page.html")
    assert page.title() == page.inner_text("h1") == page.inner_text("nav a") == text
    assert page.eval_on_selector("td a", "link => link.protocol") == "file:"


def test_the_policy_stops_a_script_that_got_past_the_escaping(tmp_path, browser):  # noqa: F811
    class Careless:
        def __html__(self):
            return "<script>document.title = 'ran'</script>"

    table = blocks.Table(pd.DataFrame({"a": [1]}), sortable=True)
    write_page(tmp_path / "page.html", "Title", [Section("a", "A", [Careless(), table])])
    page = browser.new_page()
    page.goto((tmp_path / "page.html").as_uri())
    assert (page.title(), page.locator("th button").count()) == ("Title", 1)


def test_a_table_sorts_by_value_with_gaps_last(tmp_path, visit):  # noqa: F811
    frame = pd.DataFrame({"run": ["r10", "r2", "r1", "r3"], "size": [1000, None, 0, 200]})
    table = blocks.Table(frame, formats={"size": ",.0f"}, sortable=True)
    write_page(tmp_path / "page.html", "Runs", [Section("runs", "Runs", [table])])
    page = visit(tmp_path / "page.html")
    for heading, order in (
        ("size", "r1 r3 r10 r2"),
        ("size", "r10 r3 r1 r2"),
        ("run", "r1 r2 r3 r10"),
    ):
        page.click(f"th:has-text('{heading}')")
        assert page.locator("td:first-child").all_inner_texts() == order.split()
