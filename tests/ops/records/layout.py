import numpy as np

from tests.ops.harness import Record, Sample, bools, floats, ints, strings

Record(
    "transpose",
    [
        Sample(floats(2, 3, 4)),
        Sample(floats(2, 3, 4), [1, 2, 0]),
        Sample(floats(2, 3), np.array([1, 0])),
        Sample(floats()),
        Sample(floats(0, 2)),
        Sample(floats(2, 3, dtype=np.complex64), conjugate=True),
        Sample(strings([["a", "b"]])),
    ],
    [Sample(floats(2, 3), [0, 0]), Sample(floats(2, 3), [0]), Sample(floats(2, 3), [0, 2])],
)
Record("math.invert_permutation", [Sample(np.array([2, 0, 1]))], [Sample([0, 0]), Sample([1, 2])])
Record(
    "broadcast_to",
    [
        Sample(floats(3, 1), [2, 3, 4]),
        Sample(floats(), [2]),
        Sample(floats(1), [0]),
        Sample(bools(2), [2]),
        Sample(strings(["a"]), [2, 2]),
    ],
    [Sample(floats(3), [2]), Sample(floats(1, 3), [3]), Sample(floats(1), [-1])],
)
Record(
    "tile",
    [
        Sample(floats(2, 3), [2, 1]),
        Sample(floats(2, 1, 2), np.array([2, 3, 2])),
        Sample(floats(2), [0]),
        Sample(floats(), []),
        Sample(strings(["a", "b"]), [2]),
    ],
    [Sample(floats(2), [1, 2]), Sample(floats(2), [-1])],
)
Record(
    "reverse",
    [Sample(floats(2, 3, 2), [0, -1]), Sample(floats(3), []), Sample(ints(0, 2), [0])],
    [Sample(floats(2), [1]), Sample(floats(2, 2), [0, -2]), Sample(floats(2), 0)],
)
Record(
    "pad",
    [
        Sample(floats(2, 3), [[1, 0], [2, 1]]),
        Sample(floats(2), np.array([[1, 2]]), constant_values=1.5),
        Sample(floats(0, 2), [[1, 1], [0, 0]]),
        Sample(strings(["a"]), [[1, 1]], constant_values="-"),
        Sample(floats(3, 4), [[2, 1], [0, 3]], "REFLECT"),
        Sample(floats(3, 2), [[3, 1], [2, 2]], "symmetric"),
    ],
    [
        Sample(floats(2), [[-1, 0]]),
        Sample(floats(2), [1, 1]),
        Sample(floats(2), [[2, 0]], "REFLECT"),
        Sample(floats(2), [[1, 0]], "WRAP"),
    ],
)
Record(
    "pad with a tensor",
    [Sample(floats(2, 2), floats())],
    function=lambda tf, x, fill: tf.pad(x, [[1, 0], [1, 1]], constant_values=fill),
    differs={"gradient_matches_tensorflow": "TensorFlow has no gradient for constant_values"},
)
