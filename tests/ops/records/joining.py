import numpy as np

from tests.ops.harness import Record, Sample, floats, ints, strings

Record(
    "concat",
    [
        Sample([floats(2, 3), floats(1, 3)], 0),
        Sample([floats(2, 3), floats(2, 0), floats(2, 1)], -1),
        Sample([floats(2)], 0),
        Sample([ints(2, dtype=np.int64), [1, 2]], np.array(0)),
        Sample([[], ints(2)], 0),
        Sample([strings(["a"]), ["b"]], 0),
    ],
    [
        Sample([floats(2, 3), floats(2, 2)], 0),
        Sample([floats(2), floats(2, 1)], 0),
        Sample([floats(2), floats(2)], 1),
        Sample([floats(2), ints(2)], 0),
        Sample([floats(), floats()], 0),
        Sample([], 0),
    ],
)
Record(
    "stack",
    [
        Sample([floats(2, 3), floats(2, 3, seed=1)]),
        Sample([floats(2, 3), floats(2, 3, seed=1)], -1),
        Sample([floats(), 2.0]),
        Sample([floats(0, 2)], 1),
        Sample([strings("a"), strings("b")]),
    ],
    [Sample([floats(2), floats(3)]), Sample([floats(2)], 2), Sample([floats(2), ints(2)], 1)],
)
Record(
    "unstack",
    [Sample(floats(2, 3), 2), Sample(floats(2, 3), 3, -1), Sample(strings(["a", "b"]), 2)],
    [Sample(floats(2), 3), Sample(floats(2), axis=1), Sample(floats())],
)
Record(
    "split",
    [
        Sample(floats(4, 3), 2),
        Sample(floats(2, 6), 3, -1),
        Sample(floats(2, 5), [1, -1, 0, 2], 1),
        Sample(floats(5), np.array([2, 3]), num=2),
        Sample(floats(0, 2), 2),
    ],
    [
        Sample(floats(5), 2),
        Sample(floats(5), [2, 2]),
        Sample(floats(5), [-1, -1]),
        Sample(floats(4), 2, 1),
        Sample(floats(4), np.array(2)),
    ],
)
