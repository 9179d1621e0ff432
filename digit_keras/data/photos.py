"""Decoding picture files, whatever their format, depth, transparency or size."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from digit_keras.data.framing import frame
from digit_keras.data.pictures import SIDE
from digit_keras.errors import DataError

FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF")
# HEIC is listed so that an iPhone's photos are refused by name, not passed over in silence.
SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jfif", ".webp", ".bmp", ".tif", ".tiff", ".gif", ".heic"}
)
MAX_MEGAPIXELS = 120
WORKING_SIDE = 1000
"""A large photo is shrunk, by a whole factor, until its longer side is one to two times this."""


def read_photos(paths: Iterable[Path]) -> np.ndarray:
    """The files' pictures as the model takes them: uint8, shape (n, 28, 28)."""
    framed = [frame(open_photo(path, str(path))) for path in paths]
    return np.array(framed, np.uint8).reshape(-1, SIDE, SIDE)


def open_photo(file: Path | IO[bytes], name: str) -> Image.Image:
    """Decode a file into an upright, opaque, grey or RGB picture of a workable size."""
    try:
        # Pillow warns of odd metadata, which we do not use, and of sizes that we check ourselves.
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=FORMATS) as image:
            if image.width * image.height > MAX_MEGAPIXELS * 1e6:
                raise Image.DecompressionBombError
            factor = _shrink_factor(image)
            image.draft(None, (max(1, image.width // factor), max(1, image.height // factor)))
            image.load()
            return plain_photo(image)
    except Image.DecompressionBombError:
        cause = f"larger than the limit of {MAX_MEGAPIXELS} megapixels. Crop or shrink it"
    except UnidentifiedImageError:
        cause = "not a PNG, JPEG, WebP, BMP, TIFF or GIF picture. Save it as one of these"
    except (FileNotFoundError, PermissionError) as error:
        cause = f"{error.strerror}. Check the path"
    except Exception as error:  # Pillow's decoders raise many kinds of error on a damaged file.
        cause = f"damaged or cut short ({error}). Copy or save it again"
    raise DataError(f"{name}: {cause}.")


def plain_photo(image: Image.Image) -> Image.Image:
    """An upright, opaque, grey or RGB copy of `image`, of a workable size."""
    if image.mode.startswith(("I", "F")):
        plain = Image.fromarray(eight_bit(np.asarray(image)))
    else:
        grey = image.mode in ("1", "L", "LA")
        mode = ("L" if grey else "RGB") + ("A" if image.has_transparency_data else "")
        plain = image if image.mode == mode else image.convert(mode)
    plain = plain.reduce(_shrink_factor(plain))
    plain.getexif()[ExifTags.Base.Orientation] = image.getexif().get(ExifTags.Base.Orientation, 1)
    ImageOps.exif_transpose(plain, in_place=True)
    return _opaque(plain) if plain.mode.endswith("A") else plain


def eight_bit(values: np.ndarray) -> np.ndarray:
    """Values from 0 to 1, 255 or 65,535 as uint8."""
    if values.dtype == np.uint8 and values.max() > 1:
        return values
    low, high = float(values.min()), float(values.max())
    if not 0 <= low <= high <= 65535:
        raise DataError(f"pixels run from {low:g} to {high:g}, not from 0 to 1, 255 or 65,535")
    top = next(top for top in (1, 255, 65535) if high <= top)
    return np.rint(values * np.float32(255 / top)).astype(np.uint8)


def _shrink_factor(image: Image.Image) -> int:
    return max(1, max(image.size) // WORKING_SIDE)


def _opaque(image: Image.Image) -> Image.Image:
    """Lay `image` on white, or on black if its ink is light."""
    grey, alpha = (np.asarray(band) for band in image.convert("LA").split())
    if alpha.min() == 255:
        return image.convert(image.mode[:-1])
    light = np.sum(alpha * (grey - np.float32(160))) > 0
    page = Image.new(image.mode[:-1], image.size, "black" if light else "white")
    page.paste(image, mask=image)
    return page
