import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from digit_keras import plots

NAMES = ["$\\frac{$", "_<b>\x00", "c"]
RNG = np.random.default_rng(0)
PICTURES = RNG.integers(0, 256, (3, 28, 28))

RUNS = pd.DataFrame({"run": NAMES, "accuracy": 1.0, "low": 0.9, "high": 1.0, "seconds": 2})


@pytest.fixture
def ax():
    return Figure((3, 3), dpi=50).add_subplot()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


EXAMPLES = {
    "accuracy_against": (RUNS, "seconds"),
    "accuracy_bars": (RUNS,),
    "confusion_matrix": (NAMES, NAMES[::-1]),
    "coverage": ([1.0], [True]),
    "feature_map": (RNG.random((3, 2)), NAMES, [True, False, False]),
    "label_counts": ({NAMES[0]: NAMES, "test": NAMES[:1]},),
    "overlaid_curves": ({NAMES[1]: pd.DataFrame({"epoch": [1], "loss": [1.0]})},),
    "picture_grid": (PICTURES[..., None], NAMES),
    "reliability": ([0.001, 1.0], [True, False]),
    "robustness": (pd.DataFrame({"distortion": NAMES, "accuracy": 1.0}),),
    "saliency": (PICTURES[0], np.zeros((28, 28))),
    "training_curves": ({"loss": [1.0]},),
}


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("name", plots.__all__)
def test_each_draws_awkward_input_on_the_given_axes(name, ax):
    assert getattr(plots, name)(*EXAMPLES[name], ax=ax) is ax
    assert ax.has_data()
    ax.figure.savefig(io.BytesIO(), format="svg")


def test_confusion_rows_are_percentages_of_each_label(ax):
    plots.confusion_matrix([0, 0, 0, 0, 1], [0, 0, 0, 1, 1], [0, 1, 2], ax=ax)
    assert ax.images[0].get_array().tolist() == [[75, 25, 0], [0, 100, 0], [0, 0, 0]]


def test_curves_take_a_keras_history_and_mark_the_best_epoch(ax):
    plots.training_curves({"loss": [3, 2, 1], "val_loss": [3, 1, 2]}, ax=ax)
    assert legend(ax) == ["training", "validation", "best epoch: 2"]


def test_curves_average_members_whose_epochs_differ_a_little(ax):
    history = {"member": [0, 0, 1, 1], "epoch": [1, 2, 1.01, 2], "loss": [4, 2, 2, 1]}
    plots.training_curves({**history, "val_loss": np.nan}, ax=ax)
    assert ax.lines[0].get_ydata().tolist() == [3, 1.5]
    assert legend(ax) == ["training"]


def test_curves_name_a_metric_that_the_history_lacks(ax):
    with pytest.raises(ValueError, match="no 'accuracy'"):
        plots.training_curves({"loss": [1.0]}, "accuracy", ax=ax)


def test_label_counts_are_in_the_order_of_the_classes(ax):
    plots.label_counts([10, 2, 2, 10, 10, 1], ax=ax)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["1", "2", "10"]
    assert [bar.get_height() for bar in ax.patches] == [1, 2, 3]


def test_a_grid_holds_each_picture_in_reading_order(ax):
    sheet = plots.picture_grid(PICTURES, columns=2, ax=ax).images[0].get_array()
    np.testing.assert_array_equal(sheet[1:29, 29:57], PICTURES[1])
    np.testing.assert_array_equal(sheet[30:58, :28], PICTURES[2])
