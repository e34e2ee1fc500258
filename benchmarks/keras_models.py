"""Time Keras models end to end, on tensorbrook and on TensorFlow.

    python benchmarks/keras_models.py [--only NAME] [--seconds 2]

Each runtime gets a process of its own, and tensorbrook starts with an empty compile cache.
"fit" is five epochs over 4,096 rows, tracing and compilation included. The other rows are the
median of calls after a warm-up. A length of None is from 10 to 80, and differs between batches.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np

ROWS, EPOCHS = 4096, 5
SHORTEST, LONGEST = 10, 80


def networks(keras):
    """By name: the input's shape and dtype, and the layers before the classifier."""
    layers = keras.layers

    def transformer(x):
        x = layers.Embedding(1000, 64)(x)
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 16)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(64)(layers.Dense(128, "gelu")(x)))
        return layers.GlobalAveragePooling1D()(x)

    def chain(*build):
        return lambda x: keras.Sequential([each() for each in build])(x)

    return {
        "dense": (
            (784,),
            "float32",
            chain(lambda: layers.Dense(128, "relu"), lambda: layers.Dropout(0.2)),
        ),
        "conv": (
            (28, 28, 1),
            "float32",
            chain(
                lambda: layers.Conv2D(32, 3, activation="relu"),
                layers.BatchNormalization,
                layers.MaxPooling2D,
                lambda: layers.Conv2D(64, 3, activation="relu"),
                layers.MaxPooling2D,
                layers.Flatten,
            ),
        ),
        "lstm": ((28, 28), "float32", chain(lambda: layers.LSTM(64))),
        "gru": (
            (40,),
            "int32",
            chain(
                lambda: layers.Embedding(1000, 32, mask_zero=True),
                lambda: layers.Bidirectional(layers.GRU(32)),
            ),
        ),
        "transformer": ((32,), "int32", transformer),
        "lstm, any length": (
            (None,),
            "int32",
            chain(lambda: layers.Embedding(1000, 64), lambda: layers.LSTM(64)),
        ),
        "transformer, any length": ((None,), "int32", transformer),
    }


def median_seconds(call, seconds):
    """The first half of the time is the warm-up."""
    call()
    times, start = [], time.perf_counter()
    while time.perf_counter() - start < seconds or len(times) < 60:
        before = time.perf_counter()
        call()
        times.append(time.perf_counter() - before)
    return statistics.median(times[len(times) // 2 :])


def cropped_batches(tf, data, rng):
    batches = tf.data.Dataset.from_tensor_slices(data).batch(32)
    lengths = tf.data.Dataset.from_tensor_slices(rng.integers(SHORTEST, LONGEST, len(batches)))
    return tf.data.Dataset.zip(batches, lengths).map(lambda xy, n: (xy[0][:, :n], xy[1]))


def measure(options):
    if options.runtime == "tensorbrook":
        import tensorbrook

        tensorbrook.install()
    import tensorflow as tf

    keras, rng, results = tf.keras, np.random.default_rng(0), {}
    for name, (shape, dtype, body) in networks(keras).items():
        if options.only not in name:
            continue
        size = (ROWS, *(each or LONGEST for each in shape))
        x = (rng.integers(0, 1000, size) if dtype == "int32" else rng.random(size)).astype(dtype)
        inputs = keras.Input(shape, dtype=dtype)
        model = keras.Model(inputs, keras.layers.Dense(10, "softmax")(body(inputs)))
        model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
        data = x, rng.integers(0, 10, ROWS)
        data = [cropped_batches(tf, data, rng)] if None in shape else data
        start = time.perf_counter()
        model.fit(*data, epochs=EPOCHS, shuffle=None not in shape, verbose=0)
        results[f"{name}: fit"] = time.perf_counter() - start
        results[f"{name}: predict, 1 row"] = median_seconds(
            lambda model=model, x=x: model.predict(x[:1], verbose=0), options.seconds / 2
        )
    for name in ("ResNet50", "MobileNetV2"):
        if options.only in name:
            infer = tf.function(getattr(keras.applications, name)(weights=None))
            image = tf.constant(rng.random((1, 224, 224, 3), np.float32))
            results[f"{name}: batch 1"] = median_seconds(
                lambda infer=infer, image=image: infer(image).numpy(), options.seconds
            )
    return results


def measure_apart(runtime):
    with tempfile.TemporaryDirectory() as cache:
        done = subprocess.run(
            [sys.executable, *sys.argv, "--runtime", runtime],
            env=os.environ | {"TF_CPP_MIN_LOG_LEVEL": "3", "TENSORBROOK_CACHE_DIR": cache},
            check=True,
            stdout=subprocess.PIPE,
        )
    return json.loads(done.stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="time the models whose name has this in it")
    parser.add_argument("--seconds", type=float, default=2, help="how long to repeat a call")
    parser.add_argument("--runtime", help="time one runtime in this process, and print JSON")
    options = parser.parse_args()
    if options.runtime:
        print(json.dumps(measure(options)))
        return
    ours, theirs = measure_apart("tensorbrook"), measure_apart("tensorflow")
    print(f"{'ms':42}{'tensorbrook':>12}{'TensorFlow':>12}{'ratio':>8}")
    for name, mine in ours.items():
        print(f"{name:42}{mine * 1e3:12.1f}{theirs[name] * 1e3:12.1f}{theirs[name] / mine:7.1f}x")


if __name__ == "__main__":
    main()
