import operator

import numpy as np

from tests.ops.harness import Record, Sample, floats, ints


def record(name, samples, errors=(), **options):
    Record(f"signal.{name}", samples, list(errors), compiled=False, **options)


X, Z, SIGNAL = floats(2, 3, 4), floats(2, 3, 4, dtype=np.complex64), floats(2, 17)

for suffix, lengths in {"": [3], "2d": [2, 3], "3d": [3, 2, 8]}.items():
    for name in ("fft", "ifft"):
        record(name + suffix, [Sample(Z), Sample(Z[:0])], [Sample(X), Sample(Z[0, 0, 0, ...])])
    differs = {"gradient_matches_tensorflow": "TensorFlow has none in 3-D, or for cropped input"}
    for name, x in {"rfft": X, "irfft": Z}.items():
        errors = [Sample(ints(4))]
        record(name + suffix, [Sample(x)], errors, differs=differs if suffix == "3d" else {})
        function = operator.attrgetter(f"signal.{name}{suffix}")
        record(
            f"{name}{suffix}(resized)",
            [Sample(x, lengths)],
            function=lambda tf, *args, find=function: find(tf)(*args),
            differs=differs,
        )
for name in ("fftshift", "ifftshift"):
    record(name, [Sample(X), Sample(X, -2), Sample(X, (0, 1))], may_be_unknown="sizes")

for name in ("hann_window", "hamming_window"):
    samples = [Sample(1), Sample(5), Sample(np.array(6, np.int32)), Sample(6, False)]
    record(name, samples, gradient_order=0)
for name in ("kaiser_window", "kaiser_bessel_derived_window"):
    record(name, [Sample(8), Sample(5, 3.0)], gradient_order=0)
record("vorbis_window", [Sample(8), Sample(1)], gradient_order=0)

Record(
    "signal.frame",
    [
        Sample(SIGNAL, 4, 3),
        Sample(SIGNAL, 5, 4, True, 7),
        Sample(X, 2, 2, True, axis=1),
        Sample(ints(3), 5, 1),
    ],
    [Sample(floats(), 1, 1), Sample(X, [1], 1)],
)
Record(
    "signal.overlap_and_add",
    [Sample(X, 3), Sample(ints(3, 2), 1), Sample(X[0], 5)],
    [Sample(floats(3), 1), Sample(X, 1.0)],
)
record("stft", [Sample(SIGNAL, 6, 3), Sample(SIGNAL[0], 8, 4, 9, None, True)])
record("inverse_stft", [Sample(Z[0], 5, 3, window_fn=None), Sample(Z, 8, 2, 6)])
record(
    "inverse_stft_window_fn",
    [Sample(3, 8)],
    function=lambda tf, step, length: tf.signal.inverse_stft_window_fn(step)(length, tf.float32),
    gradient_order=0,
)
record("mdct", [Sample(SIGNAL, 8), Sample(SIGNAL, 4, None, True, "ortho")], [Sample(SIGNAL, 6)])
record("inverse_mdct", [Sample(X), Sample(X, None, "ortho")])

COSINES = [Sample(X[0], kind, norm=norm) for kind in (2, 3, 4) for norm in (None, "ortho")]
record(
    "dct",
    [COSINES[0], *COSINES[3:5], Sample(X, 1), Sample(X, 2, 7, norm="ortho")],
    [Sample(X, 5), Sample(X, 1, norm="ortho"), Sample(X, axis=0), Sample(X, n=0)],
)
record("idct", COSINES[:1])
record("mfccs_from_log_mel_spectrograms", [Sample(X)])
record(
    "linear_to_mel_weight_matrix",
    [Sample(), Sample(4, 9, 16000, 0.0, 8000.0)],
    [Sample(0), Sample(upper_edge_hertz=5000.0)],
    gradient_order=0,
)
