"""Native calls: memory, threads, signals, floating-point state and the disk cache."""

import errno
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensorbrook as tf
from tensorbrook._src.compiler import cache
from tensorbrook._src.compiler.llvm import jit as linker, pool
from tensorbrook._src.core import settings


def jit(function):
    return tf.function(function, jit_compile=True, autograph=False)


def address(variable):
    return variable.handle.storage.array.ctypes.data


@pytest.mark.parametrize(
    "update",
    [
        lambda v: v.assign_add(v * 0 + 1),
        lambda v: v.scatter_add(tf.IndexedSlices(tf.ones([4, 4]), tf.range(4))),
        lambda v: tf.while_loop(
            lambda i: i < 2, lambda i: (v.assign_add(v * 0 + 0.5), [i + 1])[1], [0]
        ),
    ],
)
def test_updates_are_in_place_but_never_change_what_was_read(update):
    variable = tf.Variable(tf.zeros([4, 4]))
    step = jit(lambda: (update(variable), None)[1])
    step()
    place = address(variable)
    step()
    assert address(variable) == place
    whole = variable.read_value()
    step()
    view = tf.transpose(variable)[1:]
    step()
    assert [set(x.numpy().flat) for x in (whole, view, variable)] == [{2}, {3}, {4}]


def test_swapped_and_transposed_variables():
    a, b = tf.Variable([[1.0, 2.0], [3.0, 4.0]]), tf.Variable(tf.zeros([2, 2]))

    @jit
    def step():
        old = a.read_value()
        a.assign(tf.transpose(a) + b)
        b.assign(old)
        return old

    first, second = step(), step()
    assert (first.numpy().tolist(), second.numpy().tolist()) == ([[1, 2], [3, 4]], [[1, 3], [2, 4]])
    assert (a.numpy().tolist(), b.numpy().tolist()) == ([[2, 4], [6, 8]], [[1, 3], [2, 4]])


def test_two_loops_that_start_from_one_value():
    def function(x):
        x = tf.exp(x)
        first = tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y * 2), (0, x))[1]
        start = tf.cast(tf.reduce_sum(first) < 0, tf.int32)
        return tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, y + 1), (start, x))[1]

    assert jit(function)(tf.zeros([5])).numpy().tolist() == [3] * 5


@pytest.mark.parametrize("batch", [3, 8])
def test_weight_gradients_of_a_recurrence(batch):
    rng = np.random.default_rng(0)
    shapes = [(9, batch, 5), (5, 7), (7, 7), (7,)]
    inputs = [tf.constant(rng.normal(size=shape) * 0.4) for shape in shapes]

    def gradients(xs, u, w, b):
        with tf.GradientTape() as tape:
            tape.watch([u, w, b])
            state = tf.foldl(
                lambda h, x: tf.tanh(x @ u + h @ w + b), xs, tf.zeros([batch, 7], b.dtype)
            )
        return tape.gradient(state, [u, w, b])

    for native, eager in zip(jit(gradients)(*inputs), gradients(*inputs)):
        np.testing.assert_allclose(native, eager, rtol=1e-10)
    assert f"{9 * batch}]" in repr(jit(gradients).explain(*inputs))  # One product for all turns.


def test_arguments_of_any_layout():
    function, x = jit(lambda x: x + 1), tf.reshape(tf.range(9.0), [3, 3])
    for view in (x, tf.transpose(x), x[::-1], tf.broadcast_to(x[0], [3, 3])):
        np.testing.assert_array_equal(function(view), view.numpy() + 1)


def test_arithmetic_is_not_regrouped_and_nan_is_kept():
    assert jit(lambda p: (1.0 - p) + 1e-10)(tf.constant(1.0)).numpy() == np.float32(1e-10)
    x = tf.constant([[1.0, np.nan, 3.0] * 7, [np.inf, 0.0, 1.0] * 7])
    function = lambda x: [tf.reduce_max(x, 1), tf.minimum(0.0, x), tf.nn.relu(x), x * 0, x - x]
    for native, eager in zip(jit(function)(x), function(x)):
        np.testing.assert_array_equal(native, eager)


def test_denormals_are_flushed_only_inside_the_call():
    assert jit(lambda x: x * 1e-10)(tf.constant(1e-30)).numpy() == 0
    assert np.float32(1e-30) * np.float32(1e-10) > 0


def test_threads_may_call_one_function(monkeypatch):
    monkeypatch.setattr(settings, "intra_op_threads", 2)
    function = jit(lambda x: tf.reduce_sum(tf.transpose(x @ x) @ x))
    with ThreadPoolExecutor(4) as threads:
        results = threads.map(
            lambda k: float(function(tf.fill([128, 128], k % 3 * 1.0))), range(60)
        )
    assert list(results) == [(k % 3) ** 3 * 128.0**4 for k in range(60)]


def test_a_map_that_fills_the_cores_leaves_the_pool_to_others(monkeypatch):
    monkeypatch.setattr(settings, "intra_op_threads", 2)
    function, x = jit(lambda x: x @ x), tf.ones([300, 300])

    def is_shared_out():
        pool._the_pool().seats[0, pool._END] = -1
        assert function(x)[0, 0] == 300
        return pool._the_pool().seats[0, pool._END] != -1

    assert is_shared_out()
    on_a_worker = lambda _: tf.numpy_function(is_shared_out, [], tf.bool)
    assert not next(iter(tf.data.Dataset.range(1).map(on_a_worker, tf.data.AUTOTUNE)))


def test_a_forked_child_gets_its_own_pool():
    script = """
import os, tensorbrook as tf
f, x = tf.function(lambda x: x @ x, jit_compile=True), tf.ones([300, 300])
f(x)
if os.fork() == 0:
    os._exit(int(float(f(x)[0, 0]) != 300 or len(os.listdir("/proc/self/task")) < 2))
raise SystemExit(os.wait()[1] != 0)
"""
    environment = {**os.environ, "TENSORBROOK_THREADS": "2"}
    subprocess.run([sys.executable, "-c", script], env=environment, timeout=120, check=True)


def test_a_signal_interrupts_a_native_loop():
    count = jit(lambda n: tf.while_loop(lambda i: i != n, lambda i: [i + 2], [0])[0])
    assert count(tf.constant(4)).numpy() == 4
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            count(tf.constant(1))
    finally:
        signal.signal(signal.SIGINT, previous)


class TestCache:
    @pytest.fixture
    def folder(self, tmp_path, monkeypatch):
        monkeypatch.setenv("TENSORBROOK_CACHE_DIR", str(tmp_path / "cache"))
        self.compilations, assemble = [], linker.assemble
        monkeypatch.setattr(
            linker, "assemble", lambda *a: self.compilations.append(a) or assemble(*a)
        )
        return tmp_path / "cache"

    def run(self, weights=(1.0, 2.0), scale=2.0):
        captured = tf.constant(weights)
        assert jit(lambda x: x * captured * scale)(tf.ones(2)).numpy()[1] == weights[1] * scale
        return len(self.compilations)

    def test_code_is_shared_by_programs_that_differ_only_in_their_arrays(self, folder):
        assert [self.run(), self.run(), self.run((5.0, 6.0)), self.run(scale=3.0)] == [1, 1, 1, 2]

    @pytest.mark.parametrize(
        "damage", [lambda b: b[:-9], lambda b: b"", lambda b: b[:-9] + b"x" * 9]
    )
    def test_a_damaged_entry_is_replaced(self, folder, damage):
        self.run()
        [entry] = folder.iterdir()
        entry.write_bytes(damage(entry.read_bytes()))
        assert [self.run(), self.run()] == [2, 2]

    def test_a_folder_that_others_can_write_is_not_used(self, folder):
        self.run()
        folder.chmod(0o777)
        assert [self.run(), self.run()] == [2, 3]

    def test_a_folder_that_cannot_be_made_is_no_error(self, folder):
        folder.write_text("a file is in the way")
        assert [self.run(), self.run()] == [1, 2]

    def test_a_folder_that_cannot_be_written_is_still_read(self, folder, monkeypatch):
        def refuse(path, data):
            raise OSError(errno.EROFS, "read-only file system")

        self.run()
        monkeypatch.setattr("pathlib.Path.write_bytes", refuse)  # Modes do not stop root.
        assert [self.run(), self.run(scale=3.0), self.run(scale=3.0)] == [1, 2, 3]

    def test_writers_at_once_leave_one_whole_entry(self, folder):
        code, all_missed = bytes(1 << 20), threading.Barrier(4)

        def build():
            all_missed.wait(60)
            return code, {}

        with ThreadPoolExecutor(4) as threads:
            fetched = list(threads.map(cache.fetch, ["key"] * 4, [build] * 4))
        assert [*fetched, cache.fetch("key", None)] == [(code, {})] * 5
        assert len(list(folder.iterdir())) == 1


def test_positions_and_sizes_past_32_bits():
    many = 2**31 + 5
    last = jit(lambda x: tf.argmax(tf.range(many, dtype=tf.int64) * x))
    assert last(tf.constant(1, tf.int64)).numpy() == many - 1
    size = tf.function(tf.size, [tf.TensorSpec([None], tf.int8)], jit_compile=True)
    for measure in (size, jit(tf.size), jit(tf.shape)):
        with pytest.raises(tf.errors.InvalidArgumentError, match="int32"):
            measure(tf.broadcast_to(np.int8(1), [many]))
