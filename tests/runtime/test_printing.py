import collections
import sys
import time

import numpy as np
import pytest

import tensorbrook

Pair = collections.namedtuple("Pair", "a b")
CASES = {
    "python values": lambda tf: (1, 2.5, "a{}%s", b"b", None, [1, "a"], np.arange(3), tf.float32),
    "nests": lambda tf: ({"b": 1, "a": tf.constant(2)}, (tf.ones([]),), Pair(1, tf.constant("x"))),
    "a long list": lambda tf: ([tf.constant(i) for i in range(30)],),
    "a lone string": lambda tf: (tf.constant("é\n"),),
    "quoted strings": lambda tf: (tf.constant("é\n"), tf.constant(["a"])),
    "numbers": lambda tf: (tf.constant([1 / 3, 1e10, np.nan]), tf.constant([True, False])),
    "a large tensor": lambda tf: (tf.reshape(tf.range(98), [7, 2, 7]),),
    "ragged": lambda tf: (tf.ragged.constant([[1.5], [2] * 8]), [tf.ragged.constant([["a"], []])]),
    "sparse": lambda tf: (tf.SparseTensor([[0, 1]], [2.0], [2, 2]), 1),
    "nothing": lambda tf: (),
}


@pytest.mark.parametrize("case", CASES)
def test_the_text_is_tensorflows(oracle, case, tmp_path):
    for tf in (oracle, tensorbrook):

        def show():
            stream = f"file://{tmp_path / tf.__name__}"
            tf.print(*CASES[case](tf), output_stream=stream)
            tf.print(*CASES[case](tf), output_stream=stream, sep="|", end="$", summarize=1)

        show()
        tf.function(show, autograph=False)()
    assert (tmp_path / "tensorbrook").read_text() == (tmp_path / "tensorflow").read_text()


def test_a_function_prints_on_every_call_to_the_chosen_stream(tf, capfd):
    variable = tf.Variable(0)

    @tf.function
    def count():
        tf.print("before", variable)
        variable.assign_add(1)
        tf.print(variable, output_stream=sys.stdout)

    count()
    count()
    out, err = capfd.readouterr()
    assert out == "1\n2\n" and "before 0\nbefore 1\n" in err


def test_bad_options(tf):
    for options in ({"flush": True}, {"output_stream": "stdout"}):
        with pytest.raises(ValueError):
            tf.print(1, **options)


def test_timestamp_is_read_on_every_call(tf):
    read = tf.function(lambda: tf.timestamp())
    first = read()
    time.sleep(0.002)
    assert first.dtype == tf.float64 and first < read() < time.time() + 1e-3
