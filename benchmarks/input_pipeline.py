"""Time tf.data pipelines, on tensorbrook and on TensorFlow.

    python benchmarks/input_pipeline.py [--rows 50000] [--epochs 5] [--only NAME]

Each runtime gets a process of its own. "first" is the first epoch with building the pipeline,
and "best" is the quickest epoch, both in microseconds for each row. Pipelines that read files have
a tenth as many rows, or for photos a hundredth.
"""

import argparse
import importlib
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image


def in_memory(tf, rows):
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

    pipelines = {
        "shuffle, batch": lambda: slices(table).shuffle(rows).batch(32),
        "map, shuffle, batch": lambda: slices(table).map(standardize).shuffle(1024).batch(32),
        "images, tuned": lambda: (
            slices(images).map(scale, tune).shuffle(10000).batch(128).prefetch(tune)
        ),
        "random map": lambda: slices(table).map(jitter).shuffle(1024).batch(32),
        "map of batches": lambda: slices(table).shuffle(1024).batch(32).map(standardize),
        "windows": windows,
    }
    return {name: (rows, build) for name, build in pipelines.items()}


def photo(rng):
    smooth = Image.fromarray(rng.integers(0, 256, (30, 40, 3), np.uint8)).resize((400, 300))
    smooth.save(encoded := io.BytesIO(), "JPEG")
    return encoded.getvalue()


def from_files(tf, rows, folder):
    rng, tune = np.random.default_rng(0), tf.data.AUTOTUNE
    words = [f"word{each}" for each in range(2000)]
    text, records = str(folder / "text"), str(folder / "records")
    sentences = (" ".join(rng.choice(words, rng.integers(5, 40))) for _ in range(rows))
    Path(text).write_text("".join(f"{each.title()}.\n" for each in sentences))
    with tf.io.TFRecordWriter(records) as writer:
        for label in range(rows):
            x = {"float_list": {"value": rng.random(16).tolist()}}
            features = {"x": x, "y": {"int64_list": {"value": [label]}}}
            writer.write(tf.train.Example(features={"feature": features}).SerializeToString())
    photos = [str(folder / f"{each}.jpg") for each in range(rows // 10)]
    for path in photos:
        Path(path).write_bytes(photo(rng))
    numbered = tf.lookup.KeyValueTensorInitializer(words, np.arange(1, len(words) + 1))
    vocabulary = tf.lookup.StaticHashTable(numbered, 0)
    fields = {"x": tf.io.FixedLenFeature([16], "float32"), "y": tf.io.FixedLenFeature([], "int64")}

    def tokenize(line):
        line = tf.strings.regex_replace(tf.strings.lower(line), "[.,!?]", "")
        return vocabulary.lookup(tf.strings.split(line))

    def load(path):
        image = tf.io.decode_jpeg(tf.io.read_file(path), channels=3)
        return tf.image.random_flip_left_right(tf.image.resize(image, [224, 224]) / 255)

    def examples():
        parsed = tf.data.TFRecordDataset(records).map(
            lambda record: tf.io.parse_single_example(record, fields)
        )
        return parsed.shuffle(1024).batch(32)

    paths = tf.data.Dataset.from_tensor_slices(photos)
    return {
        "records": (rows, examples),
        "lines of text": (
            rows,
            lambda: tf.data.TextLineDataset(text).map(tokenize).padded_batch(32),
        ),
        "photos": (len(photos), lambda: paths.map(load, tune).batch(32).prefetch(tune)),
    }


def measure(options, folder):
    tf, results = importlib.import_module(options.runtime), {}
    pipelines = in_memory(tf, options.rows) | from_files(tf, options.rows // 10, folder)
    for name, (rows, build) in pipelines.items():
        if options.only not in name:
            continue
        times, start = [], time.perf_counter()
        dataset = build()
        for _ in range(options.epochs):
            for _ in dataset:
                pass
            times.append((time.perf_counter() - start) * 1e6 / rows)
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
        with tempfile.TemporaryDirectory() as folder:
            print(json.dumps(measure(options, Path(folder))))
        return
    ours, theirs = measure_apart("tensorbrook"), measure_apart("tensorflow")
    print(f"{'us a row':28}{'tensorbrook':>12}{'TensorFlow':>12}{'ratio':>8}")
    for name in ours:
        for which, mine, other in zip(("first", "best"), ours[name], theirs[name]):
            print(f"{name:22}{which:6}{mine:12.2f}{other:12.2f}{other / mine:7.1f}x")


if __name__ == "__main__":
    main()
