"""Sparse tensors. Each case is a function of `tf` and of a [4, 5] matrix whose row 1 is empty."""

import numpy as np
import pytest

import tensorbrook
from tests.ops.composites import check, check_error
from tests.ops.harness import floats, ints, strings

INDICES = np.array([[0, 1], [0, 4], [2, 0], [2, 1], [2, 3], [3, 1]])
VALUES = floats(6)
CASES = {}


def cases(name, function, values=VALUES, gradients=True):
    CASES[name] = (
        lambda tf, *parts: function(tf, tf.SparseTensor(*parts, [4, 5])),
        values,
        gradients,
    )


def other(tf, x):
    return tf.SparseTensor([[0, 1], [1, 1], [3, 4]], tf.cast([-1, 2, -3], x.dtype), [4, 5])


cases(
    "rearranging",
    lambda tf, x: [
        tf.sparse.from_dense(tf.sparse.to_dense(x)),
        tf.sparse.reorder(tf.SparseTensor(x.indices[::-1], x.values, x.dense_shape)),
        tf.sparse.transpose(x),
        tf.sparse.transpose(tf.sparse.expand_dims(x, 1), [2, 0, 1]),
        tf.sparse.expand_dims(x),
        tf.sparse.reshape(x, [2, -1, 2]),
        tf.sparse.reset_shape(x),
        tf.sparse.reset_shape(x, [5, 5]),
        tf.sparse.retain(x, x.values > 0),
        tf.sparse.slice(x, [1, 1], [5, 3]),
        tf.sparse.fill_empty_rows(x, 9.0),
        [tf.shape(x), tf.size(x), tf.rank(x)],
    ],
)
cases(
    "joining",
    lambda tf, x: [
        tf.sparse.concat(0, [x, other(tf, x)]),
        tf.sparse.concat(-1, [x, tf.sparse.transpose(x), x], expand_nonconcat_dims=True),
    ],
    gradients=False,
)
cases(
    "arithmetic",
    lambda tf, x: [
        tf.sparse.add(x, other(tf, x)),
        tf.sparse.add(tf.cast(floats(4, 5), x.dtype), x),
        x * [2.0],
        x * tf.cast(floats(5), x.dtype),
        x / tf.cast(floats(4, 1), x.dtype),
        [tf.abs(x), tf.negative(x), tf.square(x), tf.tanh(x), tf.cast(x, tf.float64)],
        tf.sparse.map_values(tf.multiply, x, x),
        tf.sparse.softmax(x),
        *(tf.sparse.reduce_sum(x, axis) for axis in (0, -1)),
        tf.sparse.reduce_sum(x, 1, keepdims=True),
    ],
)
cases(
    "extremes and sparse results",
    lambda tf, x: [
        tf.sparse.maximum(x, other(tf, x)),
        tf.sparse.minimum(x, other(tf, x)),
        tf.sparse.add(x, other(tf, x), 1.5),
        tf.sparse.split(x, 3, 1),
        tf.sparse.reduce_sum(x),
        tf.sparse.reduce_max(x, 1),
        tf.sparse.reduce_max(x, 0, keepdims=True, output_is_sparse=True),
        tf.sparse.reduce_sum(x, 1, output_is_sparse=True),
    ],
    gradients=False,
)
cases(
    "counting",
    lambda tf, x: [
        tf.sparse.to_indicator(x, 6),
        tf.math.bincount(x, axis=-1, minlength=4),
        tf.sparse.bincount(x, axis=-1, minlength=6),
        tf.sparse.bincount(x, x.with_values(tf.cast(x.values, tf.float32)), minlength=1),
        tf.sparse.bincount([[1, 1, 5]], maxlength=3, binary_output=True),
    ],
    ints(6, low=1, high=4, dtype=np.int64),
)
cases(
    "sets and sequences",
    lambda tf, x: [
        tf.sets.size(x),
        tf.sets.union(x, other(tf, x)),
        tf.sets.intersection(ints(4, 3, low=0, high=3), x),
        tf.sets.difference(ints(4, 3, low=0, high=3), x),
        tf.sets.difference(ints(2, 2, 3), ints(2, 2, 4), aminusb=False),
        tf.edit_distance(x, other(tf, x)),
        tf.edit_distance(other(tf, x), x, normalize=False),
    ],
    ints(6, low=0, high=3),
)
cases(
    "crosses",
    lambda tf, x: [
        tf.sparse.cross([x, tf.constant(ints(4, 2, dtype=np.int64))], separator="+"),
        tf.sparse.cross_hashed([x, x]),
        tf.sparse.cross_hashed([x, tf.constant(ints(4, 2, dtype=np.int64))], 50, hash_key=7),
        tf.sets.union(x, x),
    ],
    strings(["a", "b", "c", "d", "c", "e"]),
)
cases(
    "reducing along axes that are known only at run time",
    lambda tf, x: [
        tf.sparse.reduce_sum(x, tf.size(x.values) % 2 - 1, keepdims) for keepdims in (False, True)
    ],
)
ERRORS = [
    lambda tf, x: tf.sparse.expand_dims(x, 5),
    lambda tf, x: tf.SparseTensor([0, 1], [1, 2], [2]),
    lambda tf, x: tf.SparseTensor([[0], [1]], [1], [2]),
    lambda tf, x: tf.SparseTensor([[0, 0]], [1], [2]),
    lambda tf, x: tf.sparse.to_dense(tf.SparseTensor([[1], [0]], [1, 2], [2])),
    lambda tf, x: tf.sparse.to_dense(tf.SparseTensor([[1], [1]], [1, 2], [2])),
    lambda tf, x: tf.sparse.to_dense(tf.SparseTensor([[2]], [1], [2])),
    lambda tf, x: tf.sparse.to_dense(floats(2)),
    lambda tf, x: tf.sparse.sparse_dense_matmul(x, floats(4, 2)),
    lambda tf, x: tf.sparse.add(x, floats(4, 4)),
    lambda tf, x: tf.sparse.add(x, tf.sparse.transpose(x)),
    lambda tf, x: tf.sparse.concat(0, [x, tf.sparse.transpose(x)]),
    lambda tf, x: tf.sparse.reshape(x, [3, -1]),
    lambda tf, x: tf.sparse.reset_shape(x, [3, 5]),
    lambda tf, x: tf.sparse.retain(x, [True]),
    lambda tf, x: tf.sparse.reduce_sum(x, 2),
    lambda tf, x: tf.sparse.split(x, 5, 0),
    lambda tf, x: tf.sets.size(x),
    lambda tf, x: x * floats(4),
    lambda tf, x: tf.exp(x),
]


@pytest.mark.parametrize("count", [6, 0])
@pytest.mark.parametrize("name", CASES)
def test_matches_tensorflow(name, count, oracle):
    function, values, gradients = CASES[name]
    check(oracle, function, INDICES[:count], values[:count], gradients=gradients and count)


@pytest.mark.parametrize("call", ERRORS)
def test_errors_match_tensorflow(call, oracle):
    check_error(oracle, call, lambda tf: tf.SparseTensor(INDICES, VALUES, [4, 5]))


def test_known_sizes_survive_tracing():
    tf = tensorbrook

    def shapes(x):
        results = [
            tf.sparse.to_dense(x),
            tf.sparse.transpose(x),
            tf.sparse.reorder(x),
            tf.sparse.concat(1, [x, x]),
            tf.sparse.sparse_dense_matmul(x, tf.ones([5, 2])),
        ]
        found.extend(each.shape for each in results)

    found = []
    tf.function(shapes, autograph=False).get_concrete_function(tf.SparseTensorSpec([4, 5]))
    assert found == [(4, 5), (5, 4), (4, 5), (4, 10), (4, 2)]


def test_spec_and_functions(tf):
    x = tf.SparseTensor(INDICES, VALUES, [4, 5])
    assert repr(tf.type_spec_from_value(x)) == "SparseTensorSpec(TensorShape([4, 5]), tf.float32)"
    doubled = tf.function(lambda x: x * 2.0, input_signature=[tf.SparseTensorSpec([None, 5])])(x)
    assert doubled.shape == (4, 5)
    np.testing.assert_array_equal(doubled.values, 2 * VALUES)


def test_a_reshape_whose_places_would_overflow_is_refused(tf):
    huge = tf.SparseTensor([[2**39, 5]], [1], [2**40, 2**40])
    with pytest.raises(tf.errors.InvalidArgumentError):
        tf.sparse.reshape(huge, [2**39, 2**41])
