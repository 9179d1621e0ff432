"""Checks on a run. Each gives a finding in plain words, or nothing if the evidence is too weak."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from digit_keras.analysis import metrics
from digit_keras.analysis.causes import was_cut_short, why_it_learnt_little
from digit_keras.analysis.metrics import counted
from digit_keras.analysis.results import Results

# Fewer pictures than this give curves and calibration that are mostly noise.
MIN_PICTURES = 100
_FEW_PER_CLASS, _WELL_LEARNT = 5, 0.7
# Four standard deviations: with one test for each class, less would fire by chance.
_G_THRESHOLD = 4**2
_CHECK_TEST = (
    "So the test data differs from the training data: look at the errors, for other hands, another "
    "kind of picture, or labels out of order."
)


@dataclass(frozen=True)
class Finding:
    title: str
    text: str


def findings(run: Results) -> list[Finding]:
    """What the checks found, gravest first."""
    checks = [
        _wrong_labels,
        _test_unlike_validation,
        _worse_than_before,
        _overfitting,
        _still_improving,
        _weak_class,
        _class_imbalance,
        _overlap,
        _prediction_shift,
        _miscalibration,
    ]
    if run.reads_numbers:  # Most of its training lines are composed, and never come again.
        checks = [_hardly_reads, _worse_than_before, _overlap]
        checks += [] if run.is_composed(run.split) else [_miscalibration]
    elif _chance_level(run):  # The other checks would only report its effects.
        checks = [_chance_level, _worse_than_before, _class_imbalance, _overlap]
    elif _underfitting(run):
        checks = [_underfitting, _worse_than_before, _class_imbalance, _overlap]
    return [finding for check in checks if (finding := check(run))]


def _chance_level(run: Results) -> Finding | None:
    """Validation counts too: on shuffled labels, a model may still read some test pictures."""
    for split, score in run.scores.items():
        pictures = run.for_split(split)["label"].replace("", None).value_counts()
        if len(pictures) < 2 or (split != run.split and pictures.sum() < MIN_PICTURES):
            continue
        commonest = pictures.max() / pictures.sum()
        if score["interval"][0] <= commonest and score["accuracy"] <= (1 + commonest) / 2:
            return Finding(
                "No better than guessing",
                f"On the {split} pictures, always answering {pictures.idxmax()} would score "
                f"{commonest:.1%}. {_why_chance(run)}",
            )
    return None


def _why_chance(run: Results) -> str:
    learnt, classes = run.training_accuracy, len(run.classes)
    if _test_unlike_validation(run):
        return (
            f"Yet it reads {run.scores['validation']['accuracy']:.2%} in validation. {_CHECK_TEST}"
        )
    if (pictures := run.record["data"]["counts"]["train"]) < _FEW_PER_CLASS * classes:
        return f"It had only {counted(pictures, 'training picture')}. Add more."
    if learnt is not None and learnt > (1 + 1 / classes) / 2:
        return (
            "It did learn its training pictures, but by heart. Check that the labels belong to "
            "their pictures, or add pictures."
        )
    return why_it_learnt_little(run)


def _underfitting(run: Results) -> Finding | None:
    learnt = run.training_accuracy
    if learnt is None or learnt >= _WELL_LEARNT or run.record["wrong_labels"]:
        return None
    return Finding(
        "Underfitting",
        f"The model reads only {learnt:.1%} of its own training pictures. "
        f"{why_it_learnt_little(run)}",
    )


def _test_unlike_validation(run: Results) -> Finding | None:
    test, validation = (run.scores.get(split) for split in ("test", "validation"))
    if not (test and validation) or test["interval"][1] > validation["interval"][0] - 0.05:
        return None
    return Finding(
        "The test pictures are read far worse",
        f"It reads {validation['accuracy']:.2%} of the validation pictures, but "
        f"{test['accuracy']:.2%} of the test pictures. {_CHECK_TEST}",
    )


def _hardly_reads(run: Results) -> Finding | None:
    if run.split is None or run.scores[run.split]["interval"][1] > 0.4:
        return None
    return Finding(
        "Most numbers are misread",
        "Look at the errors. If a line is not the number that was meant, crop its picture; if its "
        "label is another line's, mend the labels. Else train for more epochs.",
    )


def _wrong_labels(run: Results) -> Finding | None:
    if not (estimate := run.record["wrong_labels"]):
        return None
    low, high = estimate["interval"]
    return Finding(
        "Many labels look wrong",
        f"About {estimate['share']:.0%} of the labels in data ({low:.0%} to {high:.0%}) differ "
        "from the guess even where the model is surest. A score on such labels understates the "
        "model. Check how they were made, and whether the pictures tell the classes apart.",
    )


def _worse_than_before(run: Results) -> Finding | None:
    before = run.score_before
    if not (run.split and before) or run.scores[run.split]["interval"][1] >= before["accuracy"]:
        return None
    return Finding(
        "Worse than before fine-tuning",
        f"Accuracy on the {run.split} pictures fell from {before['accuracy']:.2%} to "
        f"{run.scores[run.split]['accuracy']:.2%}. Keep the earlier run, or fine-tune with a lower "
        "learning_rate and some of its pictures mixed in.",
    )


def _validation_curve(run: Results) -> pd.DataFrame | None:
    """The history, averaged over members, if there is enough of it to judge by."""
    mean = metrics.history_points(run.history).mean()
    if "val_loss" not in mean or run.record["data"]["counts"]["validation"] < MIN_PICTURES:
        return None
    curve = mean.dropna(subset="val_loss")
    return curve if len(curve) >= 3 else None


def _last_quarter(curve: pd.DataFrame) -> pd.DataFrame:
    return curve.tail(max(2, (curve["epoch"] >= 0.75 * curve["epoch"].max()).sum()))


def _min_loss_change(loss: float) -> float:
    """The least change in `loss` worth a finding. Capped, as smoothing inflates losses."""
    return min(0.1 * loss, 0.02)


def _overfitting(run: Results) -> Finding | None:
    curve = _validation_curve(run)
    if curve is None:
        return None
    best, last = curve.loc[curve["val_loss"].idxmin()], curve.iloc[-1]
    # One noisy point is not a trend: the whole last quarter must be worse than the best.
    late = _last_quarter(curve)
    rise = late["val_loss"].min() - best["val_loss"]
    if rise > _min_loss_change(best["val_loss"]) and last["loss"] < best["loss"]:
        kept = max(member["kept_epoch"] or last["epoch"] for member in run.record["members"])
        advice = (
            f"The weights kept are those of epoch {kept:.3g}, so only time was lost."
            if kept < late["epoch"].min()
            else "Try fewer epochs, a stronger augment or more pictures."
        )
        return Finding(
            "Overfitting",
            f"The validation curve's loss rose after epoch {best['epoch']:.3g}, while the training "
            f"curve's kept falling. {advice}",
        )
    validation, learnt = run.scores["validation"], run.training_accuracy
    if learnt and learnt > validation["interval"][1] + 0.03 and not run.record["wrong_labels"]:
        return Finding(
            "Overfitting",
            f"The model reads {learnt:.1%} of its training pictures but only "
            f"{validation['accuracy']:.2%} of the validation pictures. Try a stronger augment "
            "or more pictures.",
        )
    return None


def _still_improving(run: Results) -> Finding | None:
    curve = _validation_curve(run)
    if curve is None or _overfitting(run) or run.scores["validation"]["accuracy"] >= 0.99:
        return None
    # As a rate anneals, the loss always falls, however long the run is.
    anneals = run.recipe.get("anneal", run.record["config"]["recipe"] == "tuned")
    if anneals and not was_cut_short(run):
        return None
    first, last = _last_quarter(curve).iloc[0], curve.iloc[-1]
    # Half the usual change, which is still more than a decaying rate gains for a settled model.
    falling = first["val_loss"] - last["val_loss"] > _min_loss_change(last["val_loss"]) / 2
    if not falling or last["val_loss"] > curve["val_loss"].min():
        return None
    return Finding(
        "Still improving when it stopped",
        f"The validation curve's loss was still falling after epoch {first['epoch']:.3g}, and was "
        "least at the end. More epochs may help.",
    )


def _g_statistic(hits: int, count: int, other_hits: int, other_count: int) -> float:
    """For two shares, which must differ. Unlike chi-squared, G holds for rare events."""
    table = [[hits, count - hits], [other_hits, other_count - other_hits]]
    return chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic


def _weak_class(run: Results) -> Finding | None:
    if run.split is None:
        return None
    table = run.per_class
    table = table[table["pictures"] > 0]
    if len(table) < 2:
        return None
    errors, pictures = table["errors"], table["pictures"]
    other_errors, other_pictures = errors.sum() - errors, pictures.sum() - pictures
    rate, elsewhere = errors / pictures, other_errors / other_pictures
    weak = rate[rate > 2 * elsewhere]
    g = [
        _g_statistic(errors[name], pictures[name], other_errors[name], other_pictures[name])
        for name in weak.index
    ]
    weak = weak[np.greater(g, _G_THRESHOLD)]
    if weak.empty:
        return None
    name = weak.idxmax()
    others = weak.drop(name).nlargest(5).index
    return Finding(
        "A weak class",
        f"Class {name} is misread {rate[name]:.1%} of the time ({errors[name]:,} of "
        f"{pictures[name]:,}), against {elsewhere[name]:.1%} for the rest, most often as "
        f"{run.confusion.loc[name].drop(name).idxmax()}. Check its labels, or add pictures of it."
        + (f" Also weak: {', '.join(others)}." if len(others) else ""),
    )


def _class_imbalance(run: Results) -> Finding | None:
    counts = run.label_counts["train"]
    counts = counts[counts > 0]
    if counts.max() < 3 * counts.min():
        return None
    advice = (
        "The rare classes were filled up with warped copies."
        if run.record["config"].get("balance")
        else "The balance setting fills up rare classes with warped copies."
    )
    return Finding(
        "Unbalanced classes",
        f"Class {counts.idxmax()} has {counted(counts.max(), 'training picture')} and "
        f"class {counts.idxmin()} only {counts.min():,}, so accuracy says little about the rare "
        f"classes: see their recall. {advice}",
    )


def _overlap(run: Results) -> Finding | None:
    counts, sentences = run.record["data"]["counts"], []
    if copies := counts["test_copies"]:
        sentences.append(
            f"Left out of training, as copies of test pictures: {counted(copies, 'picture')}."
        )
    if seen := counts["seen_before"]:
        sentences.append(
            f"Not scored, because the earlier run trained on them: {counted(seen, 'picture')}."
        )
    if not sentences:
        return None
    return Finding("Train and test overlap", " ".join([*sentences, "So the scores are fair."]))


def _prediction_shift(run: Results) -> Finding | None:
    guessed, trained = run.guess_counts, run.label_counts["train"]
    if not guessed.any():
        return None
    guesses, pictures = guessed.sum(), trained.sum()
    share, mix = guessed / guesses, trained / pictures
    shifted = share.index[(share > 1.5 * mix) | (share < mix / 1.5)]
    g = pd.Series(
        [_g_statistic(guessed[name], guesses, trained[name], pictures) for name in shifted], shifted
    )
    if not (g > _G_THRESHOLD).any():
        return None
    name = g.idxmax()
    labelled = run.label_counts.get("test")
    cause = (
        f"It is the label of {labelled[name] / labelled.sum():.1%} of the test pictures."
        if labelled is not None
        else "Either the test data has another mix, or its pictures differ in kind: look at the "
        "least sure guesses."
    )
    return Finding(
        "Guesses far from the training mix",
        f"Class {name} is {share[name]:.1%} of the guesses for the test data but "
        f"{mix[name]:.1%} of the training pictures. {cause}",
    )


def _miscalibration(run: Results) -> Finding | None:
    if run.split is None or len(run.labelled_predictions) < MIN_PICTURES:
        return None
    score, confidence = run.scores[run.split], run.labelled_predictions["confidence"].mean()
    low, high = score["interval"]
    # A reader of numbers is meant to be careful, for the sake of hands that it has not met.
    if (run.reads_numbers or low - 0.03 <= confidence) and confidence <= high + 0.03:
        return None
    return Finding(
        "Too confident" if confidence > high else "Not confident enough",
        f"Mean confidence on the {run.split} pictures is {confidence:.1%}, but "
        f"{score['accuracy']:.2%} are right. Do not read its confidence as a probability on "
        "pictures like these.",
    )
