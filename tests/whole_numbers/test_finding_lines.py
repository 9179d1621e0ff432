import numpy as np
import pytest
from pages import photograph, rule
from PIL import Image, ImageOps
from sheets import amounts

from digit_keras.data.preparing.preparation import Preparation
from digit_keras.numbers.finding import find_lines
from digit_keras.numbers.inputs import read_lines


def read(inputs):
    return read_lines(inputs, Preparation(framing="lines"), invert=None, transpose=None)


@pytest.mark.parametrize(("count", "height"), [(1, 60), (3, 50), (12, 36), (30, 24)])
def test_each_line_of_a_photographed_sheet_is_found_with_its_box(pen, count, height):
    sheet, step = Image.new("RGB", (1100, 1500), "white"), round(1.9 * height)
    rule(sheet, gap=step)
    boxes = [
        pen.write(sheet, text, (150 + 40 * (row % 3), 60 + step * row), height, hand=row)
        for row, text in enumerate(amounts(count))
    ]
    found = [line.box for line in find_lines(photograph(sheet, shadow=0.3), None)]
    assert len(found) == count
    np.testing.assert_allclose(found, boxes, atol=0.3 * height)


def test_a_sloping_line_is_one_line_and_is_levelled(pen):
    sheet = Image.new("RGB", (1000, 500), "white")
    for row in range(3):
        pen.write(sheet, "8035283960284053", (100, 130 + 90 * row))
    lines = find_lines(sheet.rotate(6, Image.Resampling.BICUBIC, fillcolor="white"), None)
    assert len(lines) == 3
    for line in lines:
        for half in np.array_split(line.pixels, 2, axis=1):
            assert np.average(np.arange(32), weights=half.sum(axis=1)) == pytest.approx(16, abs=2)


@pytest.mark.parametrize(
    ("size", "heights"), [((900, 1200), (40, 40, 40, 120)), ((800, 400), (150, 60))]
)
def test_small_lines_are_kept_beside_a_large_one(pen, size, heights):
    sheet, top = Image.new("RGB", size, "white"), 40
    for text, height in zip(amounts(9), heights, strict=False):
        top = pen.write(sheet, text, (100, top), height)[3] + 50
    assert len(find_lines(sheet, None)) == len(heights)


@pytest.mark.parametrize("degrees", [-4, 8])
def test_two_columns_on_a_tilted_page_keep_their_rows(pen, degrees):
    sheet = Image.new("RGB", (1200, 1200), "white")
    for place, text in enumerate(amounts(10)):
        pen.write(sheet, text, (200 + 600 * (place % 2), 300 + 100 * (place // 2)))
    lines = find_lines(sheet.rotate(degrees, Image.Resampling.BICUBIC, fillcolor="white"), None)
    assert [line.box[2] - line.box[0] > 600 for line in lines] == [True] * 5


def test_a_box_is_in_the_pixels_of_the_upright_original(pen, tmp_path):
    sheet = Image.new("RGB", (4800, 3600), "white")
    box = pen.write(sheet, "2750", (3000, 800), 300)
    (exif := Image.Exif())[0x0112] = 6
    sheet.rotate(90, expand=True).save(tmp_path / "photo.jpg", exif=exif)
    np.testing.assert_allclose(read(tmp_path / "photo.jpg").boxes[:, :4], [box], atol=60)


def test_chalk_gives_the_line_that_ink_does(pen):
    crop = pen.crop("4096").convert("L")
    [dark], [light] = (find_lines(each, None) for each in (crop, ImageOps.invert(crop)))
    np.testing.assert_allclose(light.pixels, dark.pixels, atol=2)


def test_a_black_margin_is_cut_off(pen):
    sheet = Image.new("L", (200, 300), 250)
    sheet.paste(0, (0, 0, 70, 300))
    pen.write(sheet, "37", (88, 130), 30, 0)
    [line] = find_lines(sheet, None)
    assert line.pixels[[0, -1]].max() < 60


def test_blank_and_overlong_pictures_say_so(pen):
    blank = photograph(rule(Image.new("RGB", (400, 300), "white")))
    assert read([blank, pen.crop("80" * 55, height=24)]).reasons.tolist() == ["blank", "too long"]
