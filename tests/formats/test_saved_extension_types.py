"""Saved functions of extension types carry over between the runtimes."""

import functools

import pytest

import tensorbrook
from tensorbrook._src.compat.keras import functions


@functools.cache
def reading_type(tf):
    class Reading(tf.experimental.ExtensionType):
        __name__ = "tests.Reading"
        value: tf.Tensor
        unit: str
        error: tf.Tensor

    return Reading


@pytest.mark.parametrize("saver", ["tensorbrook", "tensorflow"])
def test_a_saved_function_takes_and_gives_them(tf, saver, tmp_path):
    saver = __import__(saver)
    module, kind = saver.Module(), reading_type(saver)
    module.in_mm = saver.function(lambda x: kind(x.value * 10, "mm", x.error + 1))
    module.in_mm(kind([1.0], "cm", 2))
    saver.saved_model.save(module, str(tmp_path))
    reading = reading_type(tf)([4.0], "cm", 5)
    result = tf.saved_model.load(str(tmp_path)).in_mm(reading)
    assert type(result) is type(reading)
    assert (result.value.numpy().tolist(), result.unit, int(result.error)) == ([40], "mm", 6)


def test_keras_finds_their_specs_by_name():
    spec = reading_type(tensorbrook).Spec
    assert functions.get_name(spec) == "tests.Reading.Spec"
    assert functions.lookup("tests.Reading.Spec") is spec
