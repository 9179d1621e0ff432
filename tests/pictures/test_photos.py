import numpy as np
import pytest
from pages import likeness, page, write
from PIL import ExifTags, Image, ImageDraw, ImageOps

from digit_keras.data.inputs import read_inputs
from digit_keras.data.photos import decoding
from digit_keras.errors import DataError


def read(image, path, **options):
    image.save(path, **options)
    return read_inputs(path).pictures.pixels[0]


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *(("a.png", mode) for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]),
        *(("a.tiff", mode) for mode in ["CMYK", "F", "I"]),
        *((name, "RGB") for name in ["a.jpg", "a.webp", "a.bmp", "a.gif", "a.ppm"]),
        ("cmyk.jpg", "CMYK"),
    ],
)
def test_formats_and_modes(tmp_path, name, mode):
    assert likeness(read(write(page()).convert(mode), tmp_path / name)) > 0.97


@pytest.mark.parametrize("name", ["a.png", "a.tiff"])
@pytest.mark.parametrize("white", [4095, 65535])
def test_deep_pictures_are_scaled_not_clipped(tmp_path, name, white):
    grey = np.asarray(write(page(mode="L"), ink=90)) / 255
    assert likeness(read(Image.fromarray((grey * white).astype(np.uint16)), tmp_path / name)) > 0.97


@pytest.mark.parametrize("colour", ["black", "white", "yellow", "navy"])
def test_ink_that_is_only_in_the_alpha_channel(tmp_path, colour):
    image = page(paper=colour)
    image.putalpha(ImageOps.invert(write(page(mode="L"))))
    assert likeness(read(image, tmp_path / "a.png")) > 0.97


def test_a_palettes_transparent_colour(tmp_path):
    image = write(page(paper=0, mode="P"), ink=1)
    image.putpalette([0, 0, 0, 0, 0, 1])
    assert likeness(read(image, tmp_path / "a.png", transparency=0)) > 0.97


def test_a_white_card_with_transparent_corners(tmp_path):
    card = page(paper=(0, 0, 0, 0), mode="RGBA")
    ImageDraw.Draw(card).ellipse((0, 0, 240, 200), "white")
    assert likeness(read(write(card), tmp_path / "a.png")) > 0.97


def test_a_wholly_transparent_picture_is_blank(tmp_path):
    image = write(page())
    image.putalpha(0)
    assert not read(image, tmp_path / "a.png").any()


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tiff"])
@pytest.mark.parametrize(("orientation", "turn"), [(3, 180), (6, 90), (8, 270)])
def test_exif_turns_the_picture_upright(tmp_path, name, orientation, turn):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = write(page()).rotate(turn, expand=True)
    assert likeness(read(stored, tmp_path / name, exif=exif)) > 0.97


def test_a_50_megapixel_photo_is_held_small(tmp_path):
    path = tmp_path / "a.jpg"
    assert likeness(read(write(page((8160, 6120), mode="L"), height=400, pen=16), path)) > 0.95
    assert max(decoding.open_photo(path, "a").size) < 2 * decoding.WORKING_SIDE


@pytest.mark.parametrize("side", [12_000, 60_000])
def test_a_picture_past_the_limit_is_refused_from_its_header(tmp_path, side):
    (tmp_path / "huge.pgm").write_text(f"P5 {side} {side} 255 ")
    with pytest.raises(DataError, match=r"huge\.pgm is past the limit of 120 megapixels"):
        read_inputs(tmp_path / "huge.pgm")


def test_unreadable_files_are_named_with_the_cause(tmp_path):
    write(page()).save(tmp_path / "whole.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "whole.png").read_bytes()[:300])
    (tmp_path / "text.jpg").write_text("hello")
    causes = {"cut.png": "is damaged", "text.jpg": "is not a PNG", "gone.png": "cannot be opened"}
    for name, cause in causes.items():
        with pytest.raises(DataError, match=f"{name} {cause}"):
            decoding.open_photo(tmp_path / name, name)
