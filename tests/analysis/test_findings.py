from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest

import digit_keras as dk
from digit_keras.analysis import metrics
from digit_keras.analysis.findings import findings
from digit_keras.analysis.results import Results
from digit_keras.config import Config

EPOCHS = np.arange(1, 14)
SETTLED = 0.5 + 0.5 * np.exp(-EPOCHS)
RISING = 0.5 + 0.01 * (EPOCHS - 5) ** 2
LABELS = np.arange(2000) % 10
FALLING = {"val_loss": 2 - EPOCHS / 10, "guesses": np.r_[LABELS[:40][::-1], LABELS[40:]]}


def found(
    *,
    labels=LABELS,
    guesses=None,
    confidence=0.99,
    train=(500,) * 10,
    loss=SETTLED,
    val_loss=SETTLED,
    train_accuracy=0.99,
    kept_epoch=13,
    split="validation",
    before=None,
    wrong_labels=None,
    settings=(),
    anneal=True,
    validation_guesses=None,
    **counts,
):
    """The findings, title to text, of a sound run with these changes."""
    classes = [str(number) for number in range(len(train))]
    guesses = labels if guesses is None else guesses
    probabilities = np.where(np.eye(len(train))[guesses], confidence, (1 - confidence) / len(train))
    predictions = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in classes]).assign(
        id="1", split=split, label=labels.astype(str), guess=guesses.astype(str)
    )
    recipe = replace(Config(**dict(settings)).recipe_for(sum(train)), anneal=anneal)
    record = {
        "config": Config().resolved(recipe),
        "recipe": asdict(recipe),
        "members": [{"kept_epoch": kept_epoch}],
        "scores": {split: metrics.score(labels, probabilities)},
        "scores_before": before and {split: {"accuracy": before}},
        "wrong_labels": wrong_labels,
        "training_accuracy": train_accuracy,
        "numbers": None,
        "data": {
            "classes": classes,
            "label_counts": {"train": dict(zip(classes, train, strict=True))},
            "counts": {
                **dict.fromkeys(["validation", "test_copies", "seen_before"], 0),
                split: len(labels),
                "train": sum(train),
                **counts,
            },
        },
    }
    if validation_guesses is not None:
        record["scores"]["validation"] = metrics.score(labels, np.eye(10)[validation_guesses])
    history = pd.DataFrame({"member": 0, "epoch": EPOCHS, "loss": loss, "accuracy": 1.0}).assign(
        val_loss=val_loss if split == "validation" else np.nan
    )
    return {each.title: each.text for each in findings(Results(record, history, predictions))}


@pytest.mark.parametrize(
    ("change", "title", "words"),
    [
        ({"val_loss": RISING}, "Overfitting", "rose after epoch 5"),
        (
            {
                "wrong_labels": {"share": 0.1, "interval": [0.08, 0.13]},
                "guesses": np.r_[LABELS[:200][::-1], LABELS[200:]],
                "confidence": 0.9,
            },
            "Many labels look wrong",
            "About 10% of the labels in data (8% to 13%)",
        ),
        ({"val_loss": RISING, "kept_epoch": 5}, "Overfitting", "kept are those of epoch 5"),
        (
            {"guesses": np.r_[LABELS[:200][::-1], LABELS[200:]], "confidence": 0.9},
            "Overfitting",
            "99.0% of its training pictures but only 90.00%",
        ),
        (FALLING | {"settings": {"epochs": 0.5}}, "Still improving when it stopped", "More epochs"),
        (FALLING | {"anneal": False}, "Still improving when it stopped", "More epochs"),
        (
            {
                "split": "test",
                "validation_guesses": LABELS,
                "guesses": np.r_[LABELS[:400][::-1], LABELS[400:]],
                "confidence": 0.8,
            },
            "The test pictures are read far worse",
            "100.00% of the validation pictures, but 80.00%",
        ),
        (
            {"guesses": np.where((LABELS == 4) & (np.arange(2000) < 200), 9, LABELS)},
            "A weak class",
            "Class 4 is misread 10.0% of the time (20 of 200)",
        ),
        (
            {"train_accuracy": 0.5, "confidence": 0.4, "settings": {"augment": 4}},
            "Underfitting",
            "only 50.0% of its own training pictures. Its warp is far stronger",
        ),
        ({"train": (500,) * 9 + (50,)}, "Unbalanced classes", "class 9 only 50"),
        ({"test_copies": 28_000}, "Train and test overlap", "28,000 pictures"),
        ({"seen_before": 1}, "Train and test overlap", "trained on them: 1 picture."),
        (
            {"labels": np.minimum(LABELS, 7), "split": "test"},
            "Guesses far from the training mix",
            "Class 7 is 30.0% of the guesses",
        ),
        ({"confidence": 0.8}, "Not confident enough", "80.0%"),
    ],
)
def test_each_fault_gives_its_finding_and_no_other(change, title, words):
    result = found(**change)
    assert list(result) == [title]
    assert words in result[title]


@pytest.mark.parametrize(("errors", "weak"), [(3, False), (4, True)])
def test_a_weak_class_needs_a_g_statistic_above_16(errors, weak):
    # With every error in a tenth of the pictures, G is about 2 ln(10) = 4.6 for each.
    guesses = np.where((LABELS == 4) & (np.arange(2000) < 10 * errors), 9, LABELS)
    assert ("A weak class" in found(guesses=guesses)) == weak


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({}, "labels belong to their pictures"),
        ({"labels": LABELS[:20], "guesses": 0 * LABELS[:20]}, "labels belong to their pictures"),
        ({"train_accuracy": 0.99}, "by heart"),
        ({"train": (3,) * 10}, "only 30 training pictures"),
        ({"settings": {"learning_rate": 30, "epochs": 0.01}}, "own learning_rate"),
        ({"train_accuracy": None}, "how the model was trained"),
        ({"settings": {"epochs": 0.01}}, "less than the recipe asks"),
        ({"settings": {"learning_rate": 30}}, "the recipe's own learning_rate"),
        ({"split": "test", "validation_guesses": LABELS}, "the test data differs"),
    ],
)
def test_a_score_at_chance_gives_its_likeliest_cause_and_none_of_its_effects(change, cause):
    result = found(**{"guesses": 0 * LABELS, "train_accuracy": 0.1} | change)
    assert list(result) == ["No better than guessing"]
    assert cause in result["No better than guessing"]


@pytest.mark.parametrize(
    "change",
    [
        {},
        FALLING,
        {"split": "test", "loss": 2 - EPOCHS / 10},
        {"val_loss": np.r_[SETTLED[:-1], 0.7]},
        {"val_loss": np.r_[SETTLED[:-2], 0.7, 0.5]},
        {"val_loss": RISING, "labels": LABELS[:20]},
        {"labels": 0 * LABELS},
    ],
    ids=[
        "sound",
        "annealed for the usual time",
        "no validation",
        "a noisy last point",
        "one noisy point",
        "few pictures",
        "one class scored",
    ],
)
def test_no_false_findings(change):
    assert found(**change) == {}


@pytest.mark.parametrize("classes", [2, 10, 47])
@pytest.mark.parametrize("count", [30, 500, 5000])
def test_chance_alone_raises_no_finding(classes, count):
    rng = np.random.default_rng(200)
    labels = rng.integers(classes, size=count)
    guesses = np.where(rng.random(count) < 0.02, rng.integers(classes, size=count), labels)
    train = rng.multinomial(100 * classes, np.full(classes, 1 / classes)).tolist()
    assert found(labels=labels, guesses=guesses, train=train, split="test") == {}


def test_only_a_clear_fall_after_fine_tuning_is_a_finding():
    guesses, title = np.r_[LABELS[:200][::-1], LABELS[200:]], "Worse than before fine-tuning"
    assert "from 98.00% to 90.00%" in found(guesses=guesses, before=0.98)[title]
    assert title not in found(guesses=guesses, before=0.905)


def test_shuffled_training_labels_are_named_though_the_test_labels_are_right(mnist, tmp_path):
    labels = np.random.default_rng(0).permutation(mnist["y_train"][:2000])
    data, test = (mnist["x_train"][:2000], labels), (mnist["x_test"][:500], mnist["y_test"][:500])
    run = dk.train(arch="mlp", data=data, test_data=test, reports_dir=tmp_path)
    summary = run.sections["summary"].html
    assert "No better than guessing" in summary and "labels belong to their pictures" in summary
    learnt = (run.predict(mnist["x_train"][:2000])["label"] == labels).mean()
    assert run.record["training_accuracy"] == pytest.approx(learnt, abs=0.08)
