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
    assert "no settings yet" in cells("epochs = [9]").error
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


def test_papermill_wins_wherever_its_cell_stands(kernel, cells):
    injected = "# Parameters\nseed = 3\n"
    assert cells("SETTINGS\nseed = 1", "print(seed)", injected).text == "{'seed': 3}\n"
    assert "'epochs'?" in cells("SETTINGS", "print(1)", "# Parameters\nepocs = 2\n").error
    assert cells("SETTINGS", "print(1)", "# Parameters\nwidth = 2\n").text == "{}\n"


def test_papermill_wins_in_a_notebook_that_has_lost_its_tag(kernel):
    kernel.run("# Parameters\nseed = 3\n")
    kernel.run("import digit_keras as dk\nsettings = dk.notebook.Settings()")
    kernel.run("settings.read_this_cell()\nseed = 1")
    assert kernel.run(SHOW).text == "{'seed': 3}\n"


def test_a_setting_counts_however_the_cell_sets_it_and_only_if_it_does(cells, kernel, tmp_path):
    (tmp_path / "mine.py").write_text("epochs = 2")
    for source in [
        "%%time\nSETTINGS\nepochs = 2",
        "%%capture\nSETTINGS\nepochs = 2",
        "SETTINGS\nfrom mine import epochs",
        "SETTINGS\n%run mine.py",
        "SETTINGS\ndef epochs(): return 2",
        "SETTINGS\nepochs = 1\nepochs *= 2",
    ]:
        assert cells(source).text == "{'epochs': 2}\n", source
    assert cells("data = [7]", "SETTINGS\nif False: epochs = data = 1").text == "{}\n"
    assert kernel.run("print(data)").text == "[7]\n"
    assert cells("def loss(): return 1", "SETTINGS\nloss = loss").text == "{'loss': 1}\n"
    assert "seed was set outside" in cells("SETTINGS", "seed = 4").text
    assert "write `seed = ...`" in kernel.run("settings.seed = 4").error


def test_a_misspelt_setting_is_refused_until_it_is_mended(cells):
    for _ in range(2):
        assert "Did you mean 'epochs'?" in cells("SETTINGS\nepoch = 0.3").error
    assert "Did you mean 'epochs'?" in cells("SETTINGS", "# Parameters\nepoch = 5").error
    assert cells("SETTINGS\nepochs = 0.3").text == "{'epochs': 0.3}\n"


def test_a_functions_previous_version_is_never_trained(cells):
    assert cells("def mine(): return 1", "SETTINGS\narch = mine").text == "{'arch': 1}\n"
    assert "mine has changed" in cells("def mine(): return 2").error
    assert cells("SETTINGS\narch = mine").text == "{'arch': 2}\n"
    assert not cells("my = {'e': 0.5}", "SETTINGS\nepochs = my['e']", "my = {'e': 0.5}").error
    assert "my has changed" in cells("my['e'] = 5").error


def test_settings_work_after_a_reset(kernel):
    assert not kernel.run("%reset -f\nimport digit_keras as dk\ndk.notebook.Settings()").error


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
