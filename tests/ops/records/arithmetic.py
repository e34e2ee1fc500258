import numpy as np

from tests.ops.harness import (
    BINARY_ERRORS,
    SPECIAL,
    Record,
    Sample,
    binary_samples,
    floats,
    ints,
    unary_samples,
)

Z, W = (floats(4, dtype=np.complex64, seed=seed) for seed in (0, 1))
INTEGERS = Sample(ints(7), ints(7, low=1, seed=1) * np.int32([1, -1] * 3 + [1]))
BYTES = Sample(ints(4, low=0, high=256, dtype=np.uint8), ints(4, low=1, dtype=np.uint8))
WITH_ZEROS = Sample(np.float32([0, 1, 0, 2]), np.float32([0, 0, 3, 2]))
BY_ZERO = Sample(ints(2), np.int32([1, 0]))


def broadcasting(low=-2.0):
    """Fewer samples, for ops whose factory `add` has put to the test."""
    return binary_samples(low, dtypes=[np.float16])[1::3]


Record("math.add", [*binary_samples(), Sample(Z, W), INTEGERS, BYTES], BINARY_ERRORS)
for name in ("subtract", "multiply"):
    samples = [*broadcasting(), Sample(Z, W), BYTES, Sample(floats(3), 2)]
    Record(f"math.{name}", samples, BINARY_ERRORS)
for name in ("math.divide", "math.truediv"):
    Record(name, [*broadcasting(0.5), Sample(Z, W), INTEGERS, BYTES], BINARY_ERRORS)
Record("realdiv", broadcasting(0.5), BINARY_ERRORS, kinks=[WITH_ZEROS])
Record("math.squared_difference", [*broadcasting(), INTEGERS], BINARY_ERRORS)
Record("math.divide_no_nan", [*broadcasting(0.5), Sample(Z, W), INTEGERS], kinks=[WITH_ZEROS])
Record("math.multiply_no_nan", broadcasting(), kinks=[WITH_ZEROS])
for name in ("maximum", "minimum"):
    kinks = [WITH_ZEROS, Sample(SPECIAL, 1.0)]
    Record(f"math.{name}", [*broadcasting(), INTEGERS, BYTES], BINARY_ERRORS, kinks=kinks)
for name in ("math.floordiv", "math.floormod"):
    samples = [broadcasting(0.5)[0], Sample(floats(9), -0.7), INTEGERS, BYTES]
    Record(name, samples, [BY_ZERO])
for name in ("truncatediv", "truncatemod"):
    Record(name, [INTEGERS, Sample(floats(9), 0.7)], gradient_order=0)
Record(
    "math.pow",
    [
        *broadcasting(0.5),
        *(Sample(floats(4), power) for power in (2, 3.0, 5)),
        Sample(2.0, floats(3)),
        Sample(Z, W),
        Sample(ints(5), ints(5, low=0, high=7)),
        Sample(ints(5), 6),
    ],
    [Sample(ints(2), -1)],
    kinks=[Sample(np.float32([0, 0, -2]), np.float32([1, 2, 2]))],
)

for name in ("negative", "square", "abs"):
    Record(
        f"math.{name}", [*unary_samples()[::5], Sample(Z), Sample(ints(3))], kinks=[Sample(SPECIAL)]
    )
Record("math.sign", [*unary_samples()[::5], Sample(ints(9))], kinks=[Sample(SPECIAL)])
for name in ("sqrt", "rsqrt", "reciprocal", "reciprocal_no_nan"):
    Record(
        f"math.{name}", [*unary_samples(0.2)[::5], Sample(Z)], kinks=[Sample(np.float32([0, -1]))]
    )
for name in ("floor", "ceil", "round"):
    Record(
        f"math.{name}", unary_samples()[::5], kinks=[Sample(np.float32([0.5, 1.5, -2.5, np.inf]))]
    )
Record("math.rint", [Sample(np.float32([0.4, 1.6, -2.7]))], [Sample(ints(2))])

Record("math.scalar_mul", [Sample(2, floats(3))], [Sample(floats(3), floats(3))])
for name in ("add_n", "accumulate_n"):
    terms = [floats(2, 3, seed=seed) for seed in range(3)]
    Record(f"math.{name}", [Sample(terms), Sample([ints(2)])], [Sample([])])
