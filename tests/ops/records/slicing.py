import numpy as np

from tests.ops.harness import Record, Sample, floats, strings

X = floats(3, 4, 5)
at = np.s_


def index(value, dtype=np.int32):
    return np.array(value, dtype)


Record(
    "indexing",
    [
        Sample(X, 1),
        Sample(X, at[-1, 2, -3]),
        Sample(X, at[1:, ::2, -4:-1]),
        Sample(X, at[::-1, 3:0:-2]),
        Sample(X, at[None, ..., 1, None]),
        Sample(X, at[2:1, -100:100]),
        Sample(X, [1, 2]),
        Sample(floats(), at[..., None]),
        Sample(strings([["a", "b"]]), at[0, 1]),
        Sample(X, index(-2)),
        Sample(X, at[::2, index(1), index(3)]),
    ],
    [
        Sample(X, 3),
        Sample(X, at[0, -5]),
        Sample(X, at[0, 0, 0, 0]),
        Sample(X, at[::0]),
        Sample(X, at[..., 0, ...]),
        Sample(X, 1.0),
        Sample(X, at[0.5:]),
        Sample(X, index([0, 1])),
        Sample(X, "a"),
        Sample(floats(), 0),
    ],
    function=lambda tf, x, key: x[key],
)
Record(
    "indexing from a run-time start",
    [Sample(floats(6, 4), index(0)), Sample(floats(6, 4), index(2, np.int64))],
    function=lambda tf, x, i: [
        x[i : i + 2],
        x[i * 2 : (i + 1) * 2, ::-1],
        x[i : i + 3 : 2, i],
        tf.slice(x, [i, 1], [3, -1]),
    ],
)
Record(
    "indexing to a run-time end",
    [Sample(floats(4, 2), index(3)), Sample(floats(4, 2), index(-1))],
    function=lambda tf, x, i: [x[:i], x[i:], x[::i]],
    compiled=False,
)
Record(
    "strided_slice",
    [
        Sample(X, [0, 1], [2, 4]),
        Sample(X, [2, 0, 1], [0, 0, 2], [-1, 1, 1], end_mask=2, shrink_axis_mask=4),
        Sample(X, [0, 0, 1], [0, 0, 3], [1, 1, 1], ellipsis_mask=1, new_axis_mask=2),
    ],
    [Sample(X, [0], [1, 1]), Sample(X, [0], [1], [0])],
)
Record(
    "slice",
    [Sample(X, [1, 0, 2], [2, -1, 1]), Sample(X, index([3, 0, 0]), [0, 1, 1])],
    [
        Sample(X, [0, 0], [1, 1]),
        Sample(X, [2, 0, 0], [2, 1, 1]),
        Sample(X, [-1, 0, 0], [1, 1, 1]),
        Sample(X, [0, 0, 0], [-2, 1, 1]),
    ],
)
