from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from digit_keras.engine.schedule import Schedule
from digit_keras.recipes import Recipe, recipe_for


def dealt(recipe, labels, loss_of=np.zeros_like, balance=False):
    """All the rows, whether each was warped, and the rates."""
    schedule = Schedule(recipe, np.asarray(labels), seed=0, balance=balance)
    rows, warped, rates = [], [], []
    while not schedule.finished:
        steps = schedule.next_steps()
        rows.append(steps.rows[: steps.length])
        warped.append(steps.warps[: steps.length, :, 0, 2] != 13.5)
        rates.append(steps.rates[: steps.length])
        schedule.advance(loss_of(rows[-1]).astype("float32"))
    return tuple(np.concatenate(part).ravel() for part in (rows, warped, rates))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(2, 300), st.integers(1, 64), st.integers(1, 3))
def test_each_epoch_holds_each_picture_once(count, batch_size, epochs):
    recipe = replace(recipe_for("mlp", "classic"), epochs=epochs, batch_size=batch_size)
    rows, _, _ = dealt(recipe, np.zeros(count))
    assert 0 <= len(rows) - epochs * count < batch_size
    assert (np.sort(rows[: epochs * count].reshape(epochs, -1)) == np.arange(count)).all()


def test_a_classic_epoch_holds_each_picture_once_as_it_is_and_three_times_warped():
    rows, warped, rates = dealt(replace(recipe_for("big", "classic"), epochs=1), np.zeros(160))
    assert (np.bincount(rows[~warped]) == 1).all() and (np.bincount(rows[warped]) == 3).all()
    assert rates == pytest.approx(0.001)


def test_the_tuned_rate_warms_up_and_falls_to_zero():
    *_, rates = dealt(Recipe(epochs=1, batch_size=1, learning_rate=0.1), np.zeros(999))
    assert rates.argmax() == 49 and rates.max() == pytest.approx(0.1)
    assert 0 < rates[-1] < 0.0002


def test_after_one_whole_pass_hard_pictures_come_up_more_often():
    recipe = Recipe(epochs=6, batch_size=10)
    rows, _, _ = dealt(recipe, np.zeros(2000), loss_of=lambda rows: rows)
    assert sorted(rows[:2000]) == list(range(2000))
    counts = np.bincount(rows)
    assert counts[-200:].mean() > 3 * counts[:200].mean() > 3


def test_balance_fills_a_rare_class_with_warped_copies_even_with_augment_off():
    labels = np.array([0] * 90 + [1] * 10)
    rows, warped, _ = dealt(Recipe(epochs=1, batch_size=10, augment=0), labels, balance=True)
    assert np.bincount(labels[rows]).tolist() == [90, 90]
    assert labels[rows[warped]].tolist() == [1] * 80
