"""The checks of ragged and sparse functions, which are too many ops for every generic test."""

import numpy as np
import pytest

import tensorbrook as tb
from tests.ops.harness import assert_same
from tests.ops.test_records import arrays, leaves, pullback


def check(oracle, function, *inputs, gradients=True):
    """`function(tf, *tensors)` and its gradients match TensorFlow's, eagerly and traced."""

    def with_gradients(tf):
        def forward(*tensors):
            return function(tf, *tensors)

        if not gradients:
            return forward
        backward = pullback(tf, forward, [tf.constant(each) for each in inputs])
        return lambda *tensors: (forward(*tensors), backward(*tensors))

    expected = arrays(oracle, with_gradients(oracle)(*map(oracle.constant, inputs)))
    ours, tensors = with_gradients(tb), [tb.constant(each) for each in inputs]
    assert_same(arrays(tb, ours(*tensors)), expected, 2)
    specs = [tb.TensorSpec([None, *x.shape[1:]], x.dtype) for x in tensors]
    traced = tb.function(ours, autograph=False).get_concrete_function(*specs)
    assert_same(arrays(tb, traced(*tensors)), expected, 2)
    for symbolic, array in zip(leaves(tb, traced.structured_outputs), expected):
        assert symbolic.shape.is_compatible_with(np.shape(array))


def check_error(oracle, call, build):
    """`call(tf, build(tf))` raises the class that it does on TensorFlow."""
    names = []
    for tf in (tb, oracle):
        x = build(tf)
        with pytest.raises(Exception) as caught:
            call(tf, x)
        names.append(caught.type.__name__)
    assert names[0] == names[1]
