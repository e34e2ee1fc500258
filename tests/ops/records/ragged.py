"""Each case is a function of `tf` and of tensors made from the same few arrays."""

import numpy as np

from tests.ops.harness import Record, Sample, floats, ints, strings

LENGTHS = np.array([3, 0, 1, 2])
INNER = np.array([2, 0, 1, 3, 1, 1])


def matrix(tf, values, lengths):
    """[4, (3, 0, 1, 2)], followed by the values' own axes."""
    return tf.RaggedTensor.from_row_lengths(values, lengths)


def nested(tf, values, lengths):
    """[4, (3, 0, 1, 2), (2, 0, 1, 3, 1, 1)]"""
    return matrix(tf, matrix(tf, values, INNER), lengths)


def cases(name, function, build=matrix, values=floats(6), **options):
    Record(
        name,
        [Sample(values, LENGTHS)],
        function=lambda tf, *arrays: function(tf, build(tf, *arrays)),
        compiled=False,
        may_be_unknown="sizes",
        **{"gradient_order": 1} | options,
    )


def for_all_shapes(name, function, **options):
    cases(name, function, **options)
    cases(f"{name}, of vectors", function, values=floats(6, 2), **options)
    cases(f"{name}, nested", function, nested, floats(8), **options)


def constructors(tf, x):
    make, values = tf.RaggedTensor, x.values
    return [
        make.from_row_splits(values, x.row_splits),
        make.from_row_starts(values, x.row_starts()),
        make.from_row_limits(values, x.row_limits()),
        make.from_value_rowids(values, x.value_rowids(), x.nrows() + 1),
        make.from_value_rowids(x.flat_values[:6], tf.cast(x.value_rowids(), tf.int32)),
        make.from_uniform_row_length(values, 3),
        make.from_nested_row_splits(x.flat_values, x.nested_row_splits),
        make.from_nested_row_lengths(x.flat_values, x.nested_row_lengths()),
        make.from_nested_value_rowids(x.flat_values, x.nested_value_rowids()),
        x.with_row_splits_dtype(tf.int32),
        x.bounding_shape(),
        x.bounding_shape(1, out_type=tf.int32),
        x.row_lengths(-1),
        x.merge_dims(0, -1),
        x.merge_dims(1, -1),
        tf.size(x),
        tf.rank(x),
    ]


for_all_shapes("constructors and properties", constructors)
for_all_shapes(
    "dense and sparse",
    lambda tf, x: [
        x.to_tensor(),
        x.to_tensor(-1.0, shape=[5, 2, 2][: x.shape.rank]),
        x.to_tensor(shape=[None, 4, None][: x.shape.rank]),
        x.to_sparse(),
        tf.RaggedTensor.from_tensor(x.to_tensor(), lengths=x.row_lengths() - 1),
        tf.RaggedTensor.from_tensor(x.to_tensor(), padding=0.0, ragged_rank=x.shape.rank - 1),
        tf.RaggedTensor.from_tensor(x.to_tensor()),
    ],
)
cases("from_sparse", lambda tf, x: tf.RaggedTensor.from_sparse(x.to_sparse()))
cases(
    "from_tensor with nested lengths",
    lambda tf, x: tf.RaggedTensor.from_tensor(x.to_tensor(), [LENGTHS, INNER]),
    nested,
    floats(8),
)
for_all_shapes(
    "brackets",
    lambda tf, x: [
        x[0],
        x[-1, 1],
        x[1:],
        x[::-2],
        x[:, :2],
        x[:, -2:],
        x[1:3, ::-1],
        x[..., 1::2],
        x[None, 2:],
        x[:, None],
        x[x.nrows() - 1, : x.nrows() - 3],
    ],
)
for_all_shapes(
    "elementwise",
    lambda tf, x: [
        2 * x - x * x / 3.0,
        -(abs(x) ** 2),
        (x > 0) & ~(x > 1),
        x == x,
        tf.maximum(x, 0.5),
        tf.divide(1.0, tf.exp(x)),
        tf.cast(x, tf.float64),
        tf.clip_by_value(x, -1.0, clip_value_max=1.0),
        tf.nn.relu(x),
        tf.add_n([x, x]),
        tf.ones_like(x),
        tf.where(x > 0, x, 2 * x),
        tf.ragged.map_flat_values(tf.multiply, x, y=x),
    ],
)
cases(
    "broadcasting",
    lambda tf, x: [
        x + floats(4, 1, 1),
        floats(2) * x,
        tf.constant(floats(1, 1, 2)) - x,
        x * x[:, :, :1],
        x[:, :, 0][None] + floats(3, 1, 1),
        tf.expand_dims(x, 1) * floats(4, 3, 1, 1),
    ],
    values=floats(6, 2),
)
for_all_shapes(
    "joining",
    lambda tf, x: [
        *(tf.concat([x, x * 2], axis) for axis in (0, 1, -1)),
        *(tf.stack([x, x * 2], axis) for axis in (0, 1, 2)),
        tf.concat([x, x.to_tensor()], 0),
        tf.concat([x.to_tensor(), x], 1),
        tf.tile(x, [2, 3, 2][: x.shape.rank]),
        tf.reverse(x, [0, -1]),
        *(tf.squeeze(tf.expand_dims(x, axis), [axis]) for axis in (0, 1, -1)),
        tf.split(x, [1, 3]),
    ],
)
cases("stack of dense", lambda tf, x: [tf.ragged.stack([x[0], x[3]]), tf.ragged.stack([x[0]], 1)])
for_all_shapes(
    "gathering",
    lambda tf, x: [
        tf.gather(x, [3, 0, 0]),
        tf.gather(x, 3),
        tf.gather(x, [[1, 2], [0, 3]]),
        tf.gather(x, tf.ragged.constant([[2], [0, 3]])),
        tf.gather(x.flat_values, tf.ragged.constant([[2], [0, 3]])),
        tf.gather(x, tf.ragged.constant([[2, 0], [], [0], [1]]), batch_dims=1),
        tf.gather(x[2:], [0, 0], axis=1),
        tf.gather_nd(x, [[0, 2], [3, 0]]),
        tf.boolean_mask(x.flat_values, x.flat_values > 0),
        tf.ragged.boolean_mask(x, x > 0),
        tf.ragged.boolean_mask(x, [True, False, False, True]),
        tf.ragged.stack_dynamic_partitions(x, [2, 0, 2, 0], 3),
        tf.dynamic_partition(x, [1, 0, 1, 0], 2),
    ],
)
for_all_shapes(
    "reductions",
    lambda tf, x: [
        *(tf.reduce_sum(x, axis) for axis in (None, 0, 1, -1, [0, 1])),
        tf.reduce_prod(x, 1, keepdims=True),
        tf.reduce_max(x, 1),
        tf.reduce_min(x, 0),
        tf.reduce_mean(x, 0),
        tf.reduce_mean(x),
        tf.reduce_all(x > 0, -1),
        tf.reduce_any(x > 0, 0),
        tf.math.unsorted_segment_sum(x, [1, 0, 1, 1], 3),
        tf.nn.softmax(x),
        tf.cumsum(x, 1, exclusive=True),
    ],
)
cases(
    "moments",
    lambda tf, x: [tf.reduce_mean(x, 1), tf.math.reduce_variance(x, 1), tf.math.reduce_std(x)],
    gradient_order=0,
)
cases("matmul", lambda tf, x: tf.matmul(x, floats(4, 2, 3)), values=floats(6, 2))
cases(
    "integers",
    lambda tf, x: [
        tf.one_hot(x, 4),
        tf.where(x > 1),
        x // 2 % 3,
        tf.math.bincount(x, axis=-1),
        tf.gather(floats(4, 2), x),
        tf.ragged.range(x.values),
        tf.ragged.range(0.5, x.values, 0.75),
        tf.ragged.range(3, x.values, -1, row_splits_dtype=tf.int32),
        tf.ragged.segment_ids_to_row_splits(tf.ragged.row_splits_to_segment_ids(x.row_splits)),
        tf.zeros(tf.shape(x)),
        tf.shape(x)[0],
        tf.reshape(x.values * 2, tf.shape(x)),
        tf.broadcast_to(ints(4, 1), tf.shape(x)),
    ],
    values=ints(6, low=0, high=4),
)
cases(
    "strings",
    lambda tf, x: [
        tf.strings.length(x),
        tf.strings.upper(x),
        tf.strings.join([x, x], "-"),
        tf.strings.reduce_join(x, -1, separator=" "),
        x.to_tensor("?"),
        x + "!",
        tf.ragged.cross([x, x[::-1]]),
        tf.ragged.cross_hashed([x, tf.strings.length(x)], 100),
    ],
    values=strings(["a", "bc", "", "d", "ef", "g"]),
)
Record(
    "ragged.constant",
    [
        Sample([[1, 2], [], [3]]),
        Sample([[[1.5, 2]], []], ragged_rank=1),
        Sample([[[1, 2]], [[3, 4], [5, 6]]], inner_shape=(2,), dtype="float64"),
        Sample([["a"], []], row_splits_dtype="int32"),
        Sample([[[]], []]),
        Sample([], ragged_rank=2),
        Sample([]),
        Sample([1, 2]),
        Sample(1),
    ],
    [
        Sample([1, [2]]),
        Sample([[1], [2]], ragged_rank=2),
        Sample([[[1], [2, 3]]], ragged_rank=1),
        Sample([[1], ["a"]]),
    ],
    compiled=False,
)
Record(
    "bad arguments",
    [],
    [
        Sample(lambda tf, x: tf.RaggedTensor.from_row_splits(x.values, [1, 6])),
        Sample(lambda tf, x: tf.RaggedTensor.from_row_splits(x.values, [0, 4, 2, 6])),
        Sample(lambda tf, x: tf.RaggedTensor.from_row_splits(x.values, [0, 5])),
        Sample(lambda tf, x: tf.RaggedTensor.from_row_splits(x.values, [])),
        Sample(lambda tf, x: tf.RaggedTensor.from_row_lengths(x.values, [7, -1])),
        Sample(lambda tf, x: tf.RaggedTensor.from_row_lengths(x.values, [6.0])),
        Sample(lambda tf, x: tf.RaggedTensor.from_value_rowids(x.values, [0, 1, 0, 1, 1, 1])),
        Sample(lambda tf, x: tf.RaggedTensor.from_value_rowids(x.values, [0] * 6, 0)),
        Sample(lambda tf, x: tf.RaggedTensor.from_uniform_row_length(x.values, 4)),
        Sample(lambda tf, x: x[4]),
        Sample(lambda tf, x: x[:, 0]),
        Sample(lambda tf, x: x[1, 0]),
        Sample(lambda tf, x: x[0.5]),
        Sample(lambda tf, x: x + x[::-1]),
        Sample(lambda tf, x: x + floats(4, 3)),
        Sample(lambda tf, x: bool(x)),
        Sample(lambda tf, x: tf.convert_to_tensor(x)),
        Sample(lambda tf, x: tf.transpose(x)),
        Sample(lambda tf, x: tf.gather(x, [4])),
        Sample(lambda tf, x: tf.gather(x, [[9]] * 4, batch_dims=1)),
        Sample(lambda tf, x: tf.concat([x, x[1:]], 1)),
        Sample(lambda tf, x: tf.reduce_sum(x, 2)),
        Sample(lambda tf, x: tf.squeeze(x, [1])),
        Sample(lambda tf, x: x.with_values([1.0])),
        Sample(lambda tf, x: tf.shape(x)[1]),
        Sample(lambda tf, x: tf.ragged.range(0, 1, 0)),
    ],
    function=lambda tf, call: call(tf, matrix(tf, floats(6), LENGTHS)),
    compiled=False,
)
