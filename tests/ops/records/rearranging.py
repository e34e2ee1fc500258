import numpy as np

from tests.ops.harness import Record, Sample, floats, ints, strings

Record(
    "repeat",
    [
        Sample(floats(2, 3), 2),
        Sample(floats(2, 3), [2], -1),
        Sample(floats(3, 2), [2, 0, 1], 0),
        Sample(floats(), 3),
        Sample(floats(2, 2), 0, 1),
        Sample(strings(["a", "b"]), [1, 2]),
    ],
    [Sample(floats(3), [1, 2], 0), Sample(floats(2), -1), Sample(floats(2), 2, 1)],
)
Record(
    "repeat by run-time counts",
    [Sample(floats(2, 3), np.array([1, 0, 3])), Sample(floats(2, 3), np.array([2]))],
    function=lambda tf, x, counts: tf.repeat(x, counts, 1),
    compiled=False,
)
Record(
    "roll",
    [
        Sample(floats(5), 2, 0),
        Sample(floats(3, 4), [-5, 1, 1], [1, 0, -1]),
        Sample(floats(3, 4), np.array(-6), 1),
        Sample(floats(0, 2), 1, 0),
    ],
    [Sample(floats(3), 1, 1), Sample(floats(3), [1, 1], 0), Sample(floats(), 1, 0)],
)
Record(
    "reverse_sequence",
    [
        Sample(floats(3, 4), np.array([4, 0, 2]), 1),
        Sample(floats(3, 2, 2), np.array([3, 2], np.int32), 0, 2),
    ],
    [
        Sample(floats(2, 2), [3, 1], 1),
        Sample(floats(2, 2), [1], 1),
        Sample(floats(2, 2), [1, 1], 0),
    ],
)
Record(
    "unravel_index",
    [Sample(ints(4, low=0, high=24), [2, 3, 4]), Sample(np.array(5), [2, 3])],
    [Sample([6], [2, 3]), Sample([0], [2, 0])],
)
