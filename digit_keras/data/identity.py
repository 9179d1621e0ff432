"""Telling whether two pictures, or two sets of them, are the same."""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image

from digit_keras.data.pictures import SIDE, Pictures

_WORDS = SIDE * SIDE // 4
# Run folders store these hashes, so the keys must never change.
_KEYS = np.frombuffer(hashlib.shake_256(b"digit_keras").digest(8 * _WORDS), "<u8")
_BLOCK = 4
# A copy that was saved again, even as a JPEG of ordinary quality, keeps within both of these.
# No two of MNIST's 70,000 pictures do.
_SKETCH_TOLERANCE, _PIXEL_TOLERANCE = 6, 48
_SKETCH_ALONE_TOLERANCE = 2
_NEIGHBOURS = 4


def squares(pixels: np.ndarray) -> np.ndarray:
    """Pictures as they are, and lines of any width shrunk to their size."""
    if pixels.dtype != object:
        return pixels
    shrunk = [Image.fromarray(line).resize((SIDE, SIDE), Image.Resampling.BOX) for line in pixels]
    return np.array(shrunk, np.uint8).reshape(-1, SIDE, SIDE)


def picture_hashes(pixels: np.ndarray) -> np.ndarray:
    """One uint64 for each uint8 picture, the same on every machine and in every release.

    A multilinear hash: the picture's 32-bit words times fixed random keys, summed modulo 2**64.
    """
    words = np.ascontiguousarray(pixels, np.uint8).reshape(-1, SIDE * SIDE).view("<u4")
    return np.einsum("nw,w->n", words, _KEYS, dtype=np.uint64)


def sketches(pixels: np.ndarray) -> np.ndarray:
    """The mean of each 4×4 block: uint8, shape (n, 49). Run folders store these too."""
    bands = pixels.reshape(-1, SIDE // _BLOCK, _BLOCK, SIDE)
    rows = sum(bands[:, :, i].astype(np.uint16) for i in range(_BLOCK))
    blocks = np.reshape(rows, (len(pixels), (SIDE // _BLOCK) ** 2, _BLOCK))
    return np.asarray(sum(blocks[..., i] for i in range(_BLOCK)) // _BLOCK**2, np.uint8)


def copy_groups(pixels: np.ndarray) -> np.ndarray:
    """For each picture, a hash that it shares with its copies, exact or saved again."""
    from scipy.sparse import coo_array, csgraph  # Slow to import.
    from scipy.spatial import KDTree

    hashes, first, inverse = np.unique(
        picture_hashes(pixels), return_index=True, return_inverse=True
    )
    coarse = sketches(pixels)[first]
    tree = KDTree(coarse, balanced_tree=False, compact_nodes=False)
    order = tree.indices  # Neighbouring queries share the processor's cache.
    _, nearest = tree.query(
        coarse[order],
        1 + _NEIGHBOURS,
        p=np.inf,
        distance_upper_bound=_SKETCH_TOLERANCE + 0.5,
        workers=-1,
    )
    rows, ranks = np.nonzero((nearest < len(first)) & (nearest != order[:, None]))
    pairs = np.stack([order[rows], nearest[rows, ranks]])
    alike = [
        np.abs(pixels[a].astype(np.int16) - pixels[b]).max(axis=(1, 2), initial=0)
        <= _PIXEL_TOLERANCE
        for a, b in np.array_split(first[pairs], 1 + pairs.shape[1] // 10_000, axis=1)
    ]
    pairs = pairs[:, np.concatenate(alike)]
    graph = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(len(first),) * 2)
    _, group = csgraph.connected_components(graph, directed=False)
    return hashes[np.unique(group, return_index=True)[1]][group][inverse]


def seen_record(pixels: np.ndarray) -> dict[str, np.ndarray]:
    """What seen.npz keeps of the pictures that a run trained on."""
    pixels = squares(pixels)
    return {"hashes": picture_hashes(pixels), "sketches": sketches(pixels)}


def merged_seen(records: Sequence[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Formats 1 and 2 have no sketches."""
    hashes = np.unique(np.concatenate([record["hashes"] for record in records]))
    coarse = np.concatenate(
        [record.get("sketches", np.zeros((0, 49), np.uint8)) for record in records]
    )
    return {
        "hashes": hashes,
        "sketches": np.unique(coarse.view("V49")).view(np.uint8).reshape(-1, 49),
    }


def were_seen(pixels: np.ndarray, seen: Mapping[str, np.ndarray] | None) -> np.ndarray:
    """Which pictures are in a `seen_record`, or differ from one there by a grey level or two."""
    if seen is None:
        return np.zeros(len(pixels), bool)
    pixels = squares(pixels)
    found = np.isin(picture_hashes(pixels), seen["hashes"])
    if len(seen.get("sketches", ())):
        from scipy.spatial import KDTree

        tree = KDTree(seen["sketches"], balanced_tree=False, compact_nodes=False)
        bound = _SKETCH_ALONE_TOLERANCE + 0.5
        found |= np.isfinite(tree.query(sketches(pixels), p=np.inf, distance_upper_bound=bound)[0])
    return found


def fingerprint(pictures: Pictures) -> str:
    """A short hash of the pixels and labels, in their order. Ids and the source do not count."""
    digest = hashlib.sha256(picture_hashes(squares(pictures.pixels)).astype("<u8").tobytes())
    if pictures.labels is not None:
        digest.update("\0".join(pictures.labels.tolist()).encode())
    return digest.hexdigest()[:16]
