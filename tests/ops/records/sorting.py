import numpy as np

from tests.ops.harness import Record, Sample, floats, ints

Record(
    "math.top_k",
    [
        Sample(floats(2, 3, 5), 2),
        Sample(floats(5)),
        Sample(floats(2, 70), 3),
        Sample(ints(2, 70), 5, index_type="int64"),
        Sample(floats(0, 3), 2),
        Sample(floats(6, dtype=np.float16), 6),
    ],
    [Sample(floats(2), 3), Sample(floats(2), -1), Sample(floats())],
)
SORTS = [
    Sample(floats(2, 5)),
    Sample(floats(3, 2, 2), 0, "DESCENDING"),
    Sample(ints(2, 12, 2, low=0, high=4, dtype=np.uint8), -2),
    Sample(floats(0, 3)),
]
SORT_ERRORS = [Sample(floats(2), 1), Sample(floats(2), direction="UP")]
Record("sort", SORTS, SORT_ERRORS)
Record("argsort", SORTS, SORT_ERRORS, gradient_order=0)
Record("math.approx_max_k", [Sample(floats(2, 9), 3)], gradient_order=0)
Record(
    "math.in_top_k",
    [
        Sample(ints(6, low=0, high=4), floats(6, 4), 2),
        Sample(np.int64([0, 1, 5, -1]), np.float32([[1, 1], [1, np.nan], [1, 2], [1, 2]]), 1),
    ],
    [Sample(ints(2), floats(3, 4), 1)],
    gradient_order=0,
)
Record(
    "searchsorted",
    [Sample(np.sort(ints(2, 11)), ints(2, 9, seed=1), side, "int64") for side in ("left", "right")]
    + [Sample(np.sort(floats(4)), floats(7))],
    [Sample(floats(3), floats(2), "middle"), Sample(floats(2, 3), floats(3, 2))],
    gradient_order=0,
)
