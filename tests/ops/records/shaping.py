import numpy as np

from tests.ops.harness import Record, Sample, floats, ints, strings

ANY = [Sample(floats(2, 3)), Sample(floats()), Sample(ints(0, 2)), Sample(strings(["a", "b"]))]

Record("shape", [*ANY, Sample(floats(2), "int64")])
Record("size", ANY)
Record("rank", ANY)
Record("shape_n", [Sample([floats(2, 3), floats(4)])])
Record("identity", ANY)
Record("identity_n", [Sample([floats(2), ints(3), floats(1, 2)])])
Record("guarantee_const", ANY[:1], gradient_order=0)
Record(
    "stop_gradient",
    [],
    kinks=[Sample(floats(3))],
    function=lambda tf, x: tf.stop_gradient(x) * x,
)
Record(
    "reshape",
    [
        Sample(floats(2, 3), [3, -1]),
        Sample(floats(1), []),
        Sample(floats(0, 3), [0, -1]),
        Sample(strings(["a", "b"]), [2, 1]),
        Sample(floats(2, 3), np.array([6, 1])),
    ],
    [Sample(floats(2, 3), [4, -1]), Sample(floats(4), [-1, -1]), Sample(floats(4), [-2, 2])],
)
Record(
    "expand_dims",
    [Sample(floats(2, 3), 1), Sample(floats(2, 3), -1), Sample(floats(), 0), Sample(ints(2), [0])],
    [Sample(floats(2), 2), Sample(floats(2), [0, 1])],
)
Record(
    "squeeze",
    [Sample(floats(2, 1, 3, 1)), Sample(floats(2, 1, 1), -1), Sample(floats(1, 2, 1), [0, 2])],
    [Sample(floats(2, 1), 0), Sample(floats(1), 1)],
)
Record(
    "ensure_shape",
    [Sample(floats(2, 3), [None, 3])],
    [Sample(floats(2, 3), [3, None])],
)
Record(
    "broadcast_dynamic_shape",
    [Sample(np.array([2, 1, 3]), np.array([4, 1])), Sample([], [2])],
    [Sample([2], [3])],
    compiled=False,
)
Record(
    "shape arithmetic",
    [Sample(floats(2, 3, 4))],
    function=lambda tf, x: [
        tf.reshape(x, [tf.shape(x)[0], tf.shape(x)[1] * tf.shape(x)[2]]),
        tf.zeros(tf.concat([tf.shape(x)[:-1], [3]], 0)),
        tf.ones(tf.stack([tf.shape(x)[-1], tf.shape(x)[0]])),
        tf.fill(tf.gather(tf.shape(x), [2, 0]), 1.5),
        tf.broadcast_to(x[:, :1], tf.shape(x)),
    ],
)
