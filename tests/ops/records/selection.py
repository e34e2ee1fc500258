import numpy as np

from tests.ops.harness import Record, Sample, bools, floats, ints, strings

Record(
    "where",
    [
        Sample(bools(2, 3), floats(2, 3), floats(2, 3, seed=1)),
        Sample(bools(2, 1), floats(3), floats()),
        Sample(bools(4), floats(4, dtype=np.float64), 0),
        Sample(bools(3), 1.0, 0.0),
        Sample(bools(0), ints(0), 1),
        Sample(bools(2), strings(["a", "b"]), "c"),
    ],
    [
        Sample(bools(2), floats(3), floats(3)),
        Sample(bools(2), floats(2), ints(2)),
        Sample(ints(2), floats(2), floats(2)),
        Sample(bools(2), floats(2)),
    ],
)
Record(
    "where, for coordinates",
    [Sample(bools(3, 4)), Sample(ints(5, low=0, high=2)), Sample(bools(0))],
    function=lambda tf, x: tf.where(x),
    compiled=False,
)
Record(
    "boolean_mask",
    [
        Sample(floats(4, 2), bools(4)),
        Sample(floats(2, 3, 2), bools(2, 3)),
        Sample(floats(2, 4), bools(4), 1),
        Sample(floats(0, 2), bools(0)),
    ],
    [Sample(floats(3), bools(2)), Sample(floats(3), bools())],
    compiled=False,
    may_be_unknown="sizes",
)
Record(
    "indexing by a mask",
    [Sample(floats(3, 4))],
    function=lambda tf, x: [x[x > 0], x[x[:, 0] > 0]],
    compiled=False,
    may_be_unknown="sizes",
)
