"""Muon, and the schedule of the tuned recipes' learning rate."""

from typing import Any

import keras
import numpy as np
from keras import ops

Tensor = Any

_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # Keller Jordan's coefficients
_NEWTON_SCHULZ_STEPS = 3
_BETA_1, _BETA_2 = 0.8, 0.95
_EMA_SPAN = 8  # at first, the average reaches back over an eighth of the steps
_HEAD_SHARE, _BIAS_SHARE = 0.035, 0.01  # of the rate, for the weights that Muon leaves to Adam


@keras.saving.register_keras_serializable("digit_keras")
class Muon(keras.optimizers.Optimizer):
    """Momentum, with each kernel's update orthogonalised, so that it learns in all directions.

    Unlike `keras.optimizers.Muon`, it also takes convolution kernels, where it helps most. The
    last of several kernels, and all other weights, get Adam at a small share of the rate.

    Args:
        learning_rate: A number or a schedule. It is far above Adam's usual: try 0.02 to 0.1.
        momentum: The share of the velocity that a step keeps.
        weight_decay: Shrinks the orthogonalised kernels by this times the rate at each step.
        use_ema: End `fit` with a moving average of the latest weights, which is about as good as
            lowering the rate. So the model then scores higher than its last epoch's logs say. By
            default it is on, unless the rate is a schedule.
        first_rate: The share of the rate that the first kernel gets. It has few inputs, so an
            orthogonal step moves each of its weights further.
        **kwargs: Those of every Keras optimiser, such as `clipnorm`.

    Example:

        model.compile(dk.Muon(), "sparse_categorical_crossentropy", metrics=["accuracy"])
    """

    def __init__(
        self,
        learning_rate: Any = 0.04,
        momentum: float = 0.75,
        weight_decay: float | None = 0.05,
        use_ema: bool | None = None,
        name: str = "muon",
        first_rate: float = 1,
        **kwargs: Any,
    ) -> None:
        use_ema = not callable(learning_rate) if use_ema is None else use_ema
        super().__init__(
            learning_rate, weight_decay=weight_decay, use_ema=use_ema, name=name, **kwargs
        )
        self.momentum, self.first_rate = momentum, first_rate

    def build(self, variables: list[keras.Variable]) -> None:
        if self.built:
            return
        super().build(variables)
        kernels = [i for i, v in enumerate(variables) if v.ndim > 1 and "kernel" in v.name]
        self._orthogonalised, self._head = kernels[:-1] or kernels, kernels[-1:]
        self._momentums = [self.add_variable_from_reference(v, "momentum") for v in variables]
        self._velocities: list[Any] = [
            None
            if index in self._orthogonalised
            else self.add_variable_from_reference(v, "velocity")
            for index, v in enumerate(variables)
        ]

    def update_step(self, gradient: Tensor, variable: Tensor, learning_rate: Tensor) -> None:
        index = self._get_variable_index(variable)
        gradient = ops.convert_to_tensor(gradient, variable.dtype, sparse=False)
        rule = self._muon if index in self._orthogonalised else self._adam
        self.assign_sub(variable, ops.cast(learning_rate, variable.dtype) * rule(gradient, index))

    def _muon(self, gradient: Tensor, index: int) -> Tensor:
        momentum = self.momentum * self._momentums[index] + gradient
        self.assign(self._momentums[index], momentum)
        step = orthogonalise(gradient + self.momentum * momentum)
        return self.first_rate * step if index == self._orthogonalised[0] else step

    def _adam(self, gradient: Tensor, index: int) -> Tensor:
        mean = _BETA_1 * self._momentums[index] + (1 - _BETA_1) * gradient
        square = _BETA_2 * self._velocities[index] + (1 - _BETA_2) * (gradient * gradient)
        self.assign(self._momentums[index], mean)
        self.assign(self._velocities[index], square)
        count = ops.cast(self.iterations + 1, mean.dtype)
        correction = ops.sqrt(1 - _BETA_2**count) / (1 - _BETA_1**count)
        share = _HEAD_SHARE if index in self._head else _BIAS_SHARE
        return share * correction * mean / (ops.sqrt(square) + 1e-8)

    def _update_model_variables_moving_average(self, variables: list[keras.Variable]) -> None:
        # Keras's own average would remember the first weights all through a short run.
        steps = ops.cast(self.iterations, "float32")
        kept = ops.minimum(self.ema_momentum, steps / (steps + _EMA_SPAN))
        for variable, average in zip(variables, self._model_variables_moving_average, strict=True):
            average.assign(kept * average + (1 - kept) * variable)

    def _use_weight_decay(self, variable: Tensor) -> bool:
        orthogonalised = self._get_variable_index(variable) in self._orthogonalised
        return orthogonalised and super()._use_weight_decay(variable)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"momentum": self.momentum, "first_rate": self.first_rate}


def orthogonalise(kernel: Tensor) -> Tensor:
    """Bring the singular values of a kernel, read as (inputs, outputs), close to 1.

    Newton-Schulz steps run on the small Gram matrix, so the large one is multiplied only twice.
    """
    matrix = ops.reshape(kernel, (-1, kernel.shape[-1]))
    wide = matrix.shape[0] < matrix.shape[1]
    gram = matrix @ ops.transpose(matrix) if wide else ops.transpose(matrix) @ matrix
    identity = ops.convert_to_tensor(np.eye(gram.shape[0]), gram.dtype)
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


@keras.saving.register_keras_serializable("digit_keras")
class OneCycle(keras.optimizers.schedules.LearningRateSchedule):
    """A learning rate that rises in a line to `peak`, and falls in a line to zero at `steps`.

    Args:
        peak: The highest rate.
        steps: How many steps the training takes: epochs times batches.
        warm_up: The share of them for which the rate rises.

    Example:

        optimizer = dk.Muon(dk.OneCycle(0.1, steps=epochs * len(train)))
    """

    def __init__(self, peak: float, steps: int, warm_up: float = 0.05) -> None:
        if not (steps > 0 and 0 < warm_up < 1):
            raise ValueError(
                f"steps must be above 0 and warm_up between 0 and 1, but got {steps} and {warm_up}."
            )
        self.peak, self.steps, self.warm_up = peak, steps, warm_up

    def __call__(self, step: Tensor) -> Tensor:
        done = ops.minimum((ops.cast(step, "float32") + 1) / (self.steps + 1), 1)
        return self.peak * ops.minimum(done / self.warm_up, (1 - done) / (1 - self.warm_up))

    def get_config(self) -> dict[str, Any]:
        return {"peak": self.peak, "steps": self.steps, "warm_up": self.warm_up}
