"""Tensors whose value is behind a Handle."""

import numpy as np

import tensorbrook as tf
from tensorbrook._src.core.storage import Handle
from tensorbrook._src.core.tensor import HandleTensor


class Boxed(Handle):
    """A value on a pretend device, which notes the ops that reach it and keeps their results."""

    device = "/device:BOX:0"

    def __init__(self, array, log):
        self.array, self.log, self.dtype = np.asarray(array), log, tf.as_dtype(array.dtype)

    def resolve(self):
        return self.array

    def execute(self, op, inputs, attrs):
        self.log.append(op.name)
        return [boxed(each.on_host(), self.log) for each in op.run_on_host(inputs, attrs)]


def boxed(array, log):
    return HandleTensor(Boxed(array, log))


def test_reads_like_any_tensor():
    x = boxed(np.array([1.5, 2.0], np.float32), [])
    assert (x.shape, x.dtype, x.device, len(x)) == ((2,), tf.float32, "/device:BOX:0", 2)
    assert str(x) == str(tf.constant([1.5, 2.0]))
    assert x.numpy().tolist() == np.asarray(x).tolist() == tf.get_static_value(x).tolist()
    assert x.cpu().device == tf.constant(0).device


def test_no_fast_path_skips_the_handle():
    log = []
    x = boxed(np.array([[1.0, 2.0]], np.float32), log)
    results = [x + 1.0, tf.ones(2) * x, -x, x[0], tf.reduce_sum(x), tf.concat([x, [[3, 4]]], 0)]
    assert log == ["AddV2", "Mul", "Neg", "StridedSlice", "Sum", "ConcatV2"]
    assert {each.device for each in results} == {x.device}
    assert results[-1].numpy().tolist() == [[1, 2], [3, 4]]


def test_gradients_and_functions():
    x = boxed(np.array([1.0, 2.0], np.float32), [])
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.reduce_sum(x * x)
    assert tape.gradient(y, x).numpy().tolist() == [2, 4]
    assert tf.function(lambda a: a + x)(x).numpy().tolist() == [2, 4]
