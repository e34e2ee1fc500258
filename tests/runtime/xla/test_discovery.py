"""Finding devices, in fresh processes. A mock of CUDA gives XLA's CPU client two GPUs' names."""

import importlib.util
import os
import shutil
import subprocess
import sys

import pytest

pytest.importorskip("jaxlib")

DRIVER = """
#include <string.h>
int cuInit(unsigned flags) { return 0; }
int cuDeviceGetCount(int *count) { *count = 2; return 0; }
int cuDeviceGet(int *card, int ordinal) { *card = ordinal; return 0; }
int cuDeviceGetName(char *name, int size, int card) { strcpy(name, "Mock"); return 0; }
int cuDeviceGetUuid(char *uuid, int card) { uuid[0] = card; return 0; }
int cuDeviceGetAttribute(int *value, int key, int card) { *value = key == 75 ? 9 : 0; return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int card) { *bytes = 8ul << 30; return 0; }
"""
MOCK_CUDA = """
import os
exists, os.path.exists = os.path.exists, lambda path: path == "/dev/nvidiactl" or exists(path)
import tensorbrook as tf
from tensorbrook._src.runtime.xla import cuda
from jaxlib import xla_client
cuda.DRIVER, options = os.environ["MOCK_DRIVER"], {}
xla_client.pjrt_plugin_loaded = xla_client.pjrt_plugin_initialized = lambda name: name == "cuda"
xla_client.make_c_api_client = lambda name, given, directory: (
    options.update(given) or xla_client.make_cpu_client(num_devices=len(given["visible_devices"]))
)
"""
FIT = """
import numpy as np, tensorbrook
tensorbrook.install()
import tensorflow as tf, keras
keras.utils.set_random_seed(0)
x = np.random.default_rng(0).normal(size=(64, 5, 3)).astype("float32")
layers = [keras.layers.LSTM(4), keras.layers.Dropout(0.1), keras.layers.Dense(2, "softmax")]
model = keras.Sequential([keras.Input((5, 3)), *layers])
model.compile(keras.optimizers.Adam(0.05), "sparse_categorical_crossentropy", metrics=["accuracy"])
history = model.fit(x, (x[:, -1, 0] > 0).astype("int32"), epochs=15, verbose=0).history
assert history["accuracy"][-1] > 0.85, history
assert all(each.value.handle.contents.on_device for each in model.trainable_variables)
print(model.weights[0].value.device.rpartition("/")[2])
"""
needs_keras = pytest.mark.skipif(not importlib.util.find_spec("keras"), reason="needs Keras")
without_cuda = pytest.mark.skipif(
    importlib.util.find_spec("jax_plugins") is not None, reason="a real plug-in is installed"
)


def run(script, **environment):
    inherited = {key: x for key, x in os.environ.items() if key != "TENSORBROOK_DEVICE"}
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=inherited | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    return done.stdout.strip() if done.returncode == 0 else done.stderr


@pytest.fixture(scope="module")
def mock_cuda(tmp_path_factory):
    if not shutil.which("gcc"):
        pytest.skip("the mock of CUDA's driver needs gcc")
    folder = tmp_path_factory.mktemp("cuda")
    (plugin := folder / "jax_plugins" / "xla_cuda12").mkdir(parents=True)
    (plugin / "__init__.py").write_text("def initialize(): pass")
    command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", folder / "driver.so"]
    subprocess.run(command, input=DRIVER, text=True, check=True)
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    return lambda script: run(
        MOCK_CUDA + script, PYTHONPATH=path, MOCK_DRIVER=str(folder / "driver.so")
    )


@without_cuda
def test_without_a_gpu_nothing_is_loaded_and_the_error_says_what_to_install():
    output = run("""
import sys, tensorbrook as tf
assert [each.device_type for each in tf.config.list_physical_devices()] == ["CPU"]
assert len(tf.config.list_logical_devices("XLA_CPU")) == len(tf.config.list_logical_devices()) == 1
with tf.device("/GPU:0"):
    assert (tf.ones(2) + 1).device.endswith("CPU:0")
assert "jax" not in sys.modules and "jaxlib" not in sys.modules
tf.config.set_soft_device_placement(False)
with tf.device("/GPU:0"):
    tf.ones(2) + 1
""")
    assert "InvalidArgumentError" in output and "pip install 'tensorbrook[cuda]'" in output


def test_a_default_device_that_is_missing_is_an_error():
    script = "import sys; sys.modules['jaxlib'] = None; import tensorbrook"
    assert "tensorbrook[xla]" in run(script, TENSORBROOK_DEVICE="XLA_CPU")


@without_cuda
def test_gpus_are_listed_configured_and_used_by_default(mock_cuda):
    output = mock_cuda("""
gpus = tf.config.list_physical_devices("GPU")
assert [each.name for each in gpus] == ["/physical_device:GPU:0", "/physical_device:GPU:1"]
details = tf.config.experimental.get_device_details(gpus[0])
assert details == {"compute_capability": (9, 0), "device_name": "Mock"}
assert tf.test.is_built_with_cuda() and tf.test.gpu_device_name() == "/device:GPU:0"
tf.config.experimental.set_memory_growth(gpus[0], True)
limit = [tf.config.LogicalDeviceConfiguration(memory_limit=2048)]
tf.config.set_logical_device_configuration(gpus[0], limit)
assert not options
x = tf.ones(3) * 2
with tf.device("/GPU:1"):
    variable = tf.Variable(x * 2)
    y = variable + x
assert [t.device[-5:] for t in (x, variable, y, y + 1)] == ["GPU:0", "GPU:1", "GPU:1", "GPU:0"]
assert y.__dlpack_device__() == (2, 1) and y.numpy().tolist() == [6, 6, 6]
assert float(tf.function(lambda x: variable.assign_add(x))(x)[0]) == 6
assert (options["preallocate"], options["memory_fraction"]) == (False, 0.25)
from jax._src import xla_bridge
assert not xla_bridge.backends_are_initialized()
tf.config.set_logical_device_configuration(gpus[0], limit)
""")
    assert output.strip().endswith("memory cannot be limited once an op has run on one")


@without_cuda
def test_hidden_gpus_are_left_alone(mock_cuda):
    output = mock_cuda("""
from tensorbrook._src.core import mode
gpus = tf.config.list_physical_devices("GPU")
tf.config.set_visible_devices([], "GPU")
assert (tf.ones(3) * 2).device.endswith("CPU:0") and mode.current() is mode.EAGER
tf.config.set_visible_devices(gpus[1], "GPU")
with tf.device("/GPU:0"):
    print((tf.ones(3) * 2).numpy(), options["visible_devices"])
""")
    assert output == "[2. 2. 2.] [1]"


@needs_keras
@without_cuda
def test_keras_fits_on_a_mock_gpu(mock_cuda):
    assert mock_cuda(FIT) == "device:GPU:0"


@needs_keras
def test_keras_fits_on_the_device_that_the_environment_names(device):
    assert device.endswith(run(FIT, TENSORBROOK_DEVICE=device))
