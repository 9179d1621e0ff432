import dataclasses
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from digit_keras.config import SETTINGS, Config
from digit_keras.errors import SettingError
from digit_keras.recipes import ARCHITECTURES


def test_text_from_a_command_line_is_converted_by_each_settings_type():
    config = Config(
        arch=" BIG", epochs="0.5", batch_size="64", tta="false", balance="True", run_name=7, data=3
    )
    assert (config.arch, config.epochs, config.batch_size) == ("big", 0.5, 64)
    assert (config.tta, config.balance, config.run_name, config.data) == (False, True, "7", "3")


def test_none_takes_the_default_and_a_config_is_frozen():
    config = Config(**dict.fromkeys(SETTINGS))
    assert config == Config()
    with pytest.raises(dataclasses.FrozenInstanceError):
        config.seed = 1


@pytest.mark.parametrize(
    ("given_settings", "message"),
    [
        ({"epoch": 5}, "Unknown setting 'epoch'. Did you mean 'epochs'"),
        ({"arch": "bgi"}, "Unknown arch 'bgi'. Did you mean 'big'"),
        ({"epochs": 0}, "epochs must be a number above 0"),
        ({"epochs": "nan"}, "epochs must be"),
        ({"epochs": True}, "epochs must be"),
        ({"batch_size": 1.5}, "batch_size must be a whole number"),
        ({"validation": 20}, "0.1 for 10%"),
        ({"folds": 1}, "0 or a whole number from 2"),
        ({"folds": 5, "validation": 0.2}, "Leave one of them out"),
        ({"tta": "maybe"}, "true or false"),
        ({"workers": "host:8786"}, "tcp://host:8786"),
        ({"run_name": "../up"}, "one folder inside reports_dir"),
        ({"run_name": "a\\b"}, "one folder inside reports_dir"),
        ({"run_name": ".."}, "one folder inside reports_dir"),
        ({"run_name": "index.html"}, "one folder inside reports_dir"),
        ({"reports_dir": ""}, "a path"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(given_settings, message):
    with pytest.raises(SettingError, match=message):
        Config.from_settings(given_settings)


anything = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.lists(st.none())


@settings(derandomize=True, max_examples=300)
@given(st.sampled_from(list(SETTINGS)), anything)
def test_any_value_is_refused_or_converted_once_and_for_all(name, value):
    try:
        config = Config.from_settings({name: value})
    except SettingError as error:
        assert name in str(error)
    else:
        assert repr(dataclasses.replace(config)) == repr(config)


@settings(derandomize=True)
@given(st.text(alphabet="./\\a :é"))
def test_an_accepted_run_name_stays_inside_reports_dir(name):
    try:
        accepted = Config(run_name=name).run_name
    except SettingError:
        return
    assert (Path("reports") / accepted).resolve().parent == Path("reports").resolve()


def test_the_users_choices_lie_on_top_of_the_recipe():
    recipe = Config(arch="big", recipe="classic", epochs=3).recipe_for(pictures=500)
    assert (recipe.epochs, recipe.batch_size, recipe.validation) == (3, 64, 0.2)


@settings(derandomize=True)
@given(st.sampled_from(ARCHITECTURES), st.integers(2, 10**6), st.integers(2, 10**6))
def test_fewer_pictures_get_more_epochs_but_no_more_work(arch, a, b):
    few, many = sorted((a, b))
    short, long = (Config(arch=arch).recipe_for(pictures) for pictures in (few, many))
    assert short.epochs >= long.epochs > 0
    assert short.batch_size <= long.batch_size
    assert short.epochs * few <= 1.02 * long.epochs * many
