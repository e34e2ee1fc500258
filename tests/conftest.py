import os
import signal
import sys

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("TENSORBROOK_DEVICE", "CPU")  # The tests of a GPU ask for it by name.


@pytest.fixture(scope="session", autouse=True)
def private_compile_cache(tmp_path_factory):
    os.environ["TENSORBROOK_CACHE_DIR"] = str(tmp_path_factory.mktemp("compile-cache"))


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_interrupts():
    """A shell's background job starts with SIGINT ignored, so tests that send it would hang."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def no_leftover_caching_device():
    """TensorFlow leaves one when a traced map_fn or scan raises, and later strategies fail."""
    yield
    if scopes := sys.modules.get("tensorflow.python.ops.variable_scope"):
        scopes.get_variable_scope()._caching_device = None


@pytest.fixture(scope="session")
def oracle():
    """Real TensorFlow."""
    import tensorflow

    # Unless it is set, this is off for good if the first test to use TensorFlow builds a graph.
    tensorflow.config.set_soft_device_placement(True)
    return tensorflow


@pytest.fixture(params=["tensorbrook", "tensorflow"])
def tf(request):
    """Each runtime in turn, so that a test's expectations are checked against TensorFlow too."""
    if request.param == "tensorflow":
        return request.getfixturevalue("oracle")
    return __import__(request.param)


@pytest.fixture
def only_real_ops(monkeypatch):
    """The registry without the ops that tests define, whichever tests have run before."""
    from tensorbrook._src.core.op import OPS
    from tensorbrook._src.runtime import callbacks  # noqa: F401 (no search by name loads its ops)

    for name in [name for name in OPS if name.startswith("Test")]:
        monkeypatch.delitem(OPS, name)


@pytest.fixture
def own_context():
    """A current context with three CPUs, so that a test's devices and settings end with it."""
    from tensorbrook._src.core.devices.context import Context

    made = Context(cpu_count=3)
    with made.as_current():
        yield made
    made.executor.close()
    made.close()
