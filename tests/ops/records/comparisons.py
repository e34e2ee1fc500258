import operator

import numpy as np

from tests.ops.harness import (
    BINARY_ERRORS,
    SPECIAL,
    Record,
    Sample,
    bfloat16,
    bools,
    floats,
    ints,
    strings,
)


def record(name, samples, errors=(), **options):
    Record(name, samples, list(errors), gradient_order=0, **options)


ORDERED = [Sample(SPECIAL[:, None], SPECIAL), Sample(ints(9), 0), Sample(floats(0), 1.0)]
for name in ("less", "less_equal", "greater", "greater_equal"):
    record(f"math.{name}", ORDERED, BINARY_ERRORS)
for name in ("equal", "not_equal"):
    others = [Sample(strings(["a", "b"]), "a"), Sample(bools(4), True)]
    record(f"math.{name}", ORDERED + others, BINARY_ERRORS)
for name in ("is_nan", "is_inf", "is_finite"):
    record(f"math.{name}", [Sample(SPECIAL), Sample(SPECIAL.astype(bfloat16))], [Sample(ints(2))])

TRUTHS = [Sample(bools(4, 1), bools(3)), Sample(bools(4), True)]
for name in ("logical_and", "logical_or", "logical_xor"):
    record(f"math.{name}", TRUTHS, [Sample(ints(2), ints(2))])
record("math.logical_not", [Sample(bools(5))], [Sample(ints(2))])

BITS = [Sample(ints(9, dtype=each), ints(9, high=70, dtype=each)) for each in (np.int32, np.uint8)]
for name in ("bitwise_and", "bitwise_or", "bitwise_xor", "left_shift", "right_shift"):
    record(f"bitwise.{name}", BITS, [Sample(floats(2), floats(2))])
record("bitwise.invert", [Sample(ints(3)), Sample(ints(3, dtype=np.uint8))])


def of_operator(name, samples):
    function = getattr(operator, name)
    record(f"operator.{name}", samples, function=lambda tf, *operands: function(*operands))


POSITIVE = ints(3, low=1, high=4)
for name in "add sub mul truediv floordiv mod pow lt le gt ge".split():
    of_operator(name, [Sample(POSITIVE, 2), Sample(2.5, floats(3, low=1))])
for name in ("and_", "or_", "xor"):
    of_operator(name, [*TRUTHS, Sample(6, POSITIVE)])
for name in ("eq", "ne"):
    of_operator(name, [Sample(POSITIVE, 2), Sample(POSITIVE[:, None], POSITIVE)])
of_operator("invert", [Sample(POSITIVE), Sample(bools(3))])
for name in ("neg", "abs"):
    of_operator(name, [Sample(floats(3))])
