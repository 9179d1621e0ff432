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


def test_a_stop_that_lands_in_a_destructor_is_not_lost(kernel):
    kernel.run("import digit_keras, time\nclass Slow:\n    def __del__(self): time.sleep(5)")
    cell = "display('Go')\nSlow();\nfor _ in range(500): time.sleep(0.01)\nprint('not stopped')"
    stopped = kernel.run(cell, stop_when="'Go")
    assert "KeyboardInterrupt" in stopped.error and stopped.text == ""


def test_a_stop_that_a_library_swallows_is_obeyed_once_as_the_step_ends(kernel):
    kernel.run("import contextlib, time\nfrom digit_keras.status import status")
    cell = "with status('Go'), contextlib.suppress(BaseException): time.sleep({})"
    assert "KeyboardInterrupt" in kernel.run(cell.format(5), stop_when="Go").error
    assert kernel.run(cell.format(0)).error == ""
