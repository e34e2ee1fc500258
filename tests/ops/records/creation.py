import numpy as np

from tests.ops.harness import Record, Sample, bfloat16, floats, ints, strings

SHAPES = [Sample([2, 3]), Sample([]), Sample([0, 2], "int64"), Sample(3, "bool")]
LIKE = [Sample(floats(2, 3)), Sample(ints()), Sample(ints(0, 2), "float16")]

Record(
    "fill",
    [Sample([2, 3], floats()), Sample([], 1), Sample([2], "a"), Sample(np.array([2, 1]), 1.5)],
    [Sample([-1], 1.0), Sample([2], floats(2))],
)
Record("zeros", [*SHAPES, Sample([2], "string")], [Sample([-1])])
Record("ones", [*SHAPES, Sample([2], "complex64")], [Sample([-1])])
Record("zeros_like", [*LIKE, Sample(strings(["a"]))])
Record("ones_like", LIKE)
Record(
    "range",
    [
        Sample(5),
        Sample(0),
        Sample(7, -3, -3),
        Sample(0.1, 3, 0.37),
        Sample(3, dtype="float64"),
        Sample(np.array(2), 9, np.array(3, np.int32)),
        Sample(2**31, 2**31 + 2),
    ],
    [Sample(3, 1), Sample(0, 3, 0), Sample(1, 3, -1), Sample(ints(2), 3)],
)
Record(
    "range from a run-time start",
    [Sample(ints())],
    function=lambda tf, start: tf.range(start, start + 5, 2),
)
Record(
    "one_hot",
    [
        Sample(np.array([0, 2, -1, 3]), 3),
        Sample(ints(2, 3, low=0, high=4), 4, 5.0, -1.0, axis=1),
        Sample(np.array(1, np.uint8), 300, dtype="int32"),
        Sample(ints(2, low=0, high=2), 2, strings("on"), strings("off"), axis=0),
        Sample(ints(2, low=0, high=2), 2, True, False),
        Sample(ints(0), 2),
        Sample(ints(2), 0),
    ],
    [Sample([0], -1), Sample([0], 2, axis=2), Sample(floats(2), 2), Sample([0], 2, 1, 0.5)],
)
Record(
    "eye",
    [Sample(3), Sample(0), Sample(2, 3, [2], "int32"), Sample(np.array(2, np.int32), dtype="bool")],
    [Sample(-1), Sample(2.0)],
)
Record(
    "linspace",
    [
        Sample(floats(), floats(seed=1), 7),
        Sample(floats(), 3.0, 1),
        Sample(floats(2, 1), floats(3), 4, axis=-1),
        Sample(floats(2, dtype=np.float64), floats(2, dtype=np.float64, seed=1), 3, axis=0),
        Sample(0, 10, 4),
        Sample(0.0, 1.0, 0),
    ],
    [Sample(0.0, 1.0, -1)],
)
Record(
    "meshgrid",
    [
        Sample(floats(2), floats(3)),
        Sample(floats(2), floats(3), floats(1), indexing="ij"),
        Sample(ints(2), ints(3), ints(2, 2)),
        Sample(floats(3, dtype=bfloat16)),
    ],
    [Sample([1], [2], indexing="yx")],
)
Record(
    "sequence_mask",
    [Sample(np.array([1, 3, 0]), 4), Sample(ints(2, 2, low=0, high=4), 3, "float32")],
    [Sample([1], [2])],
)
Record(
    "sequence_mask up to the longest",
    [Sample(np.array([1, 3, 0])), Sample(ints(0))],
    function=lambda tf, lengths: tf.sequence_mask(lengths),
    compiled=False,
)
