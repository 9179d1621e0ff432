import subprocess
import sys

SCRIPT = """
import os
from digit_keras.native_output import routine_lines_hidden
with routine_lines_hidden():
    os.write(2, b"I0000 00:00:1.4 17 port.cc:153] oneDNN custom operations are on.\\n")
    os.write(2, b"W0000 00:00:1.5 17 gpu_device.cc:2] Cannot dlopen some GPU libraries.\\n")
    os.write(2, b"F0000 00:00:1.6 17 guard.cc:9] This build needs AVX")
    os.abort()
"""


def test_only_routine_lines_are_hidden_even_if_the_process_aborts(tmp_path):
    command = [sys.executable, "-c", SCRIPT]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "Cannot dlopen" in done.stderr and "This build needs AVX" in done.stderr
    assert "oneDNN" not in done.stderr


def test_gpu_memory_grows_on_demand_whoever_imports_keras(monkeypatch):
    monkeypatch.delenv("TF_FORCE_GPU_ALLOW_GROWTH")
    script = "import digit_keras, os; print(os.environ['TF_FORCE_GPU_ALLOW_GROWTH'])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "true\n"
