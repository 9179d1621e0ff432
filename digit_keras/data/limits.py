"""How much data we take. Each limit is well above what the largest public sets need."""

from digit_keras.errors import DataError

LIMITS = {
    "pictures": 2_000_000,  # EMNIST has 814,255.
    "classes": 1_000,
    "bytes unpacked": 8_000_000_000,
    "files": 2_000_000,
    "archives inside one another": 3,
    "lines": 4_000_000,
    "characters in a line": 200_000,
    "characters in a label or id": 255,
    "columns": 2_000,
    "pixels in a picture": 120_000_000,
    "flawed values": 1_000_000,
}


def check_limit(source: object, count: int, what: str) -> None:
    """Refuse `source` if it has, or claims to have, more of `what` than the limit."""
    if count > LIMITS[what]:
        raise DataError(
            f"{source} is past the limit of {LIMITS[what]:,} {what}: it has {count:,} or more. "
            "Check that it is the right data and undamaged, or use a part of it."
        )
