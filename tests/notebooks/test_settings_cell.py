"""What trains is what the settings' cell says, with papermill's cell over it."""

import pytest

import digit_keras as dk
from digit_keras.errors import SettingError

SHOW = "print({name: v() if callable(v) else v for name, v in settings.checked().items()})"


@pytest.fixture
def cells(kernel):
    """Runs the cells given, then one that shows the settings."""
    kernel.run("import digit_keras as dk\nsettings = dk.notebook.Settings()")

    def run(*sources):
        for source in sources:
            kernel.run(source.replace("SETTINGS", "settings.read_this_cell()"))
        return kernel.run(SHOW)

    return run


def test_only_the_latest_run_of_that_cell_counts(cells):
    assert "no settings yet" in cells("epochs = 9").error
    assert (
        cells("SETTINGS\narch = 'big'\ndata = None\nseed = 1").text
        == "{'arch': 'big', 'seed': 1}\n"
    )
    assert cells("SETTINGS\n_n = 2\narch = 'tiny'\ndata = None").text == "{'arch': 'tiny'}\n"
    shown = cells("data = [1, 2]\nloss = 0.3", "# Parameters\narch = 'mlp'\nwidth = 3").text
    assert "{'arch': 'tiny'}" in shown and "data was set outside the settings' cell" in shown
    assert "no settings yet" in cells("SETTINGS\narch = undefined").error


def test_papermill_wins_over_that_cell_and_over_later_ones(cells):
    shown = cells("SETTINGS\narch = 'big'\nseed = 1", "# Parameters\narch = 'tiny'", "arch = 'mlp'")
    assert "{'arch': 'tiny', 'seed': 1}" in shown.text
    assert "-r keeps the text" in cells("SETTINGS", "# Parameters\nrun_name = 7").text


def test_a_misspelt_setting_is_refused_until_it_is_mended(cells):
    for _ in range(2):
        assert "Did you mean 'epochs'?" in cells("SETTINGS\nepoch = 0.3").error
    assert "Did you mean 'epochs'?" in cells("SETTINGS", "# Parameters\nepoch = 5").error
    assert cells("SETTINGS\nepochs = 0.3").text == "{'epochs': 0.3}\n"


def test_a_functions_previous_version_is_never_trained(cells):
    assert cells("def mine(): return 1", "SETTINGS\narch = mine").text == "{'arch': 1}\n"
    assert "mine has changed" in cells("def mine(): return 2").error
    assert cells("SETTINGS\narch = mine").text == "{'arch': 2}\n"


def test_a_script_is_told_to_name_its_settings():
    with pytest.raises(SettingError, match="needs a notebook"):
        dk.notebook.Settings()


def test_a_notebook_without_that_cell_reads_its_variables(kernel):
    show = "import digit_keras as dk\nprint(dk.notebook.parameters(globals()))"
    for source in [
        "arch = None\nseed = 1",
        "# Parameters\narch = 'tiny'\n",
        "arch = 'mlp'",
        "x = 1",
    ]:
        kernel.run(source)
    kernel.run("# Parameters\nwidth = len('own')\nlabels = [1, 2]")
    assert kernel.run(show).text == "{'arch': 'tiny', 'seed': 1}\n"
    kernel.run("arch = None")
    kernel.run("# Parameters\nepochs = 2 * 3\n")
    assert "'epochs': 6" in kernel.run(show).text
    kernel.run("arch = None")
    kernel.run("# Parameters\nepoch = 5\n")
    assert "Did you mean 'epochs'?" in kernel.run(show).error
