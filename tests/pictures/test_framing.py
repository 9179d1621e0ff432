import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pages import STROKES, likeness, page, photograph, rule, write
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage

from digit_keras.data.photos import framing
from digit_keras.data.photos.masks import bounds, pen_width


def frame(photo):
    return framing.frame(photo).pixels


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
    "specks": lambda pen: pen(speckled(page())),
    "box": lambda pen: pen(boxed(page())),
    "table": lambda pen: photograph(pen(on_table(page()))),
    "hairline": lambda pen: pen(page((700, 700)), height=500, pen=1),
    "marker": lambda pen: pen(page(), pen=13),
    "small on a large page": lambda pen: pen(page((1600, 1200)), height=60, pen=3, at=(0.8, 0.2)),
    "in the margin": lambda pen: pen(page((900, 900)), height=90, pen=9, at=(0.06, 0.5)),
    "20 pixels": lambda pen: pen(page((200, 200)), height=140, pen=12).reduce(10),
}


@pytest.mark.parametrize("scene", SCENES)
def test_the_digit_comes_out_as_from_a_clean_page(scene):
    assert likeness(frame(SCENES[scene](write))) > 0.88


@pytest.mark.parametrize("scene", SCENES)
def test_a_page_without_writing_is_blank(scene):
    assert not frame(SCENES[scene](lambda sheet, **_: sheet)).any()


@pytest.mark.parametrize("digit", STROKES)
@pytest.mark.parametrize("light_ink", [False, True])
def test_strokes_along_the_edge_of_a_tight_crop_are_not_taken_for_ruling(digit, light_ink):
    sheet = write(page(mode="L"), digit, pen=8)
    sheet = sheet.crop(ImageOps.invert(sheet).getbbox())
    assert likeness(frame(ImageOps.invert(sheet) if light_ink else sheet), digit) > 0.88


@pytest.mark.parametrize("digit", "035689")
def test_a_bold_digit_that_covers_most_of_its_crop_is_not_taken_for_the_paper(digit):
    sheet = page(mode="L")
    ImageDraw.Draw(sheet).text((70, 20), digit, 0, font_size=110, stroke_width=3)
    crop = sheet.crop(ImageOps.invert(sheet).getbbox())
    assert np.corrcoef(frame(crop).ravel(), frame(sheet).ravel())[0, 1] > 0.95


def test_a_stroke_that_stands_apart_is_kept():
    hat = frame(write(page(), "5"))[:8]
    assert ndimage.label(frame(write(page(), "5")) > 127)[1] == 2
    assert hat[:, 17:].max() > 127


@pytest.mark.parametrize("pen", [1, 4, 10])
def test_the_result_has_mnists_size_place_and_pen(pen):
    pixels = frame(write(page(), pen=pen, at=(0.3, 0.6)))
    _, top, _, bottom = bounds(pixels > 64)
    assert (pixels.dtype, pixels.shape, pixels.max()) == (np.uint8, (28, 28), 255)
    assert bottom - top in (20, 21)
    assert ndimage.center_of_mass(pixels) == pytest.approx((14, 14), abs=0.2)
    assert 2 < pen_width(pixels / 255) < 3


def test_pictures_from_data_sets_are_left_as_they_are(mnist):
    coat = np.zeros((28, 28), np.uint8)
    coat[:, 3:25] = np.random.default_rng(0).integers(60, 256, (28, 22))
    for pixels in [coat, *mnist["x_test"][:300]]:
        assert np.array_equal(frame(Image.fromarray(pixels)), pixels)


def test_a_small_digit_in_the_corner_of_28_black_pixels_is_framed():
    sheet = write(page((280, 280), "black"), ink="white", height=120, pen=14, at=(0.3, 0.3))
    assert likeness(frame(sheet.reduce(10))) > 0.88


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9), st.just(3))),
    st.tuples(*2 * [st.sampled_from([1, 2, 5, 28, 70, 150])]),
)
def test_any_picture_gives_a_full_stroke_or_nothing(patches, size):
    pixels = frame(Image.fromarray(patches).resize(size, Image.Resampling.NEAREST))
    assert pixels.shape == (28, 28)
    assert pixels.max() == 0 or pixels.max() >= 192
