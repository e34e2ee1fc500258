from tests.ops.harness import BINARY_ERRORS, Record, Sample, floats, ints, unary_samples

Record("math.negative", unary_samples() + [Sample(ints(3))])
Record(
    "math.add",
    [Sample(floats(3), floats(3, seed=1)), Sample(ints(3), 2)],
    BINARY_ERRORS,
    may_be_unknown="nothing",
)
