import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import digit_keras as dk
from digit_keras.engine.sampler import Sampler
from digit_keras.recipes import Recipe, named_recipe


def dealt(recipe, labels, loss_of=np.zeros_like, balance=False, made=0):
    """All the rows, and the strength of each one's warp."""
    sampler = Sampler(recipe, np.asarray(labels), seed=0, balance=balance, made=made)
    steps, parts = math.ceil(recipe.epochs * sampler.steps_per_epoch), []
    for _ in range(steps):
        parts.append(sampler.upcoming(1, steps))
        sampler.advance(1, loss_of(parts[-1][0]).ravel())
    return tuple(np.concatenate(part).ravel() for part in zip(*parts, strict=True))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(2, 300), st.integers(1, 64), st.integers(1, 3))
def test_each_epoch_holds_each_picture_once(count, batch_size, epochs):
    recipe = replace(named_recipe("classic", "mlp"), epochs=epochs, batch_size=batch_size)
    rows, _ = dealt(recipe, np.zeros(count))
    assert 0 <= len(rows) - epochs * count < batch_size
    assert (np.sort(rows[: epochs * count].reshape(epochs, -1)) == np.arange(count)).all()


def test_a_classic_epoch_holds_each_picture_once_as_it_is_and_three_times_warped():
    rows, strengths = dealt(replace(named_recipe("classic", "big"), epochs=1), np.zeros(160))
    warped = strengths == 1
    assert (np.bincount(rows[~warped]) == 1).all() and (np.bincount(rows[warped]) == 3).all()


def test_the_warp_fades_out_over_its_share_of_the_run():
    _, strengths = dealt(Recipe(epochs=1, batch_size=1, augment=2, fade=0.5), np.zeros(99))
    np.testing.assert_allclose(strengths[[0, 49, 74, 98]], [2, 2, 1, 0.04], rtol=1e-4)


def test_after_one_whole_pass_hard_pictures_come_up_more_often():
    recipe = Recipe(epochs=6, batch_size=10)
    rows, _ = dealt(recipe, np.zeros(2000), loss_of=lambda rows: rows)
    assert sorted(rows[:2000]) == list(range(2000))
    counts = np.bincount(rows)
    assert counts[-200:].mean() > 3 * counts[:200].mean() > 3


def test_pictures_of_our_own_making_do_not_crowd_out_the_given_ones_however_hard_they_are():
    rows, _ = dealt(Recipe(epochs=6, batch_size=10), np.zeros(2000), lambda rows: rows, made=200)
    assert np.mean(rows[2000:] >= 1800) == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize(("misread", "low", "high"), [(40, 4, 7), (600, 0, 0.3)])
def test_misread_pictures_are_mined_only_while_they_are_few(misread, low, high):
    recipe, signs = Recipe(epochs=6, batch_size=10), np.where(np.arange(2000) < misread, -1, 1)
    losses = signs * np.random.default_rng(0).random(2000)
    rows, _ = dealt(recipe, np.arange(2000) % 10, losses.__getitem__)
    assert low < np.mean(rows[2000:] < misread) / (misread / 2000) < high


@pytest.mark.parametrize(
    "loss_of", [lambda rows: np.where(rows < 1200, 1, -2), lambda rows: np.where(rows % 2, 1, -1)]
)
def test_nothing_is_mined_while_the_model_misreads_much_of_what_it_is_unsure_of(loss_of):
    rows, _ = dealt(Recipe(epochs=4, batch_size=10), np.arange(2000) % 2, loss_of)
    assert (np.bincount(rows) == 4).all()


def test_a_model_that_starts_slowly_still_learns_every_class(small_data, tmp_path, no_reports):
    run = dk.train(arch="mlp", data=small_data, augment=2, reports_dir=tmp_path)
    assert run.scores["test"]["accuracy"] > 0.93


def test_a_third_of_the_labels_may_be_wrong_by_habit(mnist, tmp_path, no_reports):
    labels, random = mnist["y_train"][:3000].copy(), np.random.default_rng(0)
    wrong = random.random(len(labels)) < 0.3
    labels[wrong] = (labels[wrong] + 1) % 10
    test = mnist["x_train"][-1000:], mnist["y_train"][-1000:]
    data = mnist["x_train"][:3000], labels
    run = dk.train(data=data, test_data=test, validation=0, reports_dir=tmp_path)
    assert run.scores["test"]["accuracy"] > 0.96
    assert run.record["wrong_labels"]["share"] == pytest.approx(0.3, abs=0.1)


def test_balance_fills_a_rare_class_with_warped_copies_even_with_augment_off():
    labels = np.array([0] * 90 + [1] * 10)
    rows, strengths = dealt(Recipe(epochs=1, batch_size=10, augment=0), labels, balance=True)
    assert np.bincount(labels[rows]).tolist() == [90, 90]
    assert labels[rows[strengths > 0]].tolist() == [1] * 80
