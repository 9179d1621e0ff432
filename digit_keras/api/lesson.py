"""What from_scratch.ipynb leaves to the package: its data, and saving and reporting its results."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from digit_keras.analysis.predictions import prediction_table, split_scores
from digit_keras.analysis.results import Results
from digit_keras.api.showing import Page
from digit_keras.config import Config
from digit_keras.engine.plan import dataset_for, make_plan, split_for
from digit_keras.errors import SettingError, TrainingError
from digit_keras.messages import print_notes
from digit_keras.records.destinations import check_free, new_folder
from digit_keras.records.run_folder import RunFolder
from digit_keras.records.schema import RunRecord
from digit_keras.records.submission import write_submission
from digit_keras.report.lesson_report import lesson_sections
from digit_keras.status import status


class Lesson:
    """The checked settings for the classic `mlp`, and its pictures, split as `train` would."""

    SETTINGS = (
        *("data", "test_data", "epochs", "batch_size", "learning_rate", "validation"),
        *("seed", "split_seed", "run_name", "reports_dir"),
    )

    @status("Reading the data")
    def __init__(self, **settings: Any) -> None:
        self.config = Config.from_settings({**settings, "arch": "mlp", "recipe": "classic"})
        check_free(self.config.reports_dir, self.config.run_name)
        dataset = dataset_for(self.config)
        self._plan = plan = make_plan(self.config, dataset, split_for([self.config], dataset))
        print_notes(plan.notes)
        if plan.recipe.epochs % 1:
            raise SettingError(f"Here epochs must be a whole number, but got {plan.recipe.epochs}.")
        if not len(plan.validation_rows):
            raise SettingError("Finding the best epoch needs held-out pictures. Raise validation.")
        self.epochs, self.seed = int(plan.recipe.epochs), self.config.seed
        self.batch_size, self.learning_rate = plan.recipe.batch_size, plan.recipe.learning_rate
        self.classes = plan.dataset.classes
        self.train, self.test = plan.train, plan.test
        self.validation = plan.validation

    def save(
        self,
        predict: Callable[[np.ndarray], np.ndarray],
        weights: Mapping[str, np.ndarray],
        history: Sequence[Mapping[str, float]],
        gradient_errors: pd.DataFrame,
    ) -> "LessonResult":
        """Score `predict`, from pixels to probabilities, and write all into a new folder."""
        pixels = self.validation.joined(self.test).pixels
        probabilities, curves = predict(pixels), pd.DataFrame(history)
        if not (np.isfinite(probabilities).all() and np.isfinite(curves).all(axis=None)):
            raise TrainingError("The loss became NaN or infinite. Try a lower learning_rate.")
        predictions = prediction_table(self.validation, self.test, probabilities, self.classes)
        scores = split_scores(predictions, probabilities, self.classes)

        folder = RunFolder(new_folder(self.config.reports_dir, self.config.run_name, "scratch"))
        folder.write_arrays("weights", weights)
        folder.write_table("history", curves)
        folder.write_table("predictions", predictions)
        if form := self._plan.dataset.form:
            guesses = predictions["guess"].to_numpy()[len(self.validation) :]
            write_submission(folder.submission_path, guesses, form)
        record = cast(RunRecord, {**self._plan.manifest(), "scores": scores})  # all that is shown
        results = Results(record, curves, predictions)
        return LessonResult(folder, results, pixels, gradient_errors)


class LessonResult(Page):
    """The report at `path`, the `scores`, and `submission_path`: None without test data."""

    def __init__(
        self, folder: RunFolder, results: Results, pixels: np.ndarray, gradient_errors: pd.DataFrame
    ) -> None:
        self.scores = results.scores
        self.submission_path = folder.submission_path if folder.submission_path.exists() else None
        sections = lesson_sections(results, pixels, gradient_errors)
        super().__init__(
            folder.report_path, folder.name, sections, "The mlp in plain NumPy", folder.path.parent
        )
