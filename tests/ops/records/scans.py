import numpy as np

from tests.ops.harness import Record, Sample, floats, ints

X = floats(2, 5, low=0.5)
SAMPLES = [
    Sample(X),
    Sample(X, -1, exclusive=True),
    Sample(X, 1, reverse=True),
    Sample(X, 1, exclusive=True, reverse=True),
    Sample(floats(0, 2), 0, True),
]
OTHERS = [Sample(ints(4, dtype=np.int8)), Sample(floats(4, dtype=np.float16))]
ERRORS = [Sample(X, 2), Sample(floats()), Sample(X, [0])]

Record("math.cumsum", [*SAMPLES, *OTHERS, Sample(floats(3, dtype=np.complex64))], ERRORS)
Record("math.cumprod", SAMPLES + OTHERS, ERRORS)
Record("math.cumulative_logsumexp", [SAMPLES[0], SAMPLES[2], SAMPLES[4]], ERRORS)
Record(
    "math.cumulative_logsumexp(exclusive)",
    [SAMPLES[1], SAMPLES[3]],
    function=lambda tf, *args, **kwargs: tf.exp(tf.math.cumulative_logsumexp(*args, **kwargs)),
)
Record(
    "math.cumprod(zeros)",
    [Sample(np.float32([3, 0, 4, 0, 2, 0]), 0, *flags) for flags in [(False, False), (True, True)]],
    function=lambda tf, *args: tf.math.cumprod(*args),
    differs={"gradient_matches_tensorflow": "TensorFlow's gradient is wrong at zeros"},
)
