import numpy as np

from tests.ops.harness import Record, Sample, bfloat16, floats, ints


def pair(first, second, *args, dtype=np.float32, **kwargs):
    a, b = floats(*first, dtype=dtype), floats(*second, dtype=dtype, seed=1)
    return Sample(a, b, *args, **kwargs)


Record(
    "matmul",
    [
        pair((5, 19), (19, 7)),
        pair((3, 2), (3, 4), transpose_a=True),
        pair((2, 1), (4, 1), transpose_b=True),
        pair((3, 2), (4, 3), adjoint_a=True, transpose_b=True, dtype=np.complex64),
        pair((2, 0), (0, 3)),
        pair((2, 3, 4), (4, 5)),
        pair((2, 3, 4), (5, 4), adjoint_b=True, dtype=np.complex64),
        pair((2, 1, 4, 3), (3, 4, 2), transpose_a=True),
        pair((3, 4), (2, 5, 4), transpose_b=True, dtype=np.float64),
        pair((2, 3), (3, 2), dtype=bfloat16),
        Sample(ints(2, 3), ints(3, 2)),
        Sample(ints(2, 3, dtype=np.int8), ints(3, 2, dtype=np.int8), output_type="int32"),
    ],
    [
        pair((2, 3), (2, 3)),
        pair((3,), (3, 2)),
        pair((2, 2, 3), (3, 3, 2)),
        pair((2, 2), (2, 2), transpose_a=True, adjoint_a=True),
        Sample(floats(2, 2), ints(2, 2)),
    ],
    kinks=[Sample(np.zeros((1, 1), np.float32), np.array([[np.nan, 1]], np.float32))],
)
Record("@", [pair((2, 3), (3, 4)), pair((2, 2, 3), (2, 3, 1))], function=lambda tf, a, b: a @ b)
Record(
    "linalg.matvec",
    [pair((2, 3), (3,)), pair((2, 3, 4), (5, 1, 3), transpose_a=True)],
    [pair((2, 3), (2,))],
)
Record(
    "tensordot",
    [
        pair((2, 3, 4), (4, 5), 1),
        pair((2,), (3,), 0),
        pair((2, 3, 4), (4, 5, 2), [[0, -1], [2, 0]]),
        pair((2, 3), (3, 0), [1, 0]),
    ],
    [pair((2, 3), (3, 2), 3), pair((2, 3), (2, 3), 1), pair((2, 3), (3, 2), [[0, 1], [0]])],
)
