"""Each case is a function of `tf` and of a sparse tensor of shape [4, 5], whose row 1 is empty."""

import numpy as np

from tests.ops.harness import Record, Sample, floats, ints, strings

INDICES = np.array([[0, 1], [0, 4], [2, 0], [2, 1], [2, 3], [3, 1]])


def cases(name, function, values=floats(6), **options):
    Record(
        name,
        [Sample(INDICES, values), Sample(INDICES[:0], values[:0])],
        function=lambda tf, *parts: function(tf, tf.SparseTensor(*parts, [4, 5])),
        **{"compiled": False, "gradient_order": 1, "may_be_unknown": "sizes"} | options,
    )


def other(tf, x):
    return tf.SparseTensor([[0, 1], [1, 1], [3, 4]], tf.cast([-1, 2, -3], x.dtype), [4, 5])


cases("to_dense", lambda tf, x: tf.sparse.to_dense(x, 7.0), compiled=True, gradient_order=2)
cases(
    "sparse_dense_matmul",
    lambda tf, x: [
        tf.sparse.sparse_dense_matmul(x, tf.cast(floats(5, 2), x.dtype)),
        tf.sparse.sparse_dense_matmul(x, tf.sparse.to_dense(x), adjoint_b=True),
        tf.sparse.sparse_dense_matmul(x, tf.sparse.to_dense(x), adjoint_a=True),
        tf.sparse.sparse_dense_matmul(tf.cast(floats(3, 4), x.dtype), x),
    ],
    compiled=True,
)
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
        tf.sparse.split(x, 3, 1),
    ],
    differs={"gradient_matches_tensorflow": "TensorFlow has no gradient for sparse.split"},
)
cases(
    "arithmetic",
    lambda tf, x: [
        tf.sparse.add(x, other(tf, x)),
        tf.sparse.add(tf.cast(floats(4, 5), x.dtype), x),
        x * 2.0,
        x * tf.cast(floats(5), x.dtype),
        x / tf.cast(floats(4, 1), x.dtype),
        [tf.abs(x), tf.negative(x), tf.square(x), tf.tanh(x), tf.cast(x, tf.float64)],
        tf.sparse.map_values(tf.multiply, x, x),
        tf.sparse.softmax(x),
        *(tf.sparse.reduce_sum(x, axis) for axis in (None, 0, -1)),
        tf.sparse.reduce_sum(x, 1, keepdims=True),
    ],
)
cases(
    "extremes and sparse results",
    lambda tf, x: [
        tf.sparse.maximum(x, other(tf, x)),
        tf.sparse.minimum(x, other(tf, x)),
        tf.sparse.add(x, other(tf, x), 1.5),
        tf.sparse.reduce_max(x, 1),
        tf.sparse.reduce_max(x, 0, keepdims=True, output_is_sparse=True),
        tf.sparse.reduce_sum(x, 1, output_is_sparse=True),
    ],
    gradient_order=0,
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
Record("sparse.eye", [Sample(2), Sample(3, 2, "int32")], compiled=False)
for name in ("sum", "mean", "sqrt_n"):
    Record(
        f"sparse.segment_{name}",
        [Sample(floats(4, 2), [3, 0, 0], [0, 0, 2]), Sample(floats(4), [1], [1], 3)],
        [Sample(floats(4), [4], [0]), Sample(floats(4), [0, 1], [1, 0])],
        gradient_order=1,
    )
Record(
    "sparse.sampled_addmm",
    [Sample([[0, 1], [1, 2]], floats(2), [2, 3], floats(2, 4), floats(4, 3), 0.5, 2.0)],
    gradient_order=0,
    may_be_unknown="sizes",
)
Record(
    "sparse.mask",
    [Sample(floats(3, 2), np.array([7, 2, 5]))],
    function=lambda tf, *parts: tf.sparse.mask(tf.IndexedSlices(*parts), np.array([2, 9])),
    gradient_order=0,
    compiled=False,
    may_be_unknown="sizes",
)
Record(
    "bad arguments",
    [],
    [
        Sample(lambda tf, x: tf.SparseTensor([0, 1], [1, 2], [2])),
        Sample(lambda tf, x: tf.SparseTensor([[0], [1]], [1], [2])),
        Sample(lambda tf, x: tf.SparseTensor([[0, 0]], [1], [2])),
        Sample(lambda tf, x: tf.sparse.to_dense(tf.SparseTensor([[1], [0]], [1, 2], [2]))),
        Sample(lambda tf, x: tf.sparse.to_dense(tf.SparseTensor([[1], [1]], [1, 2], [2]))),
        Sample(lambda tf, x: tf.sparse.to_dense(tf.SparseTensor([[2]], [1], [2]))),
        Sample(lambda tf, x: tf.sparse.to_dense(floats(2))),
        Sample(lambda tf, x: tf.sparse.sparse_dense_matmul(x, floats(4, 2))),
        Sample(lambda tf, x: tf.sparse.add(x, floats(4, 4))),
        Sample(lambda tf, x: tf.sparse.add(x, tf.sparse.transpose(x))),
        Sample(lambda tf, x: tf.sparse.concat(0, [x, tf.sparse.transpose(x)])),
        Sample(lambda tf, x: tf.sparse.reshape(x, [3, -1])),
        Sample(lambda tf, x: tf.sparse.reset_shape(x, [3, 5])),
        Sample(lambda tf, x: tf.sparse.retain(x, [True])),
        Sample(lambda tf, x: tf.sparse.reduce_sum(x, 2)),
        Sample(lambda tf, x: tf.sparse.split(x, 5, 0)),
        Sample(lambda tf, x: tf.sets.size(x)),
        Sample(lambda tf, x: x * floats(4)),
        Sample(lambda tf, x: tf.exp(x)),
    ],
    function=lambda tf, call: call(tf, tf.SparseTensor(INDICES, floats(6), [4, 5])),
    compiled=False,
)
