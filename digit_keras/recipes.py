"""How each architecture is trained. A recipe is a record of numbers; one loop serves them all."""

import math
from dataclasses import dataclass, replace
from typing import Literal

TUNED_ON_PICTURES = 60_000
_MOST_INK_IN_WRITING = 0.23  # mean brightness: MNIST has 0.13, Fashion-MNIST 0.29

Start = Literal["as built", "uniform", "zero head", "whitened"]


@dataclass(frozen=True)
class Distortion:
    """The most that a random warp of strength 1 does, each way."""

    degrees: float = 12
    stretch: float = 0.12
    shear: float = 0.15
    shift: float = 2  # pixels
    bend: float = 1.3  # pixels, in smooth local bumps
    keep_aspect: bool = False


@dataclass(frozen=True)
class Recipe:
    """The defaults are what the tuned recipes share. The first six are also settings."""

    epochs: float
    batch_size: int = 256
    learning_rate: float = 0.1
    augment: float = 0.8
    validation: float = 0.1
    tta: bool = False

    optimizer: Literal["muon", "adam", "momentum"] = "muon"
    weight_decay: float = 0.05
    label_smoothing: float = 0.2
    start: Start = "whitened"
    """The first weights. "whitened" fits the first filters to the data, and zeroes the head."""
    distortion: Distortion = Distortion()
    anneal: bool = True
    """Warm the rate up and bring it down to zero, and fade the warp out at the end."""
    hard_share: float = 0.15
    """After one whole pass, later passes dwell on this share: the pictures with the most loss."""
    continental: bool = False
    """On the bundled MNIST, add copies with flagged 1s, crossed 7s and curled 9s."""
    copies: int = 1
    """How often an epoch holds each picture. With more than one, the first is not warped."""
    keep_best: bool = False
    """Keep the weights with the lowest validation loss, not the last."""
    adapts: bool = True
    """Fit the epochs, the batch and the warp to the number of pictures."""
    low_precision: bool = True
    """Compute in 16 bits where the device gains from it."""
    temperature: float = 0.38
    """Calibrates the outputs when there is no validation data to fit a temperature on."""


_CLASSIC = Recipe(
    epochs=20,
    batch_size=64,
    learning_rate=0.001,
    augment=1,
    validation=0.2,
    optimizer="adam",
    weight_decay=0,
    label_smoothing=0,
    start="as built",
    distortion=Distortion(5, stretch=0.02, shear=0, shift=0.04 * 28, bend=0, keep_aspect=True),
    anneal=False,
    hard_share=0,
    copies=4,
    adapts=False,
    temperature=1,
)

_CLASSIC_MLP = replace(
    _CLASSIC,
    epochs=500,
    batch_size=200,
    learning_rate=0.5,
    augment=0,
    validation=1 / 21,
    optimizer="momentum",
    start="uniform",
    copies=1,
    keep_best=True,
    low_precision=False,
)

TUNED = {
    "mlp": Recipe(epochs=3, learning_rate=0.5, augment=0.3, start="zero head"),
    "small": Recipe(epochs=2.2, temperature=0.34),
    "medium": Recipe(epochs=3),
    "big": Recipe(epochs=3),
    "tiny": Recipe(epochs=1.25, augment=0),
    "fast": Recipe(epochs=1.45, continental=True),
    "best": Recipe(epochs=14, learning_rate=0.05, augment=1, tta=True, hard_share=0.12),
}
ARCHITECTURES = tuple(TUNED)
RECIPES = ("tuned", "classic")

_OWN_ARCHITECTURE = Recipe(epochs=3, start="zero head")
_FINE_TUNING = Recipe(epochs=0.7, learning_rate=0.016, augment=0.5, start="as built")


def recipe_for(arch: str | None, name: str, *, fine_tuning: bool = False) -> Recipe:
    """The recipe called `name` for one of our architectures, or for a user's own (None)."""
    if name == "classic":
        classic = _CLASSIC_MLP if arch == "mlp" else _CLASSIC
        return replace(classic, start="as built") if fine_tuning else classic
    if fine_tuning:
        return _FINE_TUNING
    return TUNED[arch] if arch else _OWN_ARCHITECTURE


def sized_for(recipe: Recipe, pictures: int) -> Recipe:
    """Fewer pictures get more epochs, smaller batches and a stronger warp.

    More pictures get fewer epochs, but every one is seen.
    """
    if not recipe.adapts:
        return recipe
    scarcity = TUNED_ON_PICTURES / pictures
    epochs = max(recipe.epochs * scarcity**0.7, min(recipe.epochs, 1))
    halvings = min(max(int(math.log(scarcity, 6)), 0), 3)
    return replace(
        recipe,
        epochs=round(epochs, 2),
        batch_size=recipe.batch_size >> halvings,
        augment=round(recipe.augment * min(scarcity, 100) ** 0.1, 2),
    )


def suited_to(recipe: Recipe, ink: float) -> Recipe:
    """Pictures too full of ink to be writing take longer to learn, and warps blur their texture."""
    if not recipe.adapts or ink <= _MOST_INK_IN_WRITING:
        return recipe
    return replace(recipe, epochs=3 * recipe.epochs, augment=recipe.augment / 3)
