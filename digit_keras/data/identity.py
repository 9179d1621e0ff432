"""Telling whether two pictures, or two sets of them, are the same."""

import hashlib

import numpy as np

from digit_keras.data.pictures import SIDE, Pictures

_WORDS = SIDE * SIDE // 4
# Run folders store these hashes, so the keys must never change.
_KEYS = np.frombuffer(hashlib.shake_256(b"digit_keras").digest(8 * _WORDS), "<u8")


def picture_hashes(pixels: np.ndarray) -> np.ndarray:
    """One uint64 for each uint8 picture, the same on every machine and in every release.

    A multilinear hash: the picture's 32-bit words times fixed random keys, summed modulo 2**64.
    """
    words = np.ascontiguousarray(pixels, np.uint8).reshape(-1, SIDE * SIDE).view("<u4")
    return np.einsum("nw,w->n", words, _KEYS, dtype=np.uint64)


def fingerprint(pictures: Pictures) -> str:
    """A short hash of the pixels and labels, in their order. Ids and the source do not count."""
    digest = hashlib.sha256(picture_hashes(pictures.pixels).astype("<u8").tobytes())
    if pictures.labels is not None:
        digest.update("\0".join(pictures.labels.tolist()).encode())
    return digest.hexdigest()[:16]
