import numpy as np

from tests.ops.harness import SPECIAL, Record, Sample, bfloat16, bools, floats, ints, strings

AXIS_ERRORS = [Sample(floats(2, 3), 2), Sample(floats(2, 3), [0, -2]), Sample(floats(), 0)]
TIES = Sample(np.float32([[1, 3, 3], [0, 0, 2], [0, 5, 2]]), 1)


def over_axes(make):
    x = make(2, 3, 4)
    return [
        Sample(x),
        Sample(x, -1),
        Sample(x, [0, 2], keepdims=True),
        Sample(x, np.int32([2, 0])),
    ]


HALVES = [Sample(floats(2, 4, dtype=dtype), 1) for dtype in (np.float16, bfloat16)]
INTEGERS = [Sample(ints(3, 4), 0), Sample(ints(3, 4, low=0, high=99, dtype=np.uint8))]
COMPLEX = Sample(floats(2, 3, dtype=np.complex64), 0)
DEGENERATE = [Sample(floats(2), []), Sample(floats()), Sample(floats(0, 3), 1)]
EMPTY = [Sample(floats(0, 3), 0), Sample(ints(0))]
for name in ("sum", "mean", "prod"):
    samples = over_axes(floats) + HALVES + INTEGERS + [COMPLEX, TIES]
    samples += DEGENERATE if name == "mean" else []
    Record(f"reduce_{name}", samples, AXIS_ERRORS, kinks=EMPTY)
for name in ("max", "min"):
    samples = over_axes(floats) + HALVES + INTEGERS
    Record(f"reduce_{name}", samples, AXIS_ERRORS, kinks=[*EMPTY, TIES, Sample(SPECIAL)])
for name in ("all", "any"):
    samples = [*over_axes(bools), Sample(bools(0))]
    Record(f"reduce_{name}", samples, [Sample(ints(2))], gradient_order=0)
Record("math.reduce_euclidean_norm", [*over_axes(floats), Sample(ints(4))], AXIS_ERRORS)
Record(
    "reduce_logsumexp",
    [*over_axes(floats), *HALVES, Sample(floats(3) + 200)],
    kinks=[Sample(np.float32([[-np.inf, -np.inf], [-np.inf, 1]]), 1)],
)
for name in ("variance", "std"):
    Record(f"math.reduce_{name}", [*over_axes(floats)[1:3], COMPLEX], [Sample(ints(3))])

for name in ("argmax", "argmin"):
    Record(
        name,
        [
            Sample(floats(3, 4)),
            Sample(floats(2, 3, 4), -2, "int32"),
            Sample(bools(3, 4), 1),
            Sample(floats(0, 2), np.array(1)),
            TIES,
        ],
        [Sample(floats(2, 0), 1), Sample(floats(2), 1), Sample(floats())],
        gradient_order=0,
    )
Record(
    "math.count_nonzero",
    [Sample(SPECIAL), Sample(bools(3, 4), 1, True, "float32"), Sample(strings(["", "a"]))],
    gradient_order=0,
)
Record("math.zero_fraction", [Sample(SPECIAL), Sample(floats(0))], gradient_order=0)
for name in ("is_non_decreasing", "is_strictly_increasing"):
    samples = [Sample(np.int32(each)) for each in ([[1, 2], [2, 3]], [1, 2], [2, 1], [])]
    Record(f"math.{name}", samples, gradient_order=0)
