import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pages import STROKES, dot, likeness, page, photograph, rule, write
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage

from digit_keras.data.photos.framing import BLANK, SEVERAL, frame, frame_whole
from digit_keras.data.photos.masks import bounds, pen_width


def cropped(sheet):
    return sheet.crop(ImageOps.invert(sheet).getbbox())


def speckled(sheet):
    for x, y in [(20, 30), (200, 40), (215, 170), (40, 160)]:
        ImageDraw.Draw(sheet).circle((x, y), 2, "black")
    return sheet


def boxed(sheet):
    ImageDraw.Draw(sheet).rectangle((14, 12, 225, 188), outline="black", width=3)
    return sheet


def on_table(sheet):
    return ImageOps.expand(sheet, 60, "#503018").rotate(9, fillcolor="#503018")


def with_margin_line(sheet):
    ImageDraw.Draw(sheet).line((55, 0, 55, 200), "#e06070", 2)
    return sheet


def half_ruled(sheet):
    sheet.paste(rule(page((130, 200)), colour="#405070", gap=23))
    return sheet


def plotted(sheet):
    draw = ImageDraw.Draw(sheet)
    draw.rectangle((45, 25, 195, 175), outline="black")
    for tick in range(6):
        draw.text((38, 28 + 27 * tick), f"{5 * tick} -", "black", anchor="rm", font_size=8)
        draw.text((48 + 27 * tick, 180), str(5 * tick), "black", anchor="mt", font_size=8)
    return sheet


def beside_desk(sheet):
    ImageDraw.Draw(sheet).polygon([(0, 0), (240, 0), (240, 18), (0, 30)], "#402810")
    return sheet


# Each takes a function that writes on a page, or leaves it blank.
SCENES = {
    "clean": lambda pen: pen(page()),
    "photo": lambda pen: photograph(pen(page())),
    "noisy": lambda pen: photograph(pen(page()), noise=15),
    "coarse JPEG": lambda pen: photograph(pen(page()), quality=12),
    "hard shadow": lambda pen: photograph(pen(page()), shadow=0.5),
    "soft shadow": lambda pen: photograph(pen(page()), shadow=0.6, softness=0.2),
    "pencil": lambda pen: photograph(pen(page(), ink="#c4c4c4")),
    "chalk": lambda pen: photograph(pen(page(paper="#203828"), ink="white")),
    "yellow on white": lambda pen: pen(page(), ink="yellow"),
    "red on green, equally bright": lambda pen: pen(page(paper="#008200"), ink="red"),
    "ruled": lambda pen: photograph(pen(with_margin_line(rule(page())), ink="navy")),
    "ruled in black": lambda pen: pen(rule(page(), colour="black", slope=0.03)),
    "squared and askew": lambda pen: photograph(pen(rule(page(), slope=0.1, squared=True))),
    "dotted": lambda pen: photograph(pen(dot(page()), ink="navy")),
    "dotted and curved": lambda pen: photograph(pen(dot(page(), sag=0.2), ink="firebrick")),
    "ruled in part": lambda pen: photograph(pen(half_ruled(page()))),
    "plot": lambda pen: pen(plotted(page())),
    "faint, by a desk": lambda pen: photograph(pen(beside_desk(page()), ink="#b8b8d8", pen=2)),
    "faint, in a shadow": lambda pen: photograph(
        pen(page(), ink="#b8b8d8", pen=3), shadow=0.6, softness=0.1
    ),
    "specks": lambda pen: pen(speckled(page())),
    "box": lambda pen: pen(boxed(page())),
    "table": lambda pen: photograph(pen(on_table(page()))),
    "hairline": lambda pen: pen(page((700, 700)), height=500, pen=1),
    "marker": lambda pen: pen(page(), pen=13),
    "small on a large page": lambda pen: pen(page((1600, 1200)), height=60, pen=3, at=(0.8, 0.2)),
    "in the margin": lambda pen: pen(page((900, 900)), height=90, pen=9, at=(0.06, 0.5)),
    "20 pixels": lambda pen: pen(page((200, 200)), height=140, pen=12).reduce(10),
}


def test_a_lost_stroke_or_another_digit_is_not_alike():
    footless = write(page())
    footless.paste("white", (0, 144, 240, 200))
    assert likeness(frame(footless).pixels) < 0.7
    assert max(likeness(frame(write(page(), digit)).pixels) for digit in "1457") < 0.7


@pytest.mark.parametrize("scene", SCENES)
def test_the_digit_comes_out_as_from_a_clean_page(scene):
    pixels, note, _ = frame(SCENES[scene](write))
    assert note == ""
    assert likeness(pixels) > 0.88


@pytest.mark.parametrize("scene", SCENES)
def test_a_page_without_writing_is_blank(scene):
    pixels, note, _ = frame(SCENES[scene](lambda sheet, **_: sheet))
    assert (note, pixels.shape, pixels.max()) == (BLANK, (28, 28), 0)


@pytest.mark.parametrize("digit", STROKES)
@pytest.mark.parametrize("light_ink", [False, True])
def test_strokes_along_the_edge_of_a_tight_crop_are_not_taken_for_ruling(digit, light_ink):
    sheet = cropped(write(page(mode="L"), digit, pen=8))
    assert likeness(frame(ImageOps.invert(sheet) if light_ink else sheet).pixels, digit) > 0.88


@pytest.mark.parametrize("digit", "035689")
def test_a_bold_digit_that_covers_most_of_its_crop_is_not_taken_for_the_paper(digit):
    sheet = page(mode="L")
    ImageDraw.Draw(sheet).text((70, 20), digit, 0, font_size=110, stroke_width=3)
    tight, loose = (frame(each).pixels.ravel() for each in (cropped(sheet), sheet))
    assert np.corrcoef(tight, loose)[0, 1] > 0.95


@pytest.mark.parametrize("side", [8, 16])
@pytest.mark.parametrize("light_ink", [False, True])
def test_a_tiny_picture_is_read_in_either_polarity(side, light_ink):
    sheet = write(page((112, 112), mode="L"), pen=14).reduce(112 // side)
    assert likeness(frame(ImageOps.invert(sheet) if light_ink else sheet).pixels) > 0.8


def test_a_stroke_that_stands_apart_is_kept():
    pixels = frame(write(page(), "5")).pixels
    assert ndimage.label(pixels > 127)[1] == 2
    assert pixels[:8, 17:].max() > 127


@pytest.mark.parametrize("pen", [1, 4, 10])
def test_the_result_has_mnists_size_place_and_pen(pen):
    pixels = frame(write(page(), pen=pen, at=(0.3, 0.6))).pixels
    _, top, _, bottom = bounds(pixels > 64)
    assert (pixels.dtype, pixels.shape, pixels.max()) == (np.uint8, (28, 28), 255)
    assert bottom - top in (20, 21)
    assert ndimage.center_of_mass(pixels) == pytest.approx((14, 14), abs=0.2)
    assert 2 < pen_width(pixels / 255) < 3


def test_a_small_digit_in_the_corner_of_28_black_pixels_is_framed():
    sheet = write(page((280, 280), "black"), ink="white", height=120, pen=14, at=(0.3, 0.3))
    assert likeness(frame(sheet.reduce(10)).pixels) > 0.88


def test_the_ink_that_is_asked_for_is_the_one_found():
    sheet = write(page((400, 200), "grey"), "2", at=(0.25, 0.5))
    write(sheet, "7", ink="white", at=(0.75, 0.5))
    assert likeness(frame(sheet, dark_ink=True).pixels, "2") > 0.88
    assert likeness(frame(sheet, dark_ink=False).pixels, "7") > 0.88


@pytest.mark.parametrize("number", ["25", "47", "7142", "55555"])
def test_a_number_is_several_digits_and_is_shown_whole(number):
    sheet = page((80 * len(number) + 80, 160))
    for place, digit in enumerate(number, 1):
        write(sheet, digit, at=(place / (len(number) + 1), 0.5), height=90)
    pixels, note, _ = frame(photograph(sheet))
    left, top, right, bottom = bounds(pixels > 64)
    assert note == SEVERAL
    assert right - left > 0.5 * len(number) * (bottom - top)


@pytest.mark.parametrize("side", [2, 4, 20])
def test_a_sheet_is_several_digits(side):
    sheet = page((900, 900))
    for row, column in np.ndindex(side, side):
        at = (np.array([column, row]) + 0.5) / side
        write(sheet, "2457"[(row + column) % 4], at=at, height=500 / side, pen=max(2, 24 // side))
    assert frame(sheet).note == SEVERAL


def test_a_neighbour_that_the_edge_cuts_off_is_left_out():
    pixels, note, _ = frame(photograph(write(write(page()), "5", at=(0.6, -0.15))))
    assert note == ""
    assert likeness(pixels) > 0.88


@pytest.mark.parametrize(("bars", "height"), [([20], 2), ([0, 40], 10)], ids=["-", "="])
@pytest.mark.parametrize("dark_ink", [True, False])
def test_a_whole_symbol_keeps_its_level_strokes_and_its_proportions(bars, height, dark_ink):
    sheet = page((100, 50), mode="L")
    for top in bars:
        ImageDraw.Draw(sheet).rectangle((0, top, 100, top + 9), 0)
    for crop in sheet, cropped(sheet):
        pixels, note, _ = frame_whole(
            crop if dark_ink else ImageOps.invert(crop), dark_ink=dark_ink
        )
        left, top, right, bottom = bounds(pixels > 127)
        assert (note, ndimage.label(pixels > 127)[1]) == ("", len(bars))
        assert (right - left, bottom - top) == pytest.approx((20, height), abs=1)


def test_a_whole_number_is_one_symbol_and_bare_paper_is_none():
    ten = write(write(page(), "1", at=(0.2, 0.5)), "2", at=(0.7, 0.5))
    pixels, note, _ = frame_whole(ten)
    assert (note, ndimage.label(pixels > 127)[1]) == ("", 2)
    assert frame_whole(page()).note == BLANK


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9), st.just(3))),
    st.tuples(*2 * [st.sampled_from([1, 2, 5, 28, 70, 150, 700])]),
    st.sampled_from([frame, frame_whole]),
)
def test_any_picture_gives_a_full_stroke_or_is_blank(patches, size, method):
    pixels, note, _ = method(Image.fromarray(patches).resize(size, Image.Resampling.NEAREST))
    assert pixels.shape == (28, 28)
    assert pixels.max() == (0 if note == BLANK else 255)
