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

DOMAINS = {
    "exp expm1 sin cos atan sinh cosh asinh tanh sigmoid": (-2, 2),
    "log log1p acosh": (1.2, 4),
    "tan asin acos atanh": (-0.9, 0.9),
}
for names, (low, high) in DOMAINS.items():
    for name in names.split():
        common = name in ("exp", "log", "tanh", "sigmoid")
        samples = (
            unary_samples(low, high) if common else unary_samples(low, high, [np.float64])[::3]
        )
        samples.append(Sample(floats(3, low=0.1, high=0.8, dtype=np.complex64)))
        kinks = [Sample(SPECIAL)] if common else []
        Record(f"math.{name}", samples, [Sample(ints(2))], kinks=kinks)
for name in ("erf", "erfc"):
    samples = [*unary_samples(), Sample(floats(300, low=-5, high=5))]
    Record(f"math.{name}", samples, kinks=[Sample(np.tile(SPECIAL[:7], 40))])
Record("math.atan2", binary_samples(), BINARY_ERRORS)
