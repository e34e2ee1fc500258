import numpy as np

from tests.ops.harness import SPECIAL, Record, Sample, floats, ints

X = floats(3, 4, seed=5)
Record(
    "clip_by_value",
    [Sample(X, -1, 0.5), Sample(X, floats(4, high=0), floats(3, 1, low=0)), Sample(ints(5), 0, 3)],
    [Sample(floats(1), floats(3), 1.0)],
    kinks=[Sample(SPECIAL, 0.0, 1.0)],
)
Record(
    "clip_by_norm",
    [Sample(X, 1.0), Sample(X, 100), Sample(X, floats(3, 1, low=1), [1]), Sample(X * 0, 1.0)],
)
Record("linalg.global_norm", [Sample([X, None, floats(2)])], [Sample(X)])
Record(
    "clip_by_global_norm",
    [Sample([X, floats(2)], 1.0), Sample((X,), 99.0), Sample([X], 1.0, np.array(4, np.float32))],
)
