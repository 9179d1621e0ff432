"""Decoding picture files, whatever their format, depth, transparency or size."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from digit_keras.data.photos.framing import frame
from digit_keras.data.photos.masks import quantiles
from digit_keras.data.pictures import SIDE
from digit_keras.data.scale import OVERSHOOT, refuse_faint
from digit_keras.errors import DataError

FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "TIFF")
SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jfif", ".webp", ".bmp", ".tif", ".tiff", ".gif", ".pgm", ".ppm"}
    # We cannot read these, but a folder's photos must be refused by name, not passed over.
    | {".heic", ".heif", ".avif"}
)
MAX_MEGAPIXELS = 120
WORKING_SIDE = 1500
"""A large photo is shrunk, by a whole factor, until its longer side is one to two times this."""


def read_photos(paths: Iterable[Path]) -> np.ndarray:
    """The files' pictures as the model takes them: uint8, shape (n, 28, 28)."""
    framed = [frame(open_photo(path, str(path))).pixels for path in paths]
    return np.array(framed, np.uint8).reshape(-1, SIDE, SIDE)


def open_photo(file: Path | IO[bytes], name: str) -> Image.Image:
    """Decode a file into an upright, opaque, grey or RGB picture of a workable size."""
    with _naming_faults(name), Image.open(file, formats=FORMATS) as image:
        factor = _shrink_factor(image)
        # A JPEG can be decoded straight to a fraction of its size.
        image.draft(None, (max(1, image.width // factor), max(1, image.height // factor)))
        return plain_photo(image, name)


def plain_photo(image: Image.Image, name: str) -> Image.Image:
    """An upright, opaque, grey or RGB copy of `image`, of a workable size."""
    with _naming_faults(name):
        factor = _shrink_factor(image)
        if image.mode.startswith(("I", "F")):
            plain = Image.fromarray(eight_bit(np.asarray(image), name))
        else:
            colours = "L" if image.mode in ("1", "L", "LA") else "RGB"
            mode = colours + "A" if image.has_transparency_data else colours
            plain = image if image.mode == mode else image.convert(mode)
        plain = plain.reduce(factor)
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    # Only this one tag is carried over, because Pillow fails to rewrite some cameras' others.
    plain.info = {}
    if orientation != 1:
        plain.getexif()[ExifTags.Base.Orientation] = orientation
        ImageOps.exif_transpose(plain, in_place=True)
    return _opaque(plain) if plain.mode.endswith("A") else plain


def eight_bit(values: np.ndarray, name: str) -> np.ndarray:
    """Pixels from 0 to 1, or of up to 16 bits, as uint8."""
    low, high = float(values.min()), float(values.max())
    if values.dtype == np.uint8 and high > 1:
        return values
    slack = OVERSHOOT if values.dtype.kind == "f" else 0
    for top in (1, 255, 1023, 4095, 65535):
        if high <= top * (1 + slack):
            if low < -top * slack:
                break
            if top <= 255:  # a deeper sensor may use few of its bits
                refuse_faint(name, high, top)
            levels = np.multiply(values, 255 / top, dtype=np.float32)
            return levels.round(out=levels).clip(0, 255, out=levels).astype(np.uint8)
    raise DataError(
        f"{name}: the pixels run from {low:g} to {high:g}. Scale them to 0 to 1, or 0 to 255."
    )


@contextmanager
def _naming_faults(name: str) -> Iterator[None]:
    try:
        # Pillow warns of odd metadata, which we do not use, and of sizes that we check ourselves.
        with warnings.catch_warnings(action="ignore"):
            yield
        return
    except DataError:
        raise
    except Image.DecompressionBombError:
        cause = f"is past the limit of {MAX_MEGAPIXELS} megapixels. Crop or shrink it"
    except UnidentifiedImageError:
        cause = "is not a PNG, JPEG, WebP, BMP, TIFF or GIF picture. Save it as one of these"
    except (FileNotFoundError, PermissionError) as error:
        cause = f"cannot be opened: {error.strerror}. Check the path"
    except Exception as error:  # Pillow's decoders raise many kinds of error on a damaged file.
        cause = f"is damaged or was cut short ({error}). Copy or save it again"
    raise DataError(f"{name} {cause}.")


def _shrink_factor(image: Image.Image) -> int:
    if image.width * image.height > MAX_MEGAPIXELS * 1e6:
        raise Image.DecompressionBombError
    return max(1, max(image.size) // WORKING_SIDE)


def _opaque(image: Image.Image) -> Image.Image:
    """Lay `image` on a background that shows its ink."""
    grey, alpha = (np.asarray(band) for band in image.convert("LA").split())
    shown = grey[alpha > alpha.max() // 2]
    if alpha.min() == 255 or not shown.size:
        return image.convert(image.mode[:-1]) if shown.size else Image.new("L", image.size, 255)
    darkest, usual, lightest = quantiles(shown, 0.002, 0.5, 0.998)
    if shown.size > grey.size / 2 and lightest - darkest > 64:
        shade = int(usual)  # it brings its own paper, with the corners cut away perhaps
    else:
        shade = 0 if usual > 160 else 255
    page = Image.new("L", image.size, shade).convert(image.mode[:-1])
    page.paste(image, mask=image)
    return page
