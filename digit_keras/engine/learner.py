"""A network's training steps, compiled as one loop over tensors that stay on the device.

`model.fit` traces its step twice and returns to Python after each; on runs of a second or two,
that is much of the time.
"""

from contextlib import nullcontext
from typing import NamedTuple

import keras
import numpy as np
from keras import ops

from digit_keras.engine.inference import in_batches
from digit_keras.engine.schedule import Steps
from digit_keras.environment import native_output_hidden
from digit_keras.network.augment import Warp
from digit_keras.network.backend import Device, Tensor, backend
from digit_keras.network.optimizer import Optimizer, Slots
from digit_keras.recipes import Recipe

_FLOAT16_LOSS_SCALE = 256.0  # keeps small gradients from rounding to zero


class State(NamedTuple):
    weights: list[Tensor]
    statistics: list[Tensor]
    """What changes without gradients: batch normalisation's averages and dropout's seeds."""
    slots: list[Slots]


class Learner:
    def __init__(
        self,
        network: keras.Model,
        recipe: Recipe,
        pixels: np.ndarray,
        labels: np.ndarray,
        device: Device,
        *,
        warps: bool,
    ) -> None:
        self._network, self._smoothing = network, recipe.label_smoothing
        self._data = ops.convert_to_tensor(pixels), ops.convert_to_tensor(labels, "int32")
        self._loss_scale = _FLOAT16_LOSS_SCALE if network.compute_dtype == "float16" else None
        self._optimizer = Optimizer(recipe, network.trainable_variables)
        self._state = State(
            [ops.convert_to_tensor(v.numpy()) for v in network.trainable_variables],
            [ops.convert_to_tensor(v.numpy()) for v in network.non_trainable_variables],
            self._optimizer.first_slots(),
        )
        # On a CPU, XLA makes the warp several times faster and the convolutions slower.
        self._warp = backend.compile(Warp(), xla=True) if warps else None
        self._compiled_steps = backend.compile(self._steps, xla=device.kind == "gpu")
        self._compiled_judge = backend.compile(self._judge, xla=device.kind == "gpu")
        self._has_compiled = False

    def train(self, steps: Steps) -> tuple[np.ndarray, np.ndarray]:
        """Take the steps. Returns each picture's loss and 1 if it was right, as (steps, batch)."""
        tensors = Steps(*map(ops.convert_to_tensor, steps))
        with nullcontext() if self._has_compiled else native_output_hidden():  # XLA logs its start
            self._state, marks = self._compiled_steps(self._state, self._data, tensors)
        self._has_compiled = True
        losses, right = ops.convert_to_numpy(marks)[:, : steps.length]
        return losses, right

    def judge(self, pixels: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
        """The loss and the accuracy on pictures that are not trained on."""
        marks = in_batches(lambda *batch: self._compiled_judge(self._state, *batch), pixels, labels)
        loss, accuracy = marks.mean(axis=0).tolist()
        return loss, accuracy

    def variables(self) -> list[np.ndarray]:
        """The network's trainable variables, then its others."""
        return [ops.convert_to_numpy(t) for t in self._state.weights + self._state.statistics]

    def state(self) -> list[np.ndarray]:
        return [ops.convert_to_numpy(tensor) for tensor in keras.tree.flatten(self._state)]

    def restore(self, state: list[np.ndarray]) -> None:
        tensors = [ops.convert_to_tensor(array) for array in state]
        self._state = keras.tree.pack_sequence_as(self._state, tensors)

    def _steps(self, state: State, data: tuple[Tensor, Tensor], steps: Steps) -> Tensor:
        numbers = ops.arange(steps.rows.shape[0])[:, None]

        def step(index: Tensor, carried: tuple[State, Tensor]) -> tuple[State, Tensor]:
            state, marks = carried
            pixels, labels = (ops.take(part, steps.rows[index], axis=0) for part in data)
            if self._warp:
                pixels = self._warp(pixels, steps.warps[index])
            state, new = self._learn(state, pixels, labels, steps.rates[index], steps.counts[index])
            return state, ops.where(numbers == index, new[:, None], marks)

        return ops.fori_loop(0, steps.length, step, (state, ops.zeros((2, *steps.rows.shape))))

    def _learn(
        self, state: State, pixels: Tensor, labels: Tensor, rate: Tensor, count: Tensor
    ) -> tuple[State, Tensor]:
        def loss(weights: list[Tensor]) -> tuple[Tensor, tuple[list[Tensor], Tensor]]:
            logits, statistics, penalties = self._network.stateless_call(
                weights, state.statistics, _as_input(pixels), training=True, return_losses=True
            )
            losses, right = self._mark(logits, labels)
            total = sum((ops.cast(p, "float32") for p in penalties), ops.mean(losses))
            scaled = total * self._loss_scale if self._loss_scale else total
            return scaled, (list(statistics), ops.stack([losses, right]))

        gradients, (statistics, marks) = backend.gradients(loss, state.weights)
        if self._loss_scale:
            gradients = [
                ops.nan_to_num(g / self._loss_scale, posinf=0, neginf=0) for g in gradients
            ]
        weights, slots = self._optimizer.update(state.weights, gradients, state.slots, rate, count)
        return State(weights, statistics, slots), marks

    def _judge(self, state: State, pixels: Tensor, labels: Tensor) -> Tensor:
        logits, _ = self._network.stateless_call(
            state.weights, state.statistics, _as_input(pixels), training=False
        )
        return ops.stack(self._mark(logits, labels), axis=1)

    def _mark(self, logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Each picture's cross-entropy, and 1 if it was read right."""
        logits, classes = ops.cast(logits, "float32"), logits.shape[-1]
        targets = ops.one_hot(labels, classes) * (1 - self._smoothing) + self._smoothing / classes
        right = ops.cast(ops.equal(ops.argmax(logits, axis=1), labels), "float32")
        return ops.categorical_crossentropy(targets, logits, from_logits=True), right


def _as_input(pixels: Tensor) -> Tensor:
    return ops.expand_dims(ops.cast(pixels, "float32") * (1 / 255), -1)
