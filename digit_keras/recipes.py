"""How each architecture is trained. A recipe is a record of numbers; `fit` serves them all."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from digit_keras import converters
from digit_keras.converters import Converter

TUNED_ON_PICTURES = 60_000
NUMBERS = "numbers"
"""The architecture that reads whole numbers."""
LINES_PER_EPOCH = 10_000
"""Its lines are composed without end, so an epoch is a fixed number of them."""
_WIDEST_MINING = 0.2
_FULL_SHADING = 0.07  # MNIST has none, and Fashion-MNIST 0.08

LEARNING_RATES = {"muon": 0.1, "adam": 0.005, "sgd": 0.5}
"""Each optimiser's default peak rate."""
WARP_AMOUNTS = ("rotation", "zoom", "shift", "shear", "bend")

CHECKS: dict[str, Converter] = {
    "epochs": converters.number(lambda x: 0 < x <= 100_000, "a number above 0 and up to 100,000"),
    "batch_size": converters.whole(1, 65_536),
    "optimizer": converters.choice(LEARNING_RATES),
    "augment": converters.number(
        lambda x: 0 <= x <= 5, "a strength from 0 (off) to 5, such as 0.6, or a Keras layer"
    ),
    "copies": converters.whole(1, 100),
    "first_layer_batch": converters.whole(0, 65_536),
    "first_weights": converters.choice(("as built", "uniform", "zero head", "whitened")),
    **dict.fromkeys(["learning_rate", "first_layer_rate", "temperature"], converters.positive),
    **dict.fromkeys(["weight_decay", *WARP_AMOUNTS], converters.not_negative),
    **dict.fromkeys(["validation", "label_smoothing", "hard_share", "fade"], converters.share),
    **dict.fromkeys(
        ["tta", "anneal", "keep_aspect", "continental", "keep_best", "low_precision"],
        converters.flag,
    ),
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The numbers of a training. `dk.train(recipe=...)` follows one as it is, at any size of data.

    The defaults suit most small networks. Settings of the same name lie on top.

    Attributes:
        epochs: How long to train; may be a fraction.
        batch_size: Pictures in a step.
        optimizer: "muon", "adam", or "sgd", which descends on a moving average of the gradients.
            In a run's recipe, None means that the optimiser was a Keras object of the user's.
        learning_rate: The peak rate. None takes the optimiser's default.
        anneal: Warm the rate up, then bring it down to zero. Otherwise it stays at its peak.
        weight_decay: As in Keras's optimisers.
        label_smoothing: The share of each label that is spread over all the classes.
        hard_share: Once the model reads most pictures, each pass mines this share of them: those
            with the highest loss. 0 turns mining off.
        augment: Multiplies the warp's five amounts; 0 turns it off.
        rotation, zoom, shift, shear, bend, keep_aspect: As in `dk.RandomWarp`.
        fade: The warp fades out over this last share of the training.
        copies: How often an epoch holds each picture. With more than one, the first is not warped.
        continental: If the pictures are Western digits, add copies with flagged 1s, crossed 7s and
            curled 9s, and digits drawn in other countries' styles.
        first_weights: For our architectures: "as built", "uniform", "zero head", or "whitened",
            which also fits the first filters to the data. Your own model keeps its weights.
        first_layer_batch: A first convolution learns from only this many pictures of each batch,
            which spares up to a third of a step. 0 is all of them.
        first_layer_rate: The share of Muon's rate that the first kernel gets.
        keep_best: Keep the weights with the lowest validation loss, not the last.
        low_precision: Compute in 16 bits where the device gains from it.
        validation: The share of the pictures held out.
        tta: Average over shifted copies of each picture when predicting.
        temperature: Calibrates the outputs when there is no validation data to fit one on.

    Example:

        dk.train(arch="big", recipe=dk.Recipe(epochs=2, optimizer="adam", hard_share=0))
    """

    epochs: float = 3
    batch_size: int = 256
    optimizer: Literal["muon", "adam", "sgd"] | None = "muon"
    learning_rate: float | None = None
    anneal: bool = True
    weight_decay: float = 0.05
    label_smoothing: float = 0.2
    hard_share: float = 0.15
    augment: float = 0.8
    rotation: float = 12
    zoom: float = 0.12
    shift: float = 2
    shear: float = 0.15
    bend: float = 1.3
    keep_aspect: bool = False
    fade: float = 0.6
    copies: int = 1
    continental: bool = False
    first_weights: Literal["as built", "uniform", "zero head", "whitened"] = "whitened"
    first_layer_batch: int = 0
    first_layer_rate: float = 1
    keep_best: bool = False
    low_precision: bool = True
    validation: float = 0.1
    tta: bool = False
    temperature: float = 0.38

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None or name not in ("optimizer", "learning_rate"):
                object.__setattr__(self, name, CHECKS[name](name, value))


_CLASSIC = Recipe(
    epochs=20,
    batch_size=64,
    optimizer="adam",
    learning_rate=0.001,
    anneal=False,
    weight_decay=0,
    label_smoothing=0,
    hard_share=0,
    augment=1,
    rotation=5,
    zoom=0.02,
    shift=1.12,
    shear=0,
    bend=0,
    keep_aspect=True,
    fade=0,
    copies=4,
    first_weights="as built",
    validation=0.2,
    temperature=1,
)

_CLASSIC_MLP = replace(
    _CLASSIC,
    epochs=500,
    batch_size=200,
    optimizer="sgd",
    learning_rate=0.5,
    augment=0,
    copies=1,
    first_weights="uniform",
    keep_best=True,
    low_precision=False,
    validation=1 / 21,
)

_quick = partial(Recipe, first_layer_batch=64, first_layer_rate=0.4, hard_share=0.08)

TUNED = {
    "mlp": Recipe(learning_rate=0.5, augment=0.3, first_weights="zero head"),
    "small": _quick(epochs=2.2, temperature=0.34),
    "medium": _quick(),
    "big": _quick(epochs=1.8, temperature=0.41),
    "tiny": _quick(epochs=1.15, augment=0),
    "fast": _quick(epochs=1.25, hard_share=0.06, continental=True),
    "best": _quick(
        epochs=14, learning_rate=0.04, augment=1.1, hard_share=0.2, continental=True, tta=True
    ),
    NUMBERS: Recipe(
        epochs=17,
        batch_size=48,
        learning_rate=0.05,
        label_smoothing=0,
        hard_share=0,
        augment=1,
        rotation=0,
        zoom=0,
        shift=1.5,
        shear=0.2,
        bend=1.2,
        fade=0.3,
        continental=True,
        first_weights="as built",
        first_layer_batch=16,
        first_layer_rate=0.5,
        tta=True,
        temperature=1,
    ),
}
ARCHITECTURES = tuple(TUNED)
RECIPES = ("tuned", "classic")

_FINE_TUNING_SHARE = 0.16  # of the optimiser's default rate


def named_recipe(name: str, arch: str | None) -> Recipe:
    """The recipe called `name` for one of our architectures, or for any other (None)."""
    if name == "classic":
        return _CLASSIC_MLP if arch == "mlp" else _CLASSIC
    # First filters that are not whitened have more to learn.
    return TUNED[arch] if arch else _quick(batch_size=128, first_layer_rate=1)


def for_fine_tuning(recipe: Recipe) -> Recipe:
    """A trained network needs a short time, a low rate and a mild warp."""
    rate = round(_FINE_TUNING_SHARE * LEARNING_RATES[recipe.optimizer or "muon"], 6)
    return replace(recipe, epochs=0.7, learning_rate=rate, augment=0.5)


def for_fine_tuning_on_lines(recipe: Recipe) -> Recipe:
    assert recipe.optimizer
    rate = round(0.12 * LEARNING_RATES[recipe.optimizer], 6)
    return replace(recipe, epochs=2.8, learning_rate=rate, augment=1.4)


def sized_for(recipe: Recipe, pictures: int) -> Recipe:
    """Fewer pictures get more epochs, smaller batches, wider mining and a stronger warp.

    More pictures get fewer epochs, but every one is seen.
    """
    scarcity = TUNED_ON_PICTURES / pictures
    halvings = min(max(int(math.log(scarcity, 6)), 0), 3)
    return replace(
        recipe,
        epochs=round(min(max(recipe.epochs * scarcity**0.7, min(recipe.epochs, 1)), 100_000), 2),
        batch_size=recipe.batch_size >> halvings,
        hard_share=round(min(recipe.hard_share * max(scarcity, 1) ** 0.35, _WIDEST_MINING), 2),
        augment=round(recipe.augment * min(scarcity, 100) ** 0.1, 2),
    )


def suited_to(recipe: Recipe, shading: float) -> Recipe:
    """Shaded pictures take longer to learn than strokes do, and warps blur their texture.

    `shading` is as `data.shading.shaded_share` measures it. The change comes by degrees.
    """
    factor = 3 ** round(min(shading / _FULL_SHADING, 1), 1)
    return replace(recipe, epochs=factor * recipe.epochs, augment=recipe.augment / factor)
