import numpy as np

from tests.ops.harness import SPECIAL, Record, Sample, bfloat16, floats, ints

FEATURES = [
    Sample(floats(2, 19, low=-8, high=8)),
    Sample(floats()),
    Sample(floats(5, dtype=np.float16)),
]
CORNERS = [Sample(np.array([0, 6, 100, -100], np.float32))]

Record(
    "nn.relu",
    [*FEATURES, Sample(floats(0, 2)), Sample(ints(4)), Sample(floats(5, dtype=bfloat16))],
    kinks=[Sample(SPECIAL)],
)
Record("nn.relu6", [*FEATURES, Sample(ints(4))], kinks=CORNERS)
Record("nn.leaky_relu", [*FEATURES, Sample(floats(5), 1.5), Sample(ints(4))], kinks=CORNERS)
for name in ("elu", "selu", "softplus", "softsign", "silu"):
    Record(f"nn.{name}", FEATURES, [Sample(ints(2))] * (name != "silu"), kinks=CORNERS)
Record("nn.gelu", [*FEATURES, Sample(floats(7), True)], [Sample(ints(2))])
Record("nn.crelu", [Sample(floats(2, 3)), Sample(floats(2, 3), 0)])
Record(
    "nn.bias_add",
    [
        Sample(floats(2, 3), floats(3)),
        Sample(floats(2, 3, 4), floats(3), "NCW"),
        Sample(floats(0, 2, 3), floats(3), "NWC"),
        Sample(ints(2, 3), [1, 2, 3]),
    ],
    [
        Sample(floats(2, 3), floats(1)),
        Sample(floats(2, 3), floats(1, 3)),
        Sample(floats(2, 3), floats(3), "CN"),
    ],
)
for name in ("softmax", "log_softmax"):
    Record(
        f"nn.{name}",
        [
            Sample(floats(3, 19)),
            Sample(floats(4) + 1000),
            Sample(floats(2, 3, 4), axis=1),
            Sample(floats(0, 3)),
            Sample(floats(2, 5, dtype=np.float16)),
        ],
        [Sample(floats()), Sample(floats(2, 3), axis=2), Sample(ints(3))],
    )


def distributions(*shape, axis=-1):
    weights = floats(*shape, low=0.1, dtype=np.float64)
    return weights / weights.sum(axis, keepdims=True)


def logits(*shape):
    return floats(*shape, dtype=np.float64)


Record(
    "nn.softmax_cross_entropy_with_logits",
    [
        Sample(distributions(3, 5), logits(3, 5)),
        Sample(distributions(4), logits(4)),
        Sample(distributions(2, 3, 4, axis=1), logits(2, 3, 4), axis=1),
        Sample([[0, 1, 0], [1, 0, 0]], floats(2, 3)),
    ],
    [Sample(floats(2, 3), floats(2, 4))],
)
Record(
    "nn.sparse_softmax_cross_entropy_with_logits",
    [
        Sample(ints(5, low=0, high=19), floats(5, 19)),
        Sample(ints(2, 3, low=0, high=4, dtype=np.int64), floats(2, 3, 4)),
        Sample(1, floats(3)),
        Sample(ints(0), floats(0, 3)),
        Sample([0, 2], floats(2, 3, dtype=np.float16)),
    ],
    [
        Sample([0, 3], floats(2, 3)),
        Sample([0, -1], floats(2, 3)),
        Sample([[0], [1]], floats(2, 3)),
        Sample(0, floats()),
    ],
)
