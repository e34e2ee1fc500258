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


def test_the_largest_segment_id_is_refused():
    with pytest.raises(tf.errors.InvalidArgumentError, match="too large"):
        tf.math.segment_sum([1, 2], tf.constant([0, 2**63 - 1], tf.int64))
