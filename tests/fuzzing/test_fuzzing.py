import subprocess
import sys
from pathlib import Path

import pytest

import tensorbrook as tf


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_damaged_input_gives_only_clean_errors():
    command = [sys.executable, "-m", "tests.fuzzing.fuzz", "1500"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    "call",
    [
        lambda: tf.math.segment_sum([1, 2], tf.constant([0, 2**63 - 1], tf.int64)),
        lambda: tf.math.sobol_sample(5, 2, 2**31 - 1),
        lambda: tf.random_index_shuffle([0], [1, 2, 3], 9, rounds=2**40),
    ],
)
def test_huge_arguments_are_refused(call):
    with pytest.raises(tf.errors.InvalidArgumentError, match="too large|must be"):
        call()
