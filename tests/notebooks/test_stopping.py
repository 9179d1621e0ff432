import digit_keras as dk


def test_stop_at_each_stage_leaves_a_kernel_that_trains_as_if_never_stopped(
    kernel, shared_run, small_data, tmp_path
):
    kernel.run("import digit_keras as dk")
    train = f"dk.train(arch='tiny', data={str(small_data)!r}, epochs=4, augment=0.5, run_name='a')"
    for stage in ["Starting", "Loading Keras", "Training", "Scoring", "Drawing the report"]:
        assert kernel.run(train, stop_when=stage).error == "KeyboardInterrupt: Stopped.", stage
    assert kernel.run(train).error == ""
    run = dk.open_run(tmp_path / "reports" / "a")
    assert run.predictions.equals(shared_run.predictions) and run.folder.report_path.exists()


def test_an_import_ends_before_stop_is_obeyed_and_own_code_keeps_its_traceback(kernel, tmp_path):
    (tmp_path / "slow.py").write_text("import time\ntime.sleep(2)\nwhole = True")
    kernel.run("import digit_keras")
    stopped = kernel.run("display('Go')\nimport slow\nprint('not stopped')", stop_when="'Go")
    assert "Traceback" in stopped.error and stopped.text == ""
    assert (
        kernel.run("import sys\nprint(sys.modules['slow'].whole, sys.gettrace())").text
        == "True None\n"
    )
