"""Keras gives the same numbers here as on TensorFlow. It runs here in processes of its own."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

from tests.compat import keras_programs

pytestmark = pytest.mark.filterwarnings("ignore")


def python(*arguments):
    process = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, timeout=300
    )
    assert process.returncode == 0, process.stderr


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keras")
    for each in ("ours", "theirs"):
        (folder / each).mkdir()
    theirs = keras_programs.write_files(folder / "theirs")
    python("-m", "tensorbrook", "run", keras_programs.__file__, folder)
    ours = pickle.loads((folder / "results.pickle").read_bytes())
    return ours | {"folder": folder, "written by TensorFlow": theirs}


@pytest.mark.parametrize("name", keras_programs.PROGRAMS)
def test_program_gives_tensorflows_results(name, results):
    rtol = 2e-2 if name == "mixed_precision" else 1e-4
    for actual, expected in zip(results[name], keras_programs.run(name), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=rtol, atol=1e-5, strict=True)


def test_each_runtime_reads_the_others_files(results):
    read_by_tensorflow = keras_programs.read_files(results["folder"] / "ours")
    np.testing.assert_allclose(read_by_tensorflow, results["written"], atol=1e-5)
    np.testing.assert_allclose(results["read"], results["written by TensorFlow"], atol=1e-5)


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


def test_predictions_and_dropped_models_leave_nothing_behind():
    program = """
import gc, numpy as np, tensorbrook as tf
x = np.ones((4, 3), "float32")

def fitted(units):
    model = tf.keras.Sequential([tf.keras.layers.Dense(units)])
    model.compile("sgd", "mse", jit_compile=True)
    model.fit(x, x[:, :1], verbose=0)
    return model

def objects_after(action, arguments):
    for each in arguments:
        action(each)
    gc.collect(), gc.collect()
    return len(gc.get_objects())

# Native code is freed with the objects that own it, so they count for it.
assert -objects_after(fitted, [1, 2]) + objects_after(fitted, [3, 4, 5, 6]) < 40
model = fitted(2)
for predict in (lambda x: model.predict(x, verbose=0), model.predict_on_batch, model):
    assert -objects_after(predict, [x] * 50) + objects_after(predict, [x] * 100) < 40
"""
    python("-c", program)


def test_private_modules_have_all_their_names():
    program = """
import importlib, tensorbrook
tensorbrook.install()
from tensorflow.core.util import event_pb2
assert event_pb2.Event is tensorbrook.compat.v1.Event
from tensorbrook._src.compat.private_modules import MODULES
for module in (importlib.import_module(f"tensorflow.{path}") for path in MODULES):
    assert [getattr(module, name) for name in dir(module)]
"""
    python("-c", program)


def test_restore_waits_for_a_subclassed_model_to_be_built(tmp_path):
    program = f"""
import tensorbrook as tf
class Doubled(tf.keras.Model):
    def __init__(self):
        super().__init__()
        self.inner = tf.keras.layers.Dense(3, bias_initializer="random_normal")
    def call(self, x):
        return 2 * self.inner(x)
for policy in ("float32", "mixed_float16"):
    tf.keras.config.set_dtype_policy(policy)
    saved, fresh, x = Doubled(), Doubled(), tf.ones([1, 2])
    expected = saved(x)
    status = tf.train.Checkpoint(fresh).read(tf.train.Checkpoint(saved).write("{tmp_path}/c"))
    assert tf.reduce_all(fresh(x) == expected) and len(fresh.weights) == 2
    status.assert_consumed()
"""
    python("-c", program)
