import numpy as np

from tests.ops.harness import Record, Sample, bools, floats, ints, strings

X = floats(3, 4, 2)


def below(stop, *shape, dtype=np.int32):
    return ints(*shape, low=0, high=stop, dtype=dtype)


Record(
    "gather",
    [
        Sample(X, np.array([2, 0, 2])),
        Sample(X, below(3, 2, 2)),
        Sample(X, below(4), axis=1),
        Sample(X, below(2, 2, 3), axis=-1),
        Sample(X, below(4, 3, 5), batch_dims=1),
        Sample(X, below(2, 3, 2, dtype=np.int64), axis=2, batch_dims=1),
        Sample(X, below(2, 3, 4, 3), axis=-1, batch_dims=-1),
        Sample(X, below(3, 0)),
        Sample(strings(["a", "b"]), 1),
    ],
    [
        Sample(X, [3]),
        Sample(X, [-1]),
        Sample(X, [0], axis=3),
        Sample(X, floats(1)),
        Sample(X, below(2, 2, 2), batch_dims=1),
        Sample(floats(), 0),
    ],
)
Record(
    "gather_nd",
    [
        Sample(X, below(3, 4, 2)),
        Sample(X, below(3, 4, 1)),
        Sample(X, below(2, 1, 3, dtype=np.int64)),
        Sample(X, below(2, 3, 2, 2), 1),
        Sample(X, below(2, 3, 4, 1), 2),
        Sample(X, below(2, 0, 2)),
        Sample(strings([["a", "b"]]), [[0, 1]]),
    ],
    [Sample(X, [[0, 4]]), Sample(X, [[-1]]), Sample(X, [[0, 0, 0, 0]]), Sample(X, 0)],
)
Record(
    "ignoring bad indices",
    [Sample(floats(3), np.array([[0], [5], [2]]))],
    function=lambda tf, x, indices: [
        tf.gather_nd(x, indices, bad_indices_policy="IGNORE"),
        tf.scatter_nd(indices, x, [4], bad_indices_policy="IGNORE"),
    ],
    gradient_order=0,
    compiled=False,
)
Record(
    "scatter_nd",
    [
        Sample(np.array([[1], [3], [1]]), floats(3, 2), [4, 2]),
        Sample(below(2, 2, 2, 2), floats(2, 2), [2, 3]),
        Sample(below(2, 0, 1), floats(0), [2]),
        Sample(np.array([[0], [0], [2]]), bools(3), [3]),
    ],
    [Sample([[4]], [1.0], [4]), Sample([[0]], [1.0, 2.0], [4]), Sample([[0, 0]], [1.0], [4])],
)
for name in ("update", "add", "sub", "max", "min"):
    rows = np.array([[2], [0]] if name == "update" else [[2], [0], [2]])
    Record(
        f"tensor_scatter_nd_{name}",
        [
            Sample(floats(3, 2), rows, floats(len(rows), 2, seed=1)),
            Sample(ints(2, 3), [[1, 2], [0, 0]], [7, -7]),
            Sample(floats(3), below(2, 0, 1), floats(0)),
        ],
        [Sample(floats(3), [[3]], [1.0]), Sample(floats(3, 2), [[0]], [1.0])],
    )
