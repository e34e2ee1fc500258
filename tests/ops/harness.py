"""What a record is, and the makers of its sample inputs."""

import operator
import traceback
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np

bfloat16 = ml_dtypes.bfloat16
RECORDS = []


class Sample:
    """The arguments of one call.

    Each ndarray, also within a list or tuple, becomes a tensor, and a run-time argument of the
    traced function. Everything else stays a Python value. Name dtypes by string.
    """

    def __init__(self, *args, **kwargs):
        self.arrays = []
        self._template = self._map((args, list(kwargs.items())), self._take)

    def _take(self, array):
        self.arrays.append(array)
        return array

    @classmethod
    def _map(cls, value, replace):
        if type(value) in (list, tuple):
            return type(value)(cls._map(item, replace) for item in value)
        return replace(value) if isinstance(value, np.ndarray) else value

    def call(self, function, tensors):
        remaining = iter(tensors)
        args, kwargs = self._map(self._template, lambda _: next(remaining))
        return function(*args, **dict(kwargs))

    def __repr__(self):
        return repr(self._map(self._template, lambda a: f"{a.dtype}{list(a.shape)}"))


@dataclass
class Record:
    """How to test one public function.

    Attributes:
        name: Its dotted name below `tf`, or any label if `function` is given.
        samples: Calls that succeed.
        errors: Calls that fail eagerly, with the exception class that TensorFlow raises.
        function: `(tf, *args)`, for what is not a plain call: operators, methods, compositions.
        gradient_order: The highest order of derivative that is checked by finite differences.
            Gradients are compared with TensorFlow's if it is above 0.
        kinks: Calls at points with no derivative, or with NaN or inf: all but finite differences.
        compiled: Every op must run as native code, where all the arrays have compilable dtypes.
        may_be_unknown: The most that tracing can do without: "rank", "sizes" or "nothing".
            Ask for less than "rank" only where TensorFlow needs as much.
        tolerance: Multiplies the usual tolerance.
        differs: From a generic test's name, less "test_", to the reason why it is expected to fail.
    """

    name: str
    samples: list[Sample]
    errors: list[Sample] = field(default_factory=list)
    function: Callable | None = None
    gradient_order: int = 2
    kinks: list[Sample] = field(default_factory=list)
    compiled: bool = True
    may_be_unknown: str = "rank"
    tolerance: float = 1
    differs: dict[str, str] = field(default_factory=dict)

    def __post_init__(self):
        stack = (frame.f_globals["__name__"] for frame, _ in traceback.walk_stack(None))
        self.family = next(name for name in stack if ".records." in name).rpartition(".")[2]
        RECORDS.append(self)

    def bound(self, tf):
        if self.function is None:
            return operator.attrgetter(self.name)(tf)
        return lambda *args, **kwargs: self.function(tf, *args, **kwargs)


def _rng(*key):
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def floats(*shape, low=-2.0, high=2.0, dtype=np.float32, seed=0):
    """Uniform values. Give two arrays of one shape different seeds."""
    rng = _rng(shape, low, high, seed)
    values = rng.uniform(low, high, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.uniform(low, high, shape)
    return np.asarray(values).astype(dtype)


def ints(*shape, low=-9, high=10, dtype=np.int32, seed=0):
    return np.asarray(_rng(shape, low, high, seed).integers(low, high, shape)).astype(dtype)


def bools(*shape, seed=0):
    return np.asarray(ints(*shape, low=0, high=2, seed=seed) == 1)


def strings(values):
    return np.asarray(np.char.encode(np.array(values, str)), object)


SPECIAL = np.array([0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan, 100.0, -100.0], np.float32)


def unary_samples(low=-2.0, high=2.0, dtypes=(np.float64, np.float16, bfloat16)):
    shapes = [(3, 37), (), (0, 2)]
    return [Sample(floats(*shape, low=low, high=high)) for shape in shapes] + [
        Sample(floats(5, low=low, high=high, dtype=dtype)) for dtype in dtypes
    ]


def binary_samples(low=-2.0, high=2.0, dtypes=(np.float64, np.float16, bfloat16)):
    def pair(first, second, dtype=np.float32):
        x = floats(*first, low=low, high=high, dtype=dtype)
        return Sample(x, floats(*second, low=low, high=high, dtype=dtype, seed=1))

    shapes = [((2, 19), (2, 19)), ((3, 1, 4), (2, 1)), ((), (3,)), ((0, 3), (3,))]
    return [pair(*each) for each in shapes] + [pair((5,), (5,), dtype) for dtype in dtypes]


BINARY_ERRORS = [Sample(floats(2), floats(3)), Sample(floats(2), floats(2, dtype=np.float64))]


def assert_same(actual, expected, tolerance=1, context=""):
    """Two flat lists of arrays and Nones agree in length, dtypes, shapes and values."""
    assert len(actual) == len(expected), context
    for ours, theirs in zip(actual, expected):
        if ours is None or theirs is None:
            assert ours is theirs, context
            continue
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), context
        if ours.dtype.kind in "iubO":
            np.testing.assert_array_equal(ours, theirs, str(context))
            continue
        epsilon = float(ml_dtypes.finfo(ours.dtype).eps)
        limit = tolerance * epsilon * (4 if ours.dtype.itemsize == 2 else 64)
        wide = np.complex128 if ours.dtype.kind == "c" else np.float64
        ours, theirs = ours.astype(wide), theirs.astype(wide)
        scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        np.testing.assert_allclose(
            ours, theirs, limit, limit * min(scale, 10), err_msg=str(context)
        )
