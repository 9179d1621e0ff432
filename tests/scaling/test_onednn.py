"""TensorFlow reads its switch once, as it is imported, so each case takes a new process."""

import os
import platform
import subprocess
import sys

import keras
import pytest

from digit_keras import environment

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64"
    or sys.platform != "linux"
    or keras.backend.backend() != "tensorflow",
    reason="oneDNN is TensorFlow's, for x86",
)

TRAIN_TWICE = """
import numpy as np
data = np.random.default_rng(0).integers(0, 255, (20, 28, 28)), np.arange(20) % 2
dk.train(arch="mlp", data=data, members=2, epochs=1, augment=0, device="cpu", invert=False)
"""


def python(script, folder):
    env = {name: value for name, value in os.environ.items() if name != environment.ONEDNN_SWITCH}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize(("before", "after"), [("", "1"), ("os.environ[NAME] = '0'", "0")])
def test_importing_the_package_asks_for_it_unless_the_user_has_chosen(before, after, tmp_path):
    script = f"import os; NAME = 'TF_ENABLE_ONEDNN_OPTS'\n{before}\n"
    script += "import digit_keras; print(os.environ[NAME])"
    assert python(script, tmp_path).stdout.strip() == after


def test_where_keras_came_first_and_left_it_off_the_user_hears_once_what_to_change(tmp_path):
    # As on a processor without AVX-512.
    imports = "import os; os.environ['TF_ENABLE_ONEDNN_OPTS'] = '0'; import keras\n"
    imports += "del os.environ['TF_ENABLE_ONEDNN_OPTS']; import digit_keras as dk\n"
    assert python(imports + TRAIN_TWICE, tmp_path).stderr.count("Put `import digit_keras`") == 1


def test_bfloat16_is_not_chosen_where_onednn_is_held_to_avx2(monkeypatch):
    monkeypatch.setattr(environment, "_cpu_fact", lambda name: "avx2 avx512_bf16")
    for isa, allowed in {"AVX2": False, "avx512_core": False, "AVX512_CORE_BF16": True}.items():
        monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", isa)
        assert environment.cpu_has_bfloat16() == allowed
