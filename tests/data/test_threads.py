"""Stages overlap where that pays, and their threads go with the iterator."""

import itertools
import threading

import pytest

import tensorbrook as tf

Dataset = tf.data.Dataset
SECONDS = 10


def data_threads():
    return [thread for thread in threading.enumerate() if thread.name == "tf.data"]


def calling(function):
    return lambda n: tf.numpy_function(function, [n], tf.int64)


def values(dataset):
    return list(dataset.as_numpy_iterator())


def test_parallel_map_overlaps_and_keeps_order():
    barrier = threading.Barrier(3, timeout=SECONDS)
    meet = calling(lambda n: n + 0 * barrier.wait())
    assert values(Dataset.range(9).map(meet, num_parallel_calls=3)) == list(range(9))


def test_unordered_map_does_not_wait_for_a_slow_element():
    released = threading.Event()
    first_is_slow = calling(lambda n: n if n or released.wait(SECONDS) else -1)
    iterator = iter(Dataset.range(2).map(first_is_slow, 2, deterministic=False))
    assert next(iterator) == 1
    released.set()
    assert next(iterator) == 0


def test_parallel_interleave_overlaps():
    barrier = threading.Barrier(2, timeout=SECONDS)

    def generate(n):
        for i in range(2):
            barrier.wait()
            yield 10 * n + i

    inner = lambda n: Dataset.from_generator(generate, tf.int64, args=[n])
    assert values(Dataset.range(2).interleave(inner, 2, num_parallel_calls=2)) == [0, 10, 1, 11]


def test_prefetch_runs_ahead_but_only_so_far():
    produced, ahead = [], threading.Event()

    def generate():
        for n in itertools.count():
            produced.append(n)
            if n == 2:
                ahead.set()
            yield n

    iterator = iter(Dataset.from_generator(generate, tf.int64).prefetch(2))
    assert next(iterator) == 0 and ahead.wait(SECONDS)
    del iterator
    assert produced == [0, 1, 2]


def test_errors_cross_threads_in_their_place():
    iterator = iter(Dataset.range(3).map(calling(lambda n: n + 0 // int(n - 1)), 2).prefetch(1))
    assert next(iterator) == 0
    with pytest.raises(tf.errors.UnknownError, match="ZeroDivisionError"):
        next(iterator)
    assert next(iterator) == 2


def test_abandoned_iterator_leaves_no_thread():
    inner = lambda n: Dataset.from_generator(itertools.count, tf.int64)
    dataset = Dataset.counter().interleave(inner, 2, 1, 2).map(calling(abs), 2).prefetch(2)
    for count, _ in enumerate(dataset):
        assert data_threads()
        if count == 5:
            break
    assert not data_threads()


def test_tiny_work_stays_on_the_callers_thread():
    tune = tf.data.AUTOTUNE
    for _ in Dataset.range(9).map(lambda n: tf.random.uniform([2]), tune).batch(2).prefetch(tune):
        assert not data_threads()


def test_heavy_map_is_right_on_several_threads():
    def heavy(n):
        return tf.reduce_max(tf.cumsum(n + tf.range(300_000, dtype=tf.int64) % 2))

    iterator = iter(Dataset.range(60).map(heavy, 3))
    assert next(iterator) == 150_000 and data_threads()
    assert list(iterator) == [150_000 + 300_000 * n for n in range(1, 60)]
