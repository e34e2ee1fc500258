import numpy as np

from tests.ops.harness import Record, Sample, floats, ints


def positive(*shape, seed=0):
    return floats(*shape, low=0.1, high=1, seed=seed)


Record(
    "nn.moments",
    [
        Sample(floats(3, 4, 5), [0, -1]),
        Sample(floats(3, 4), 1, keepdims=True),
        Sample(floats(6, 2, dtype=np.float16), [0]),
    ],
    [Sample(floats(3), [1])],
    gradient_order=1,
)
Record("nn.weighted_moments", [Sample(floats(3, 4), [0], positive(3, 1))])
Record(
    "nn.normalize_moments",
    [Sample(floats(3, 4))],
    function=lambda tf, x: tf.nn.normalize_moments(*tf.nn.sufficient_statistics(x, [0], 0.5)),
)
STATISTICS = floats(2, 3, 4), floats(4), positive(4)
Record(
    "nn.batch_normalization",
    [
        Sample(*STATISTICS, floats(4, seed=1), floats(4, seed=2), 1e-3),
        Sample(*STATISTICS, None, None, 1e-3),
    ],
)
Record(
    "nn.batch_norm_with_global_normalization",
    [Sample(*STATISTICS, floats(4, seed=1), floats(4, seed=2), 1e-3, False)],
)


def fused_batch_norm(tf, x, scale, offset, **kwargs):
    inputs = (tf.cast(each, tf.float32) for each in (x, scale, offset))
    y, *running = tf.compat.v1.nn.fused_batch_norm(*inputs, [0.5, 1], [2.0, 1], **kwargs)
    return y, [tf.stop_gradient(each) for each in running]


Record(
    "compat.v1.nn.fused_batch_norm",
    [
        Sample(floats(3, 2, 2, 2, seed=5), floats(2), positive(2), **kwargs)
        for kwargs in (
            {},
            {"is_training": False},
            {"exponential_avg_factor": 0.1, "data_format": "NCHW"},
        )
    ],
    function=fused_batch_norm,
    differs={"gradient_matches_finite_differences": "the op takes no float64"},
)
Record(
    "nn.local_response_normalization",
    [Sample(floats(1, 2, 2, 7), 2, 2.0, 0.5, 0.75)],
    [Sample(floats(3))],
)
Record("nn.zero_fraction", [Sample(ints(9, low=0, high=2))], gradient_order=0)
Record(
    "nn.experimental.stateless_dropout",
    [
        Sample(floats(3, 9, dtype=np.float64), 0.4, [1, 2]),
        Sample(floats(3, 4), 0.5, [3, 4], noise_shape=[3, 1]),
        Sample(floats(3), 0, [1, 2]),
    ],
    [
        Sample(floats(3), 1.0, [1, 2]),
        Sample(ints(3), 0.5, [1, 2]),
        Sample(floats(3), [0.5], [1, 2]),
    ],
)

Record("nn.l2_loss", [Sample(floats(3, 4)), Sample(floats(0)), Sample(floats(4, dtype=np.float16))])
EXTREME = np.array([0, 100, -100], np.float32)
Record(
    "nn.sigmoid_cross_entropy_with_logits",
    [Sample(positive(2, 3), floats(2, 3)), Sample(positive(3), EXTREME)],
    [Sample(positive(2, 1), floats(2, 3))],
)
Record("nn.weighted_cross_entropy_with_logits", [Sample(positive(2, 3), floats(2, 3), positive(3))])
Record("nn.log_poisson_loss", [Sample(positive(6) * 3, floats(6), full) for full in (False, True)])
Record(
    "nn.compute_average_loss",
    [Sample(floats(4)), Sample(floats(4, 2), positive(4), 8), Sample(floats(0))],
    [Sample(floats()), Sample(floats(2), None, 2.0), Sample(floats(2), None, -1)],
    may_be_unknown="sizes",
)
Record("nn.scale_regularization_loss", [Sample(floats(3))])

Record(
    "nn.embedding_lookup",
    [
        Sample(floats(5, 3), ints(2, 4, low=0, high=5)),
        Sample(floats(5, 2, 2), [4, 0], max_norm=1.0),
        Sample([floats(3, 2), floats(2, 2)], ints(6, low=0, high=5)),
    ],
    [Sample(floats(5, 3), [5])],
)


def with_sparse_ids(name, ids):
    def function(tf, table, weights, **kwargs):
        sparse = lambda values: tf.SparseTensor([[0, 0], [0, 2], [2, 1], [3, 0]], values, [5, 3])
        weights = None if weights is None else sparse(weights)
        return getattr(tf.nn, name)(table, sparse(ids), weights, **kwargs)

    samples = [Sample(floats(5, 2), None), Sample(floats(5, 2), positive(4), combiner="sqrtn")]
    return {"name": f"nn.{name}", "samples": samples, "function": function, "compiled": False}


Record(**with_sparse_ids("embedding_lookup_sparse", [1, 4, 1, 0]))
safe = Record(**with_sparse_ids("safe_embedding_lookup_sparse", [1, 4, -1, 0]))
safe.samples.append(Sample(floats(5, 2), None, combiner="sum", default_id=2))

SAMPLED = (np.array([0, 3, 5]), [[0.5, 0.4], [0.3, 0.2]], [0.1, 0.2, 0.3])
for name in ("nce_loss", "sampled_softmax_loss"):
    Record(
        f"nn.{name}",
        [
            Sample(
                floats(6, 4), floats(6), np.array([[1, 3], [2, 4]]), floats(2, 4), 3, 6, 2, SAMPLED
            )
        ],
    )
Record(
    "nn.compute_accidental_hits",
    [Sample([[1, 3], [2, 0]], [0, 3, 1], 2)],
    gradient_order=0,
    compiled=False,
)

Record(
    "image.extract_patches",
    [
        Sample(floats(2, 4, 6, 3), [1, 2, 2, 1], [1, 2, 2, 1], [1, 1, 1, 1], "VALID"),
        Sample(floats(1, 5, 4, 2), [1, 3, 2, 1], [1, 2, 1, 1], [1, 1, 2, 1], "SAME"),
    ],
    [Sample(floats(4, 4, 1), [1, 2, 2, 1], [1, 1, 1, 1], [1, 1, 1, 1], "VALID")],
)
for name in ("dilation2d", "erosion2d"):
    Record(
        f"nn.{name}",
        [Sample(floats(1, 4, 5, 2), floats(2, 3, 2), [1, 2, 1, 1], "SAME", "NHWC", [1, 1, 2, 1])],
        may_be_unknown="nothing",
    )

LABELS = np.array([[1, 2, 2], [3, 1, 0]], np.int32)
Record(
    "nn.ctc_loss",
    [
        Sample(LABELS, floats(6, 2, 5), [3, 2], [6, 4]),
        Sample(LABELS, floats(2, 6, 5), [3, 0], [5, 6], False, blank_index=-1),
    ],
    gradient_order=1,
    compiled=False,
    tolerance=20,
)
Record("nn.collapse_repeated", [Sample(LABELS, [3, 1])], gradient_order=0, compiled=False)
Record("nn.ctc_unique_labels", [Sample(LABELS)], gradient_order=0, compiled=False)
FRAMES = floats(7, 2, 4), [7, 5]
Record(
    "nn.ctc_greedy_decoder",
    [Sample(*FRAMES), Sample(*FRAMES, False, 0)],
    gradient_order=0,
    compiled=False,
)
Record(
    "nn.ctc_beam_search_decoder",
    [Sample(*FRAMES, 50, 2), Sample(*FRAMES, 3)],
    [Sample(*FRAMES, 2, 3)],
    gradient_order=0,
    compiled=False,
)
