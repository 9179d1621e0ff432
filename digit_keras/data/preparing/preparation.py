"""How a run takes pictures: decided from its training data, and applied to all that follows."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from PIL import Image, ImageOps

from digit_keras.data.photos import framing
from digit_keras.data.photos.framing import BOX, Framed
from digit_keras.data.photos.masks import border
from digit_keras.data.pictures import FAINTEST_INK, SIDE
from digit_keras.data.preparing import levels

LARGEST_UNFRAMED = 32
"""Larger pictures are photos, scans or drawings, in which the writing has to be found."""
_PAPER_MARGIN = 32


@dataclass(frozen=True)
class Preparation:
    """What brings a picture to the network's form: 28×28, light ink on black, from 0 to 255.

    A picture like the training data's, grey and of their size and paper, is only scaled, inverted,
    transposed and resized, and a saved model does the same. Any other is a photo, and is framed.
    The defaults are MNIST's.
    """

    size: tuple[int, int] = (SIDE, SIDE)
    """Height and width."""
    stretch: levels.Range | None = None
    """If each picture is stretched from its darkest to its lightest: the values that may occur."""
    invert: bool = False
    transpose: bool = False
    paper: int = 0
    """The lightest background among the prepared training pictures."""
    extent: int = BOX
    """How many prepared pixels the writing usually spans. A photo's is brought to that."""
    framing: Literal["digit", "whole", "lines"] = "digit"
    """Whether to look for one digit in a photo, to keep all its ink, or to look for lines."""
    framed: bool = False
    """Whether the training pictures were photos."""
    dark_ink: bool | None = None
    """The photos' polarity, if the user gave it."""
    transpose_photos: bool = False

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        pairs: Any = {key: tuple(value) for key, value in record.items() if type(value) is list}
        return cls(**record | pairs)

    def record(self) -> dict[str, Any]:
        return {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}

    @property
    def in_model(self) -> tuple[tuple[int, int], bool, bool, bool]:
        """What a saved model does of it: size, stretch, invert and transpose."""
        return self.size, bool(self.stretch), self.invert, self.transpose

    def overridden(self, invert: bool | None, transpose: bool | None) -> Self:
        """For pictures of which the user says that they have dark ink, or lie on their side."""
        changed = self
        if invert is not None:
            changed = replace(changed, invert=invert, dark_ink=invert)
        if transpose is not None:
            changed = replace(changed, transpose=transpose, transpose_photos=transpose)
        return changed

    def resizing(self) -> tuple[np.ndarray, np.ndarray]:
        """Matrices `down` and `across`: `down @ upright @ across.T` is 28×28, with its margins."""
        sides = self.size[:: -1 if self.transpose else 1]
        matrices = []
        for side in sides:
            fitted = max(1, round(SIDE * side / max(sides)))
            eye = Image.fromarray(np.eye(side, dtype=np.float32))
            weights = np.asarray(eye.resize((side, fitted), Image.Resampling.BICUBIC))
            margin = SIDE - fitted
            matrices.append(np.pad(weights, ((margin // 2, margin - margin // 2), (0, 0))))
        return matrices[0], matrices[1]

    def apply(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Prepare a stack of grey pictures of `size`. Also says which have other paper."""
        pixels = levels.grey_levels(values, bool(self.stretch), self.invert)
        is_photo = (border(pixels) > self.paper + _PAPER_MARGIN).mean(axis=-1) > 0.5
        if self.transpose:
            pixels = pixels.transpose(0, 2, 1)
        if self.size != (SIDE, SIDE):
            down, across = self.resizing()
            blocks = np.split(pixels, range(4096, len(pixels), 4096))
            pixels = np.concatenate([_rounded(down @ block @ across.T) for block in blocks])
        return np.ascontiguousarray(pixels), is_photo

    def undo(self, pixels: np.ndarray) -> np.ndarray:
        """Prepared pictures in about the form that the training data had, from 0 to 255."""
        if self.size != (SIDE, SIDE):
            down, across = map(np.linalg.pinv, self.resizing())
            pixels = _rounded(down @ pixels @ across.T)
        pixels = pixels.transpose(0, 2, 1) if self.transpose else pixels
        return np.ascontiguousarray(255 - pixels if self.invert else pixels)

    def frame(self, photo: Image.Image) -> Framed:
        """A grey or RGB photo, in the form of the prepared training pictures."""
        if photo.mode == "L":
            if photo.size == self.size[::-1] and (ready := self._negative(photo)) is not None:
                return Framed(ready, "")
            # A mask of zeros and ones, or a tiny picture on a scale such as 0 to 16.
            faint = 255 * FAINTEST_INK if max(photo.size) <= LARGEST_UNFRAMED else 2
            photo = ImageOps.autocontrast(photo) if np.max(photo.getextrema()) < faint else photo
        if self.transpose_photos:
            photo = photo.transpose(Image.Transpose.TRANSPOSE)
        method = framing.frame if self.framing == "digit" else framing.frame_whole
        pixels, note, box = method(photo, dark_ink=self.dark_ink)
        if box is not None and self.transpose_photos:
            box = box[[1, 0, 3, 2]]
        return Framed(zoomed(pixels, self.extent / BOX), note, box)

    def _negative(self, photo: Image.Image) -> np.ndarray | None:
        """The prepared picture, if `photo` is like the training data but for its polarity."""
        opposite = replace(self, invert=not self.invert, paper=self.paper - _PAPER_MARGIN)
        pixels, is_photo = opposite.apply(np.asarray(photo)[None])
        if is_photo[0] or self.dark_ink is not None or self.framed or pixels.max() < 192:
            return None
        if abs(max(extents(pixels, 8)[0]) - self.extent) > 1:
            return None
        centre = [pixels[0].sum(axis) @ np.arange(SIDE) / pixels.sum() for axis in (0, 1)]
        is_centred = np.abs(np.subtract(centre, SIDE / 2)).max() < 0.6
        return pixels[0] if is_centred or self.extent != BOX else None

    def describe(self) -> dict[str, str]:
        """In words, for a report."""
        photos = {
            "digit": "One digit is found and framed",
            "whole": "All ink is framed",
            "lines": "Each line of writing is found and straightened",
        }[self.framing]
        if self.framed:
            polarity = {None: "Found for each", True: "Dark on light", False: "Light on dark"}
            return {
                "Pictures": f"Photos. {photos}",
                "Ink": polarity[self.dark_ink],
                "Orientation": "Transposed" if self.transpose_photos else "As given",
            }
        size = f"{self.size[1]}×{self.size[0]}"
        return {
            "Size": size if self.size == (SIDE, SIDE) else f"{size}, resized to {SIDE}×{SIDE}",
            "Scale": "Each stretched from darkest to lightest"
            if self.stretch
            else "0 to 255, or 0 to 1",
            "Ink": "Dark on light, so inverted" if self.invert else "Light on dark",
            "Orientation": "Transposed" if self.transpose else "As given",
            "Other pictures": photos,
        }


def zoomed(pixels: np.ndarray, factor: float) -> np.ndarray:
    """One prepared picture, enlarged about its middle, unless the change would be slight."""
    if abs(factor - 1) < 0.12:
        return pixels
    near, far = SIDE / 2 * (1 - 1 / factor), SIDE / 2 * (1 + 1 / factor)
    box, how = (near, near, far, far), Image.Resampling.BICUBIC
    return np.asarray(
        Image.fromarray(pixels).transform((SIDE, SIDE), Image.Transform.EXTENT, box, how)
    )


def extents(pixels: np.ndarray, above: float) -> np.ndarray:
    """For each picture, the height and width of the box around what is lighter than `above`."""
    spans = [pixels.max(axis=axis) > above for axis in (2, 1)]
    return np.column_stack([(SIDE - s[:, ::-1].argmax(1) - s.argmax(1)) * s.any(1) for s in spans])


def _rounded(values: np.ndarray) -> np.ndarray:
    return np.rint(values.clip(0, 255)).astype(np.uint8)
