"""A second round of training, with the first round's confident guesses for the test pictures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from digit_keras.engine.evaluation import predicting_device, trained_members
from digit_keras.engine.inference import predictor
from digit_keras.engine.jobs import Guesses, Job
from digit_keras.engine.plan import Plan
from digit_keras.network.assembly import logits_model, named_members
from digit_keras.records.checkpoint import Checkpoint

CONFIDENT = 0.9


def second_round(
    plan: Plan, jobs: Sequence[Job], trained: Sequence[Checkpoint]
) -> tuple[list[Job], str]:
    """`jobs` with the guesses of their `trained` members, and a note that says so.

    The members start afresh: going on from their weights gained nothing. A fold takes only its
    own members' guesses, because the others have trained on its validation pictures.
    """
    with predicting_device(plan).scope():
        members = named_members(trained_members(jobs, trained))
        guesses = {}
        for fold in dict.fromkeys(job.fold for job in jobs):
            own = [member for member, job in zip(members, jobs, strict=True) if job.fold == fold]
            logits = predictor(logits_model(own, tta=plan.recipe.tta))(plan.test.pixels)
            guesses[fold] = _confident(plan, logits)
    count = len(np.unique(np.concatenate([each.rows for each in guesses.values()])))
    note = (
        f"With pseudo_labels, the model trained again, also on its confident guesses for {count:,} "
        f"of the {len(plan.test):,} test pictures. No test label was used, but a test score holds "
        "for those very pictures; the validation score is the one for new pictures."
    )
    return [replace(job, guesses=guesses[job.fold]) for job in jobs], note


def _confident(plan: Plan, logits: np.ndarray) -> Guesses:
    # The recipe's temperature, because a fitted one would bring in the validation labels.
    confidence = softmax(logits / plan.recipe.temperature, axis=1).max(axis=1)
    rows = np.flatnonzero((confidence >= CONFIDENT) & plan.test.pixels.any(axis=(1, 2)))
    return Guesses(len(plan.split.pool) + rows, logits[rows].argmax(axis=1))
