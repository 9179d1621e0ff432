"""Which pixel values pass for 0 to 1, or 0 to 255."""

from digit_keras.errors import DataError

OVERSHOOT = 0.45
"""How far past its scale resampling may take a value. Under a half, or -0.5 to 0.5 would pass."""
_FAINTEST_INK = 0.2


def refuse_faint(source: str, brightest: float, top: int) -> None:
    """Refuse values of some other scale, which would be read as all but black."""
    if 0 < brightest < _FAINTEST_INK * top:
        raise DataError(
            f"{source}: the brightest pixels are about {brightest:.3g}, so the pictures are "
            "normalised or on another scale. Give them from 0 to 255, or from 0 to 1."
        )
