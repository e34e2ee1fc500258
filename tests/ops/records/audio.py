import numpy as np

from tests.ops.harness import Record, Sample, floats

# Three stereo samples at 8 kHz.
WAV = bytes.fromhex(
    "524946463000000057415645666d74201000000001000200401f0000007d0000"
    "04001000646174610c0000000080ff7f0000010000400090"
)


def scalar(contents):
    return np.array(contents, object)


Record(
    "audio.decode_wav",
    [Sample(scalar(WAV)), Sample(scalar(WAV), 1, 2), Sample(scalar(WAV), 3, 5)],
    errors=[Sample(scalar(data)) for data in (b"", b"not a WAV file", WAV[:-3], [WAV])],
    gradient_order=0,
    compiled=False,
)
Record(
    "audio.encode_wav",
    [Sample(floats(9, 2), 8000), Sample(np.float32([[0.5], [1.5], [-2.5]]) / 32768, 1)],
    errors=[Sample(floats(9), 8000), Sample(floats(9, 1), 0)],
    gradient_order=0,
    compiled=False,
)
