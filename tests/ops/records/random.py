import numpy as np

from tests.ops.harness import Record, Sample, floats

SEED, WIDE_SEED = np.array([7, -3], np.int32), np.array([2**40 + 1, -5], np.int64)
BAD_SEEDS = [Sample([2], np.array([1, 2, 3], np.int32)), Sample([-1], SEED)]


def float_samples(first):
    return [
        Sample([3, 67], SEED),
        Sample([], WIDE_SEED),
        Sample([0, 2], SEED),
        Sample([2, 3], SEED, np.array(first), floats(3, low=2, high=3, dtype=float), "float64"),
        *(Sample([9], SEED, dtype=dtype) for dtype in ("float64", "float16", "bfloat16")),
    ]


Record(
    "random.stateless_uniform",
    [
        *float_samples(-1.0),
        Sample([7], SEED, -(2**31), 2**31 - 1, "int32"),
        Sample([7], SEED, np.array(-5), np.array(2**40), "int64"),
        *(Sample([5], SEED, None, None, dtype) for dtype in ("int32", "int64", "uint32", "uint64")),
    ],
    errors=[
        *BAD_SEEDS,
        Sample([2], SEED, dtype="int32"),
        Sample([2], SEED, 3, 3, "int32"),
        Sample([2], SEED, [0, 1], 3, "int32"),
        Sample([2], SEED, dtype="bool"),
        Sample([2], SEED, alg="threefry"),
        Sample([2], SEED, alg="other"),
    ],
)
Record("random.stateless_normal", float_samples(1.0), errors=BAD_SEEDS)
Record("random.stateless_truncated_normal", float_samples(1.0), errors=BAD_SEEDS, compiled=False)
Record("random.split", [Sample(SEED), Sample(WIDE_SEED, 3)], gradient_order=0)
Record("random.fold_in", [Sample(SEED, 3), Sample(SEED, np.array(4))], gradient_order=0)
