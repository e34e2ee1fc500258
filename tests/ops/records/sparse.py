import numpy as np

from tests.ops.harness import Record, Sample, floats

INDICES = np.array([[0, 1], [0, 4], [2, 0], [3, 1]])

Record(
    "sparse.to_dense",
    [Sample(INDICES, floats(4), floats())],
    function=lambda tf, i, x, default: tf.sparse.to_dense(tf.SparseTensor(i, x, [4, 5]), default),
)


def product(tf, indices, values, dense, swapped=False, **options):
    operands = tf.SparseTensor(indices, values, [4, 5]), dense
    return tf.sparse.sparse_dense_matmul(*operands[:: -1 if swapped else 1], **options)


Record(
    "sparse.sparse_dense_matmul",
    [
        Sample(INDICES, floats(4), floats(5, 2)),
        Sample(INDICES, floats(4), floats(2, 4), adjoint_a=True, adjoint_b=True),
        Sample(INDICES, floats(4), floats(3, 4), swapped=True),
    ],
    function=product,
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
    may_be_unknown="nothing",
)
Record(
    "sparse.mask",
    [Sample(floats(3, 2), np.array([7, 2, 5]))],
    function=lambda tf, *parts: tf.sparse.mask(tf.IndexedSlices(*parts), np.array([2, 9])),
    gradient_order=0,
    compiled=False,
    may_be_unknown="sizes",
)


def serialized(tf, indices, values):
    x = tf.SparseTensor(indices, values, [4, 5])
    rows = tf.io.serialize_many_sparse(x)
    return tf.io.serialize_sparse(x), rows, tf.io.deserialize_many_sparse(rows, x.dtype)


Record(
    "io.serialize_sparse and its siblings",
    [Sample(INDICES, floats(4)), Sample(INDICES[:0], floats(0))],
    [Sample(INDICES + 2, floats(4)), Sample(INDICES[::-1], floats(4))],
    function=serialized,
    gradient_order=0,
    compiled=False,
)


def reshaped(tf, indices, sizes, wanted):
    return tf.raw_ops.SparseReshape(input_indices=indices, input_shape=sizes, new_shape=wanted)


Record(
    "raw_ops.SparseReshape",
    [
        Sample(INDICES, np.array([4, 5]), np.array(wanted, np.int64))
        for wanted in ([4, 5], [-1], [2, -1, 2], [10, 2])
    ],
    [Sample(INDICES, np.array([4, 5]), np.array(x)) for x in ([3, -1], [-1, -1], [-4, -5], [21])],
    function=reshaped,
    gradient_order=0,
)


def filled(tf, indices, values, default):
    shape = np.array([4, 5])
    return tf.raw_ops.SparseFillEmptyRows(
        indices=indices, values=values, dense_shape=shape, default_value=default
    )


Record(
    "raw_ops.SparseFillEmptyRows",
    [
        Sample(indices, floats(len(indices)), floats())
        for indices in (
            INDICES,
            INDICES[::-1],
            INDICES[:0],
            np.array([[0, 1], [1, 0], [2, 2], [3, 0]]),
        )
    ],
    [Sample(INDICES + 1, floats(4), floats()), Sample(INDICES - 1, floats(4), floats())],
    function=filled,
    gradient_order=1,
    compiled=False,
)
Record(
    "sparse.reduce_sum",
    [Sample(floats(4), *options) for options in ([], [0], [-1, True], [[1, 0], True], [[1, 1]])],
    [Sample(floats(4), 2)],
    function=lambda tf, x, *options: tf.sparse.reduce_sum(
        tf.SparseTensor(INDICES, x, [4, 5]), *options
    ),
    gradient_order=1,
    compiled=False,
)
