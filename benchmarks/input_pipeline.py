"""Time tf.data pipelines over in-memory rows, on tensorbrook and on TensorFlow.

    python benchmarks/input_pipeline.py [--rows 50000] [--epochs 5] [--only NAME]

Each runtime gets a process of its own. "first" is the first epoch with building the pipeline,
and "best" is the quickest epoch, both in microseconds for each row.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import time

import numpy as np


def pipelines(tf, rows):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 10, rows)
    table = rng.normal(size=(rows, 16)).astype(np.float32), labels
    images = rng.integers(0, 256, (rows, 28, 28), np.uint8), labels
    slices, tune = tf.data.Dataset.from_tensor_slices, tf.data.AUTOTUNE

    def standardize(x, y):
        return (x - 0.5) * 2.0, y

    def scale(x, y):
        return tf.cast(x, tf.float32)[..., None] / 255.0, tf.one_hot(y, 10)

    def jitter(x, y):
        return x + tf.random.normal([16], stddev=0.1), y

    def windows():
        series = slices(table[0][:, 0]).window(8, 1, drop_remainder=True)
        return series.flat_map(lambda window: window.batch(8)).batch(32)

    return {
        "shuffle, batch": lambda: slices(table).shuffle(rows).batch(32),
        "map, shuffle, batch": lambda: slices(table).map(standardize).shuffle(1024).batch(32),
        "images, tuned": lambda: (
            slices(images).map(scale, tune).shuffle(10000).batch(128).prefetch(tune)
        ),
        "random map": lambda: slices(table).map(jitter).shuffle(1024).batch(32),
        "map of batches": lambda: slices(table).shuffle(1024).batch(32).map(standardize),
        "windows": windows,
    }


def measure(options):
    results = {}
    for name, build in pipelines(importlib.import_module(options.runtime), options.rows).items():
        if options.only not in name:
            continue
        times, start = [], time.perf_counter()
        dataset = build()
        for _ in range(options.epochs):
            for _ in dataset:
                pass
            times.append((time.perf_counter() - start) * 1e6 / options.rows)
            start = time.perf_counter()
        results[name] = times[0], min(times)
    return results


def measure_apart(runtime):
    command = [sys.executable, *sys.argv, "--runtime", runtime]
    environment = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "3"}
    done = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--only", default="", help="time the pipelines whose name has this in it")
    parser.add_argument("--runtime", help="time one runtime in this process, and print JSON")
    options = parser.parse_args()
    if options.runtime:
        print(json.dumps(measure(options)))
        return
    ours, theirs = measure_apart("tensorbrook"), measure_apart("tensorflow")
    print(f"{'us a row':28}{'tensorbrook':>12}{'TensorFlow':>12}{'ratio':>8}")
    for name in ours:
        for which, mine, other in zip(("first", "best"), ours[name], theirs[name]):
            print(f"{name:22}{which:6}{mine:12.2f}{other:12.2f}{other / mine:7.1f}x")


if __name__ == "__main__":
    main()
