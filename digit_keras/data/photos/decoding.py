"""Decoding picture files, whatever their format, depth, transparency or size."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from digit_keras.data.limits import LIMITS
from digit_keras.data.photos.masks import quantiles
from digit_keras.data.pictures import FAINTEST_INK, OVERSHOOT, compact
from digit_keras.errors import DataError

FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "TIFF")
SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jfif", ".webp", ".bmp", ".tif", ".tiff", ".gif", ".pgm", ".ppm"}
    # We cannot read these, but a folder's photos must be refused by name, not passed over.
    | {".heic", ".heif", ".avif"}
)
MAX_MEGAPIXELS = LIMITS["pixels in a picture"] // 10**6
WORKING_SIDE = 1500
"""A large photo is shrunk, by a whole factor, until its longer side is one to two times this."""
_LONGER_SIDE = "digit_keras: longer side"


def is_photo(name: object) -> bool:
    """Whether this is the name or path of a picture file."""
    return isinstance(name, str | Path) and os.path.splitext(name)[1].lower() in SUFFIXES  # noqa: PTH122


def open_photo(file: Path | IO[bytes], name: str) -> Image.Image:
    """Decode a file into an upright, opaque, grey or RGB picture of a workable size."""
    with _naming_faults(name), Image.open(file, formats=FORMATS) as image:
        factor, image.info[_LONGER_SIDE] = _shrink_factor(image), max(image.size)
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
    plain = _opaque(plain) if plain.mode.endswith("A") else plain
    plain.info[_LONGER_SIDE] = image.info.get(_LONGER_SIDE, max(image.size))
    return plain


def original_scale(photo: Image.Image) -> float:
    """How many times larger a picture was before we decoded it."""
    return photo.info[_LONGER_SIDE] / max(photo.size)


def eight_bit(values: np.ndarray, name: str) -> np.ndarray:
    """One picture as uint8. Values that fit no usual scale are stretched to fill it."""
    low, high = float(values.min()), float(values.max())
    if not np.isfinite([low, high]).all():
        raise DataError(f"{name}: some pixels are missing or not numbers. Fill them in.")
    if 1 < high <= 255 and (whole := compact(values)).dtype == np.uint8:
        return whole
    slack = OVERSHOOT if values.dtype.kind == "f" else 0
    for top in (1, 255, 1023, 4095, 65535):
        if -top * slack <= low and top * FAINTEST_INK <= high <= top * (1 + slack):
            low, high = 0, top
            break
    levels = (values.astype(np.float32) - low) * np.float32(255 / (high - low or 1))
    return levels.round(out=levels).clip(0, 255, out=levels).astype(np.uint8)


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
