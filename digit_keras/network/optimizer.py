"""The update rules, as pure functions of tensors, so that a whole run of steps compiles as one.

Keras's own Muon leaves convolution kernels to AdamW, and they are where it helps most.
"""

from collections.abc import Callable, Sequence

import numpy as np
from keras import ops

from digit_keras.network.backend import Tensor
from digit_keras.recipes import Recipe

Slots = list[Tensor]
Rule = Callable[[Tensor, Slots, Tensor], tuple[Tensor, Slots]]
"""From a gradient, the rule's running averages and the step's number to a direction."""

_MUON_MOMENTUM = 0.75
_HEAD_SHARE, _BIAS_SHARE = 0.035, 0.01  # of the rate, for the weights that Muon leaves to Adam
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # Keller Jordan's coefficients
_NEWTON_SCHULZ_STEPS = 3


def orthogonalise(kernel: Tensor) -> Tensor:
    """Bring the singular values of a kernel, read as (inputs, outputs), close to 1.

    Newton-Schulz steps run on the small Gram matrix, so the large one is multiplied only twice.
    """
    matrix = ops.reshape(kernel, (-1, kernel.shape[-1]))
    wide = matrix.shape[0] < matrix.shape[1]
    gram = matrix @ ops.transpose(matrix) if wide else ops.transpose(matrix) @ matrix
    identity = ops.convert_to_tensor(np.eye(gram.shape[0], dtype="float32"))
    squared_norm = ops.sum(gram * identity) + 1e-20
    gram = gram / squared_norm
    a, b, c = _NEWTON_SCHULZ
    factors: list[Tensor] = []
    for _ in range(_NEWTON_SCHULZ_STEPS):
        if factors:
            gram = factors[-1] @ gram @ factors[-1]
        factors.append(a * identity + gram @ (b * identity + c * gram))
    product = factors.pop() * ops.rsqrt(squared_norm)
    for factor in factors:
        product = product @ factor
    return ops.reshape(product @ matrix if wide else matrix @ product, kernel.shape)


def _muon(gradient: Tensor, slots: Slots, count: Tensor) -> tuple[Tensor, Slots]:
    velocity = _MUON_MOMENTUM * slots[0] + gradient
    return orthogonalise(gradient + _MUON_MOMENTUM * velocity), [velocity]


def _momentum(gradient: Tensor, slots: Slots, count: Tensor) -> tuple[Tensor, Slots]:
    average = 0.9 * slots[0] + 0.1 * gradient
    return average, [average]


def _adam(beta_1: float, beta_2: float, scale: float = 1) -> Rule:
    def rule(gradient: Tensor, slots: Slots, count: Tensor) -> tuple[Tensor, Slots]:
        mean = beta_1 * slots[0] + (1 - beta_1) * gradient
        square = beta_2 * slots[1] + (1 - beta_2) * (gradient * gradient)
        correction = scale * ops.sqrt(1 - beta_2**count) / (1 - beta_1**count)
        return correction * mean / (ops.sqrt(square) + 1e-8), [mean, square]

    return rule


def head_index(weights: Sequence[Tensor]) -> int | None:
    """Where the last kernel is among a model's weights."""
    return max((i for i, weight in enumerate(weights) if len(weight.shape) > 1), default=None)


class Optimizer:
    """The recipe's rule for each weight. With Muon, Adam takes the biases and the head."""

    def __init__(self, recipe: Recipe, weights: Sequence[Tensor]) -> None:
        self._weight_decay = recipe.weight_decay
        self._shapes = [tuple(weight.shape) for weight in weights]
        if recipe.optimizer == "muon":
            bias = _adam(0.8, 0.95, _BIAS_SHARE)
            self._rules = [_muon if len(shape) > 1 else bias for shape in self._shapes]
            if (head := head_index(weights)) is not None:
                self._rules[head] = _adam(0.8, 0.95, _HEAD_SHARE)
        else:
            rule = _adam(0.9, 0.999) if recipe.optimizer == "adam" else _momentum
            self._rules = [rule] * len(weights)

    def first_slots(self) -> list[Slots]:
        return [
            [ops.zeros(shape) for _ in range(1 if rule in (_muon, _momentum) else 2)]
            for rule, shape in zip(self._rules, self._shapes, strict=True)
        ]

    def update(
        self,
        weights: list[Tensor],
        gradients: list[Tensor],
        slots: list[Slots],
        rate: Tensor,
        count: Tensor,
    ) -> tuple[list[Tensor], list[Slots]]:
        """The weights and slots after step number `count`, from 1."""
        new_weights, new_slots = [], []
        for rule, weight, gradient, own in zip(self._rules, weights, gradients, slots, strict=True):
            direction, own = rule(gradient, own, count)
            if rule is _muon and self._weight_decay:
                weight = weight * (1 - rate * self._weight_decay)
            new_weights.append(weight - rate * direction)
            new_slots.append(own)
        return new_weights, new_slots
