"""Which of a run's settings is the likeliest cause of a poor result."""

from digit_keras.analysis.results import Results
from digit_keras.config import Config
from digit_keras.recipes import ARCHITECTURES, LEARNING_RATES, RECIPES, Recipe


def why_it_learnt_little(run: Results) -> str:
    usual, augment = _usual_recipe(run), run.record["config"]["augment"]
    if usual and isinstance(augment, float) and augment > max(2 * usual.augment, 1.5):
        return "Its warp is far stronger than the usual. Leave augment out, or lower it."
    if _has_unusual_rate(run):
        return "Its learning_rate is far from the usual. Try the recipe's own learning_rate."
    if was_cut_short(run):
        return "It trained for less than the recipe asks. Leave epochs out, or raise it."
    return "Check that the labels belong to their pictures, and then how the model was trained."


def _usual_recipe(run: Results) -> Recipe | None:
    """What the run's named recipe asks for where the user changes nothing."""
    config = run.record["config"]
    if config["recipe"] not in RECIPES:
        return None
    arch = config["arch"] if config["arch"] in ARCHITECTURES else None
    optimizer = config["optimizer"] if config["optimizer"] in LEARNING_RATES else None
    usual = Config(arch=arch, recipe=config["recipe"], optimizer=optimizer)
    pictures = run.record["data"]["counts"]["train"]
    return usual.recipe_for(pictures, fine_tuning=bool(config["start_from"]))


def was_cut_short(run: Results) -> bool:
    usual = _usual_recipe(run)
    return usual is not None and run.record["config"]["epochs"] < 0.75 * usual.epochs


def _has_unusual_rate(run: Results) -> bool:
    usual, rate = _usual_recipe(run), run.record["config"]["learning_rate"]
    return bool(usual and usual.learning_rate and rate and not 0.3 < rate / usual.learning_rate < 3)
