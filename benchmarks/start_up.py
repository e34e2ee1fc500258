"""Time a fresh process that imports each runtime and runs one op, in alternating rounds."""

import statistics
import subprocess
import sys
import time

ROUNDS = 7


def seconds(module):
    script = f"import {module} as tf; (tf.constant([1.0, 2.0]) + 1).numpy()"
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    rounds = [(seconds("tensorbrook"), seconds("tensorflow")) for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds))
    print(f"tensorbrook {ours:.3f} s, TensorFlow {theirs:.3f} s: {theirs / ours:.1f}x")
