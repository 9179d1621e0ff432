"""From trained readers of numbers to the saved model, its predictions, scores and evidence."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from digit_keras.analysis import metrics
from digit_keras.data.pictures import Pictures, as_inputs
from digit_keras.engine import probes
from digit_keras.engine.inference import open_model, predictor, save_model
from digit_keras.engine.plan import Plan
from digit_keras.errors import TrainingError
from digit_keras.network import structure
from digit_keras.network.assembly import Member, frames_model, named_members
from digit_keras.numbers import scoring
from digit_keras.numbers.alphabet import CLASSES
from digit_keras.numbers.decoding import Decoder, Network
from digit_keras.numbers.lessons import WIDTH, Lessons, as_lines
from digit_keras.numbers.lines import HEIGHT, stacked
from digit_keras.records.run_folder import RunFolder
from digit_keras.records.schema import Outcome
from digit_keras.records.submission import write_submission

_SAMPLES, _ERRORS_PER_SPLIT = 20, 1000


def evaluate_lines(plan: Plan, members: Sequence[Member], folder: RunFolder) -> Outcome:
    """Write the run's model and results, and return what run.json says of them."""
    assert plan.marks is not None
    model = frames_model(named_members(members), (HEIGHT, None, 1))
    parts = {"validation": as_lines(plan.validation), "test": _test_lines(plan)}
    decoder = Decoder(plan.marks, plan.recipe.tta, plan.recipe.temperature)
    predictions = _predictions(plan, decoder, predictor(model), parts)
    if predictions["confidence"].isna().any():
        raise TrainingError("The model's outputs are NaN or infinite. Try a lower learning_rate.")
    # Composed lines are no guide to how sure a model may be of real ones.
    held_out = predictions[predictions["split"] == "validation"]
    fitted = scoring.fitted_temperature(held_out) if plan.split.pool.are_lines else None
    decoder = replace(decoder, temperature=fitted or decoder.temperature)
    predictions = scoring.calibrated(predictions, decoder)

    save_model(model, folder.model_path)
    folder.write_table("predictions", predictions)
    folder.write_arrays("seen", plan.seen)
    if plan.dataset.form:
        guesses = predictions["guess"].to_numpy()[len(held_out) :]
        write_submission(folder.submission_path, guesses, plan.dataset.form)
    pixels = np.concatenate([lines.pixels for lines in parts.values()])
    rows = probes.hard_rows(metrics.with_confidence(predictions, CLASSES), _ERRORS_PER_SPLIT)
    hard = {"hard_rows": rows, "hard_pixels": stacked(pixels[rows])}
    folder.write_arrays("evidence", _samples(plan) | hard)

    before = None
    if plan.parent:
        earlier = Decoder.of(plan.parent.folder.record)
        table = _predictions(plan, earlier, predictor(open_model(plan.parent.folder)), parts)
        before = scoring.line_scores(scoring.calibrated(table, earlier))
    first = members[0].network
    return {
        "own_code": {},
        "parameters": first.count_params(),
        "total_parameters": model.count_params(),
        "layers": structure.describe(first, as_inputs(np.zeros((1, HEIGHT, WIDTH), np.uint8))),
        "calibration": {"temperature": decoder.temperature, "fitted": fitted is not None},
        "scores": scoring.line_scores(predictions),
        "scores_before": before,
        "wrong_labels": None,
    }


def _test_lines(plan: Plan) -> Pictures:
    test = plan.test
    return test if test.are_lines else as_lines(test.take(np.asarray(test.labels) != ""))


def _predictions(
    plan: Plan, decoder: Decoder, network: Network, parts: dict[str, Pictures]
) -> pd.DataFrame:
    tables = []
    for split, lines in parts.items():
        # A few validation labels may lack a mark by chance, so all of the data's count.
        labels = (
            plan.split.pool if split == "validation" and plan.split.pool.are_lines else lines
        ).labels
        own = scoring.for_labels(decoder, labels) if labels is not None and any(labels) else decoder
        tables.append(scoring.line_predictions(own, network, lines, split))
    return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)


def _samples(plan: Plan) -> dict[str, np.ndarray]:
    """Some training lines, and strips such as training shows."""
    sample = plan.training_sample(5 * _SAMPLES if plan.split.pool.are_lines else 1000)
    assert sample.labels is not None and plan.marks is not None
    styles = plan.recipe.continental
    lessons = Lessons(
        sample.pixels, sample.labels, plan.marks, 0, more_styles=styles, most_digits=1000
    )
    strips, codes = lessons.batch(_SAMPLES, np.random.default_rng(0))
    lines = as_lines(sample)
    return {
        "sample_pixels": stacked(lines.pixels[:_SAMPLES]),
        "sample_labels": np.asarray(lines.labels)[:_SAMPLES],
        "strip_pixels": strips,
        "strip_labels": np.array(["".join(row) for row in np.array(CLASSES)[codes]]),
    }
