"""From trained members to the saved model, its predictions, scores and evidence."""

from collections.abc import Sequence

import keras
import numpy as np
from scipy.special import softmax

from digit_keras.analysis.calibration import fit_temperature
from digit_keras.analysis.label_noise import estimate_wrong_labels
from digit_keras.analysis.predictions import prediction_table, split_scores
from digit_keras.data.pictures import as_inputs
from digit_keras.engine import probes
from digit_keras.engine.fitting import augmentation_layer, new_member
from digit_keras.engine.inference import open_prepared_model, predictor, save_model
from digit_keras.engine.jobs import Job
from digit_keras.engine.line_evaluation import evaluate_lines
from digit_keras.engine.plan import Plan
from digit_keras.errors import TrainingError
from digit_keras.input_pipeline import Augmentation
from digit_keras.network import structure
from digit_keras.network.assembly import (
    Member,
    logits_model,
    named_members,
    probabilities_model,
    with_preparation,
)
from digit_keras.network.devices import Device, find_device
from digit_keras.network.surgery import without_augmentation
from digit_keras.records.checkpoint import Checkpoint
from digit_keras.records.run_folder import RunFolder
from digit_keras.records.schema import Outcome
from digit_keras.records.submission import write_submission

_AUGMENTED_SHOWN, _LABELS_CHECKED = 10, 1000


def evaluate_trained(
    plan: Plan, jobs: Sequence[Job], trained: Sequence[Checkpoint], folder: RunFolder
) -> tuple[list[Member], Outcome]:
    """`evaluate`, for the weights that the jobs arrived at."""
    with predicting_device(plan).scope():
        members = trained_members(jobs, trained)
        if plan.marks is not None:
            return members, evaluate_lines(plan, members, folder)
        return members, evaluate(plan, members, folder, _augmented_examples(plan, jobs[0]))


def predicting_device(plan: Plan) -> Device:
    """This process may lack the GPU that its workers trained on."""
    return find_device("cpu" if plan.config.device == "cpu" else "auto")


def trained_members(jobs: Sequence[Job], trained: Sequence[Checkpoint]) -> list[Member]:
    members = list(map(new_member, jobs))
    for member, result in zip(members, trained, strict=True):
        member.network.set_weights(result.weights)
    return members


def evaluate(
    plan: Plan, members: Sequence[Member], folder: RunFolder, augmented: np.ndarray | None = None
) -> Outcome:
    """Write the run's model and results, and return what run.json says of them."""
    classes, train, validation, test = plan.dataset.classes, plan.train, plan.validation, plan.test
    first, example = members[0], as_inputs(train.pixels[:1])
    layers = structure.describe(first.network, first.interface.inputs(example))
    members = named_members(
        [Member(without_augmentation(n), interface) for n, interface in members]
    )
    ensemble = logits_model(members, tta=plan.recipe.tta)
    logits_of = predictor(ensemble)

    held_out = _out_of_fold(plan, members) if plan.config.folds else logits_of(validation.pixels)
    logits = np.concatenate([held_out, logits_of(test.pixels)])
    if not np.isfinite(logits).all():
        raise TrainingError("The model's outputs are NaN or infinite. Try a lower learning_rate.")
    fitted = fit_temperature(held_out, validation.class_numbers(classes))
    temperature = fitted or plan.recipe.temperature

    scored = validation.joined(test)
    probabilities = softmax(logits / temperature, axis=1)
    predictions = prediction_table(validation, test, probabilities, classes)

    model = with_preparation(probabilities_model(ensemble, temperature), plan.dataset.preparation)
    own_code = save_model(model, folder.model_path)
    folder.write_table("predictions", predictions)
    folder.write_arrays("seen", plan.seen)
    if plan.dataset.form:
        guesses = predictions["guess"].to_numpy()[len(validation) :]
        write_submission(folder.submission_path, guesses, plan.dataset.form)
    evidence = probes.gather(
        member=members[0],
        predict=lambda pixels: softmax(logits_of(pixels) / temperature, axis=1),
        train=train,
        warped=np.stack([train.pixels[:0]] * 2) if augmented is None else augmented,
        scored=scored,
        predictions=predictions,
        classes=classes,
    )
    folder.write_arrays("evidence", evidence)

    sample = plan.training_sample(_LABELS_CHECKED)
    labels, known = sample.class_numbers(classes), logits_of(sample.pixels)
    before = None
    if plan.parent and plan.parent.classes == classes:
        parent = predictor(open_prepared_model(plan.parent.folder))
        before = split_scores(predictions, parent(scored.pixels), classes)
    return {
        "own_code": own_code,
        "parameters": first.network.count_params(),
        "total_parameters": sum(member.network.count_params() for member in members),
        "layers": layers,
        "calibration": {"temperature": temperature, "fitted": fitted is not None},
        "scores": split_scores(predictions, probabilities, classes),
        "scores_before": before,
        "wrong_labels": estimate_wrong_labels(
            (validation.class_numbers(classes), held_out), (labels, known)
        ),
        "training_accuracy": float(np.mean(known.argmax(axis=1) == labels)),
    }


def _out_of_fold(plan: Plan, members: Sequence[Member]) -> np.ndarray:
    """Each validation picture's logits from the members that did not train on it."""
    pool, size = plan.split.pool, len(members) // plan.config.folds
    logits = np.zeros((len(pool), len(plan.dataset.classes)), "float32")
    for fold, (_, rows) in enumerate(plan.split.parts):
        own = logits_model(members[fold * size : (fold + 1) * size], tta=plan.recipe.tta)
        logits[rows] = predictor(own)(pool.pixels[rows])
    return logits[plan.validation_rows]


def _augmented_examples(plan: Plan, job: Job) -> np.ndarray | None:
    """A few training pictures, and each as training might show it."""
    if not plan.recipe.augment:
        return None
    keras.utils.set_random_seed(job.seed)
    rows = np.random.default_rng(job.seed).permutation(job.train_rows)[:_AUGMENTED_SHOWN]
    originals = plan.split.pool.pixels[rows]
    inputs = (
        as_inputs(originals),
        np.full(len(rows), plan.recipe.augment, "float32"),
    )
    copies = Augmentation(augmentation_layer(job))(*map(keras.ops.convert_to_tensor, inputs))
    return np.stack([originals, 255 * keras.ops.convert_to_numpy(copies)[..., 0]])
