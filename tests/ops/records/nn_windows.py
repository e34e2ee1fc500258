import numpy as np

from tests.ops.harness import Record, Sample, floats


def conv(image, filters, *args, dtype=np.float32, **kwargs):
    x, w = floats(*image, dtype=dtype), floats(*filters, dtype=dtype, seed=1)
    return Sample(x, w, *args, **kwargs)


def channels_first(name):
    """TensorFlow runs this format only on GPUs, so its answer comes from the usual one."""

    def function(tf, x, *args):
        if tf.__name__ == "tensorbrook":
            return getattr(tf.nn, name)(x, *args, data_format="NCHW")
        return tf.transpose(
            getattr(tf.nn, name)(tf.transpose(x, [0, 2, 3, 1]), *args), [0, 3, 1, 2]
        )

    return function


EXPLICIT = [[0, 0], [1, 2], [0, 1], [0, 0]]
Record(
    "nn.conv2d",
    [
        conv((2, 6, 5, 3), (3, 2, 3, 4), 1, "SAME"),
        conv((1, 7, 8, 2), (3, 3, 2, 3), [2, 3], "SAME"),
        conv((1, 6, 5, 1), (2, 2, 1, 2), [1, 2, 1, 1], EXPLICIT),
        conv((0, 4, 4, 2), (3, 3, 2, 2), 1, "VALID"),
        conv((1, 4, 4, 2), (1, 1, 2, 2), 2, "VALID", dtype=np.float16),
    ],
    [
        conv((1, 4, 4, 3), (3, 3, 2, 2), 1, "SAME"),
        conv((1, 2, 2, 1), (5, 5, 1, 1), 1, "VALID"),
        conv((1, 4, 4, 1), (3, 3, 1, 1), 0, "SAME"),
        conv((1, 4, 4, 1), (3, 3, 1, 1), 1, "same"),
        conv((1, 4, 4, 1), (3, 3, 1, 1), [1, 1, 1], "SAME"),
        conv((2, 4, 4, 1), (3, 3, 1, 1), [2, 1, 1, 1], "SAME"),
    ],
)
Record(
    "nn.conv2d, grouped and dilated",
    [
        conv((2, 5, 5, 4), (2, 3, 2, 6), 1, "SAME"),
        conv((1, 9, 8, 2), (3, 2, 2, 2), 2, "SAME", dilations=[2, 3]),
    ],
    function=lambda tf, *args, **kwargs: tf.nn.conv2d(*args, **kwargs),
    differs={"gradient_matches_tensorflow": "TensorFlow has no such gradients on the CPU"},
)
Record(
    "nn.conv2d, channels first",
    [conv((2, 3, 5, 4), (3, 2, 3, 2), 2, "SAME")],
    function=channels_first("conv2d"),
)
Record(
    "nn.conv1d", [conv((2, 7, 3), (3, 3, 2), 2, "SAME"), conv((1, 5, 1), (2, 1, 1), [1], "VALID")]
)
Record("nn.conv3d", [conv((1, 4, 3, 5, 2), (2, 2, 3, 2, 3), [1, 2, 1, 2, 1], "SAME")])
Record(
    "nn.convolution",
    [
        conv((2, 3, 4, 4, 2), (2, 2, 2, 3)),
        conv((1, 8, 2), (3, 2, 2), dilations=[2]),
    ],
    [conv((1, 8, 2), (3, 2, 2), 2, dilations=2)],
    may_be_unknown="sizes",
)
Record("nn.atrous_conv2d", [conv((1, 7, 6, 2), (2, 3, 2, 2), 2, "VALID")])
Record("nn.conv1d_transpose", [conv((2, 3, 2), (3, 4, 2), [2, 6, 4], 2)])
Record(
    "nn.conv2d_transpose",
    [
        conv((2, 3, 3, 2), (3, 3, 4, 2), [2, 6, 5, 4], 2),
        conv((1, 2, 2, 1), (2, 2, 2, 1), [1, 6, 5, 2], 3, "VALID"),
    ],
    [conv((2, 3, 3, 2), (3, 3, 4, 2), [2, 9, 9, 4], 2)],
)
Record("nn.conv3d_transpose", [conv((1, 2, 2, 2, 2), (2, 2, 2, 1, 2), [1, 4, 3, 4, 1], 2)])
Record("nn.conv_transpose", [conv((1, 3, 2), (2, 3, 2), [1, 4, 3], 1, "VALID")])
Record("nn.atrous_conv2d_transpose", [conv((1, 4, 4, 2), (2, 2, 1, 2), [1, 6, 6, 1], 2, "VALID")])
Record(
    "nn.depthwise_conv2d",
    [
        conv((2, 5, 6, 3), (3, 2, 3, 2), [1, 2, 2, 1], "SAME"),
        conv((1, 6, 6, 2), (2, 2, 2, 1), [1, 1, 1, 1], "VALID", dilations=[2, 2]),
    ],
    [conv((1, 4, 4, 4), (2, 2, 2, 1), [1, 1, 1, 1], "SAME")],
)
Record(
    "nn.depthwise_conv2d_backprop_input",
    [Sample([1, 4, 4, 2], floats(2, 2, 2, 2), floats(1, 3, 3, 4), [1, 1, 1, 1], "VALID")],
)
Record(
    "nn.depthwise_conv2d_backprop_filter",
    [Sample(floats(1, 4, 4, 2), [2, 2, 2, 2], floats(1, 3, 3, 4), [1, 1, 1, 1], "VALID")],
)
Record(
    "nn.separable_conv2d",
    [Sample(floats(1, 5, 5, 2), floats(3, 3, 2, 2), floats(1, 1, 4, 3), [1, 1, 1, 1], "SAME")],
)

POOLS = [
    Sample(floats(2, 6, 4, 3), 2, 2, "VALID"),
    Sample(floats(1, 5, 7, 2), [3, 2], [2, 1], "SAME"),
    Sample(floats(1, 4, 4, 1, dtype=np.float16), 3, 1, "SAME"),
]
POOL_ERRORS = [
    Sample(floats(1, 2, 2, 1), 5, 1, "VALID"),
    Sample(floats(1, 4, 4, 1), 2, 0, "VALID"),
    Sample(floats(4, 4, 1), 2, 2, "VALID"),
]
Record(
    "nn.max_pool2d",
    [*POOLS, Sample(floats(1, 4, 4, 2), 3, 2, EXPLICIT)],
    POOL_ERRORS,
    kinks=[Sample(np.ones((1, 4, 5, 2), np.float32), 3, 2, "SAME")],
)
Record("nn.avg_pool2d", POOLS, POOL_ERRORS)
for kind in ("max", "avg"):
    name = f"{kind}_pool"
    Record(f"nn.{name}", [Sample(floats(2, 7, 2), 3, 2, "SAME")], may_be_unknown="sizes")
    Record(f"nn.{name}1d", [Sample(floats(1, 6, 2), 2, 3, "VALID")])
    Record(f"nn.{name}3d", [Sample(floats(1, 3, 4, 5, 2), [2, 2, 3], 2, "SAME")])
    Record(
        f"nn.{name}2d, channels first",
        [Sample(floats(1, 2, 5, 4), 3, 2, "SAME")],
        function=channels_first(f"{name}2d"),
    )
Record(
    "nn.max_pool_with_argmax",
    [
        Sample(floats(2, 4, 5, 2), 2, 2, "SAME"),
        Sample(floats(2, 4, 4, 2), 3, 1, "VALID", include_batch_in_index=True),
    ],
)
Record(
    "nn.pool",
    [
        Sample(floats(1, 5, 4, 2), [2, 3], "AVG", [2, 1], "SAME"),
        Sample(floats(2, 7, 2), [2], "MAX", dilations=[3]),
    ],
    [
        Sample(floats(2, 7, 2), [2], "MAX", None, "SAME", None, [2]),
        Sample(floats(2, 7, 2), [2], "MIN"),
    ],
    may_be_unknown="sizes",
)

Record("nn.depth_to_space", [Sample(floats(2, 2, 3, 8), 2)], [Sample(floats(1, 2, 2, 3), 2)])
Record("nn.space_to_depth", [Sample(floats(2, 4, 6, 2), 2)], [Sample(floats(1, 3, 2, 1), 2)])
for name in ("depth_to_space", "space_to_depth"):
    Record(
        f"nn.{name}, channels first", [Sample(floats(1, 8, 2, 4), 2)], function=channels_first(name)
    )
Record(
    "space_to_batch",
    [Sample(floats(2, 3, 5, 2), [2, 3], [[0, 1], [1, 0]]), Sample(floats(1, 4), [2], [[0, 0]])],
    [Sample(floats(1, 3), [2], [[0, 0]])],
    may_be_unknown="sizes",
)
Record(
    "batch_to_space",
    [Sample(floats(12, 2, 2, 2), [2, 3], [[0, 1], [1, 0]])],
    [Sample(floats(3, 2), [2], [[0, 0]])],
    may_be_unknown="sizes",
)
Record(
    "required_space_to_batch_paddings",
    [Sample([5, 4], [3, 2]), Sample([5], [4], [[1, 1]])],
    gradient_order=0,
)
Record(
    "nn.with_space_to_batch",
    [conv((1, 7, 2), (3, 2, 2))],
    function=lambda tf, x, w: tf.nn.with_space_to_batch(
        x, [2], "SAME", lambda x, num_spatial_dims, padding: tf.nn.conv1d(x, w, 1, padding), [3]
    ),
    may_be_unknown="sizes",
)
