"""Keras gives the same numbers here as on TensorFlow. It runs here in processes of its own."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

from tests.compat import keras_programs


def python(*arguments):
    process = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, timeout=300
    )
    assert process.returncode == 0, process.stderr


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    path = tmp_path_factory.mktemp("keras") / "results.pickle"
    python("-m", "tensorbrook", "run", keras_programs.__file__, path)
    return pickle.loads(path.read_bytes())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", keras_programs.PROGRAMS)
def test_program_gives_tensorflows_results(name, results):
    for actual, expected in zip(results[name], keras_programs.run(name), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5, strict=True)


@pytest.mark.parametrize(
    "imports", ["from tensorbrook.keras.layers import Dense", "tf.install(); import keras"]
)
def test_either_package_may_load_first(imports):
    program = f"""
import sys, tensorbrook as tf
assert "keras" not in sys.modules
{imports}
import keras, tensorflow.keras.layers, tensorflow.losses
assert tensorflow is tf and tensorflow.keras.layers.Dense is keras.layers.Dense
assert tf.losses is tf.keras.losses and tf.initializers.Ones is keras.initializers.Ones
"""
    python("-c", program)


def test_keras_is_refused_beside_real_tensorflow(oracle):
    import tensorbrook

    with pytest.raises(RuntimeError, match="already imported"):
        tensorbrook.keras


def test_train_step_compiles_whole():
    program = """
import tensorbrook as tf
from tensorbrook.keras import layers
model = tf.keras.Sequential([
    tf.keras.Input((5,), dtype="int32"), layers.Embedding(9, 4), layers.Conv1D(4, 2),
    layers.BatchNormalization(), layers.LSTM(3, return_sequences=True), layers.GRU(3),
    layers.Dropout(0.5), layers.Dense(1, "sigmoid"),
])
model.compile("adam", "binary_crossentropy", metrics=["accuracy", "auc"])
report = tf.function(model.train_step).explain((tf.ones([2, 5], tf.int32), tf.ones([2, 1])))
assert len(report.parts) == 1 and not report.interpreted, report.interpreted
"""
    python("-c", program)
