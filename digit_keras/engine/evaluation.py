"""From trained members to the saved model, its predictions, scores and evidence."""

from collections.abc import Sequence

import keras
import numpy as np
import pandas as pd
from scipy.special import softmax

from digit_keras.analysis.calibration import fit_temperature
from digit_keras.analysis.predictions import prediction_table, split_scores
from digit_keras.data.identity import picture_hashes
from digit_keras.data.pictures import Pictures
from digit_keras.engine import probes
from digit_keras.engine.inference import Predict, load_model, predictor
from digit_keras.engine.plan import Plan
from digit_keras.errors import TrainingError
from digit_keras.files import whole_file
from digit_keras.network.assembly import logits_model, probabilities_model
from digit_keras.network.augment import Warp, draw_warps
from digit_keras.records.run_folder import Record, RunFolder
from digit_keras.records.submission import write_submission

_WARPS_SHOWN = 10


def evaluate(plan: Plan, networks: Sequence[keras.Model], folder: RunFolder) -> Record:
    """Write the run's model and results, and return what run.json says of them."""
    classes, train, test = plan.dataset.classes, plan.train, plan.test
    validation = plan.split.pool.take(plan.validation_rows)
    for number, network in enumerate(networks):
        network.name = f"member_{number}"  # copies of one parent would share a name
    ensemble = logits_model(networks, tta=plan.recipe.tta)
    logits_of = predictor(ensemble)

    held_out = _out_of_fold(plan, networks) if plan.config.folds else logits_of(validation.pixels)
    logits = np.concatenate([held_out, logits_of(test.pixels)])
    if not np.isfinite(logits).all():
        raise TrainingError("The model's outputs are NaN or infinite. Try a lower learning_rate.")
    fitted = fit_temperature(held_out, pd.Index(classes).get_indexer(validation.labels))
    temperature = fitted or plan.recipe.temperature

    scored = validation.joined(test)
    probabilities = softmax(logits / temperature, axis=1)
    predictions = prediction_table(validation, test, probabilities, classes)

    with whole_file(folder.model_path) as draft:
        probabilities_model(ensemble, temperature).save(draft)
    folder.write_table("predictions", predictions)
    folder.write_arrays("seen", {"hashes": np.union1d(plan.seen, picture_hashes(train.pixels))})
    if len(test):
        guesses = predictions["guess"].to_numpy()[len(validation) :]
        write_submission(folder.submission_path, guesses, test, plan.dataset.form)
    evidence = probes.gather(
        network=networks[0],
        predict=lambda pixels: softmax(logits_of(pixels) / temperature, axis=1),
        train=train,
        warped=_warped_examples(plan, train),
        scored=scored,
        predictions=predictions,
        classes=classes,
    )
    folder.write_arrays("evidence", evidence)

    before = None
    if plan.parent:
        parent: Predict = predictor(load_model(plan.parent.model_path))
        before = split_scores(predictions, parent(scored.pixels), classes)
    return {
        "calibration": {"temperature": temperature, "fitted": fitted is not None},
        "scores": split_scores(predictions, probabilities, classes),
        "scores_before": before,
    }


def _out_of_fold(plan: Plan, networks: Sequence[keras.Model]) -> np.ndarray:
    """Each validation picture's logits from the members that did not train on it."""
    pool, size = plan.split.pool, plan.config.members
    logits = np.zeros((len(pool), len(plan.dataset.classes)), "float32")
    for fold, (_, rows) in enumerate(plan.split.parts):
        own = logits_model(networks[fold * size : (fold + 1) * size], tta=plan.recipe.tta)
        logits[rows] = predictor(own)(pool.pixels[rows])
    return logits[plan.validation_rows]


def _warped_examples(plan: Plan, train: Pictures) -> np.ndarray:
    """A few training pictures, and each as the warp might show it."""
    if not plan.recipe.augment:
        return np.stack([train.pixels[:0]] * 2)
    random = np.random.default_rng(plan.config.seed)
    originals = train.pixels[random.permutation(len(train))[:_WARPS_SHOWN]]
    strengths = np.full(len(originals), plan.recipe.augment)
    warps = draw_warps(random, plan.recipe.distortion, strengths)
    return np.stack([originals, keras.ops.convert_to_numpy(Warp()(originals, warps))])
