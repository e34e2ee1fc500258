import numpy as np

from tests.ops.harness import Record, Sample, floats, ints

IDS, SORTED = np.int32([2, 0, -1, 2]), np.int64([0, 0, 2, 2])
UNSORTED_ERRORS = [Sample(floats(4), IDS, 2), Sample(floats(3), IDS, 3), Sample(floats(4), IDS, -1)]
SORTED_ERRORS = [Sample(floats(4), IDS), Sample(floats(3), SORTED)]
WITH_ZEROS = np.float32([[0, 0, 2], [0, 3, 2], [1, 1, 5], [4, 0, 5]])

for name in ("sum", "prod", "max", "min", "mean", "sqrt_n"):
    samples = [
        Sample(floats(2, 2, 3), np.int32([[1, 0], [-1, 1]]), 2),
    ]
    samples += [] if name == "sqrt_n" else [Sample(ints(4), IDS, 3)]
    kinks = [Sample(WITH_ZEROS, SORTED, 3), Sample(floats(0, 2), IDS[:0], 2)]
    samples += kinks[:1] if name == "prod" else []
    Record(f"math.unsorted_segment_{name}", samples, UNSORTED_ERRORS, kinks=kinks)
for name in ("sum", "prod", "max", "min", "mean"):
    Record(
        f"math.segment_{name}",
        [Sample(floats(4, 3), SORTED), Sample(ints(4), SORTED), Sample(floats(0, 2), SORTED[:0])],
        SORTED_ERRORS,
        kinks=[Sample(WITH_ZEROS, SORTED)],
        compiled=False,
    )
    Record(
        f"segment_{name} with constant ids",
        [Sample(floats(4, 3)), Sample(ints(4))],
        function=lambda tf, x, name=name: getattr(tf.math, f"segment_{name}")(x, [0, 0, 2, 2]),
        gradient_order=0,
    )
