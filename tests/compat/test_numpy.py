"""tf.experimental.numpy gives what NumPy gives, eagerly and traced."""

import re
import subprocess
import sys

import numpy
import pytest

import tensorbrook
from tensorbrook._src.compat.numpy.indexing import getitem
from tensorbrook.experimental import numpy as tnp

ARRAYS = {
    "v": numpy.array([0.5, -1.25, 0.0, 2.0], "float32"),
    "m": numpy.array([[3, -1, 4], [1, 5, -9]], "int32"),
    "t": numpy.sin(numpy.arange(24.0)).reshape(2, 3, 4),
    "b": numpy.array([True, False, True]),
    "u": numpy.array([0, 100, 255], "uint8"),
    "z": numpy.array([1.26j, complex(numpy.nan, 1), complex(0, numpy.inf)]),
    "gaps": numpy.array([[1.0, numpy.nan], [numpy.inf, -2.0]]),
}
UNARY = """abs fabs negative positive square sign conj real imag iscomplex isreal isnan isinf
    isposinf isneginf signbit ceil floor fix cbrt exp exp2 expm1 sin cos tan sinc sinh cosh tanh
    arcsin arccos arctan arcsinh arctanh deg2rad rad2deg reciprocal logical_not round angle copy
    zeros_like ones_like ravel transpose flip flipud fliplr rot90 tril triu nonzero all any sum prod
    max min ptp mean var std average cumsum cumprod diff argmax argmin sort argsort diagonal trace
    isfinite count_nonzero size ndim diagflat""".split()
BINARY = """add subtract multiply divide floor_divide mod divmod maximum minimum arctan2 hypot
    heaviside logaddexp logaddexp2 equal not_equal less less_equal greater greater_equal
    logical_and logical_or logical_xor isclose allclose array_equal dot inner outer kron
    append""".split()
CALLS = [f"{name}(t)" for name in UNARY] + [f"{name}(t, v + 0.125)" for name in BINARY]
CALLS += (
    """
    array([[1, 2.5]], ndmin=3); asarray([v[0], v[1]]); asarray(7); asarray([1.9], int); zeros(2)
    ones((2, 1), "int8"); full((2, 2), 3); full_like(m, 2.5); eye(2, 3, 1); identity(2)
    tril(m, 1); triu(m, -1); diag(v, -1); diag(m, 1); diagonal(t, -1, 2, 0); diagonal(m, 5)
    arange(4); arange(5, 1); arange(1, 2, 0.25); arange(5, 0, -2, "float32"); vander(t[0, 0], 3)
    linspace(0, 1, 5); linspace(0, 1, 4, False, True); linspace(2, 3, 1); linspace(0, 1, 0)
    linspace([0, 1], 4, 3, axis=1); linspace(0, 10, 4, dtype=int); logspace(0, 2, 3)
    meshgrid(v, b); meshgrid(v, b, indexing="ij", sparse=True); ix_([0, 1], [2])
    reshape(t, -1); reshape(t, (4, 6), "F"); expand_dims(v, 0); squeeze(t[:1]); swapaxes(t, 0, -1)
    moveaxis(t, [0, 1], [-1, 0]); atleast_1d(3); atleast_2d(v, m); atleast_3d(v, m, 1)
    broadcast_to(v, (2, 4)); broadcast_arrays(m, b); flip(t, (0, 2)); rot90(t, -1, (2, 1))
    roll(m, 1); roll(t, (1, 2), (0, 2)); concatenate([m, m * 2], 1); concatenate([v, m], None)
    stack([v, v], -1); stack(m, 1); hstack([v, b]); hstack([m, m]); vstack([m, b]); dstack([m, m])
    split(t, 2, -1); split(v, [1, 3]); hsplit(m, 3); vsplit(m, 2); dsplit(t, [1]); tile(m, 2)
    tile(v, (2, 1)); repeat(m, 2); repeat(m, [1, 2], 0); pad(m, 1, "reflect")
    pad(v, (1, 2), "constant", constant_values=7); add(m, 0.5); add(v, 1); add(b, b); add(m, b)
    multiply(m, v[0]); divide(m, 2); power(m, 2); power(2.0, m); gcd(m, 6); lcm(m, 6); sqrt(4)
    log(m * m); log2(8); log10(100.0); log1p(1); arccosh(2); bitwise_and(m, 6); bitwise_xor(b, True)
    bitwise_or(m, 1); bitwise_not(m); nextafter(v[:2], 9); around(t, 1); clip(m, 0, 2.5)
    clip(m, None, 2); isclose(gaps, gaps); isclose(gaps, gaps, equal_nan=True)
    sum(m, 0); sum(b); sum(m, dtype=float, keepdims=True); prod(m, -1); max(b); min(t, (0, 2))
    mean(m, 1); var(t, 1, ddof=1); std(m); average(t, 2, v, True); nansum(gaps, 1); nanprod(gaps)
    nanmean(gaps, 0); cumsum(t, 1); cumsum(b); diff(m, 2); diff(b); argmax(t, 1); sort(m, None)
    matmul(t, v); matmul(m, t); matmul(b, t); dot(m, t); dot(2.0, m); vdot(m, m); kron(m, m)
    tensordot(m, t); einsum("ij,ijk->k", m, t); cross(m, b); cross(t, m[0], axisa=1, axisc=0)
    where(b, m, 0.5); where(m); select([m > 3, m > 0], [m, 0.5], 7); compress(b, m, 1)
    take(m, [0, 9], mode="clip"); take(m, [-1, 4], 1, mode="wrap")
    tri(3, 2, -1); geomspace(-1, -8, 4); polyval([1, 2, 3], t)
    take_along_axis(t, argsort(t, 1), 1); take_along_axis(m, array([[-1]]), 1)
    less(u, 300); equal(u, -1); greater(u, -1); divide(u, 256); add(u, [300, 1, 1]); append(u, 300)
    asarray([u, [300, 1, 1]]); asarray([1, 2**63, -1]); logical_and(u, 256); vander(u)
    abs(u); abs(b); sign(u); negative(u); gcd(u, 10); lcm(u, 2); trace(diag(u)); arange(u[1])
    isnan(z); isinf(z); isfinite(z); around(z[:1], 1); equal(around(array([2**60 + 1])), 2**60)
    isclose(m, 4, atol=1); isclose(z, z, equal_nan=True); var(t, ddof=25); hypot(gaps, gaps[::-1])
    hypot(3e200, 4e200); divide(hypot(3e-200, 4e-200), 1e-200); hypot(m, 0.0)
    linspace(0.5, 10.5, 5, dtype=int); geomspace(1, 1000, 4, dtype=int); geomspace(1j, 1000j, 4)
    geomspace(1e-200, 1e200, 3); geomspace([1, 2], 8, 3, False, axis=1); ix_([], [1])
    pad(u, 1, "constant", constant_values=2.0)
""".strip()
    .replace("\n    ", "; ")
    .split("; ")
)


def assert_same(actual, expected):
    if isinstance(expected, (list, tuple)):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, (int, bool)):
        assert actual == expected
    else:
        numpy.testing.assert_allclose(numpy.asarray(actual), expected, 2e-6, 1e-7, strict=True)


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("call", CALLS)
def test_results_are_numpys(call):
    used = re.findall(r"(\w+)\(", call)

    def run(module, arrays):
        return eval(call, {name: getattr(module, name) for name in used} | arrays)

    expected = run(numpy, ARRAYS)
    tensors = {name: tensorbrook.constant(array) for name, array in ARRAYS.items()}
    assert_same(run(tnp, tensors), expected)
    traced = tensorbrook.function(lambda arrays: run(tnp, arrays), autograph=False)
    assert_same(traced(tensors), expected)


def test_a_numpy_scalar_array_is_one_size():
    assert tnp.zeros(numpy.array(2)).shape == [2]
    assert len(tnp.split(ARRAYS["v"], numpy.array(2))) == 2


@pytest.mark.parametrize(
    "call",
    [
        lambda t: tnp.full_like(t, 1, shape=()),
        lambda t: tnp.moveaxis(t, [0, 1], [1, 1]),
        lambda t: tnp.matmul(2.0, t[0, 0]),
        lambda t: tnp.sort(t, kind="bubble"),
    ],
)
def test_bad_arguments_are_refused(call):
    with pytest.raises(ValueError, match=r"shape|repeat|kind"):
        call(ARRAYS["t"])


def test_an_index_of_unknown_rank_is_a_scalar():
    specs = [tensorbrook.TensorSpec(None, dtype) for dtype in ("int32", "int32")]
    assert_same(tensorbrook.function(getitem, specs)(ARRAYS["m"], 1), ARRAYS["m"][1])


AT = numpy.s_
KEYS = [
    *(AT[[1, 0]], AT[[]], AT[:, [0, -1]], AT[[0, 1], [2, 0]], AT[[[0], [1]], :, [1, 3]]),
    *(AT[0, :, [1, 2]], AT[..., [1]], AT[None, ..., [0, 1], None, 1:], AT[:, [0, 1], 2]),
    *(AT[ARRAYS["t"] > 0], AT[:, ARRAYS["b"]], AT[..., ARRAYS["b"], ::-2], AT[1, 1:]),
]


@pytest.mark.parametrize("key", KEYS)
def test_indexing_is_numpys(key):
    assert_same(getitem(tensorbrook.constant(ARRAYS["t"]), key), ARRAYS["t"][key])


@pytest.mark.parametrize("key", [[0.5], [True, False, True], ([0, 1], True)])
def test_bad_indices_are_refused(key):
    with pytest.raises(IndexError):
        getitem(tensorbrook.constant(ARRAYS["t"]), key)


def test_draws_have_numpys_dtypes_and_follow_the_seed():
    def draws():
        tnp.random.seed(3)
        return tnp.random.randn(2, 3), tnp.random.uniform(2, [3, 4]), tnp.random.randint(5, size=9)

    try:
        normal, uniform, integers = draws()
        assert_same(draws(), [normal.numpy(), uniform.numpy(), integers.numpy()])
    finally:
        tensorbrook.random.set_seed(None)
    assert (normal.dtype, normal.shape, integers.dtype) == (tnp.float64, (2, 3), tnp.int64)
    assert tnp.all(uniform >= 2) and tnp.max(integers) < 5


BEHAVIOR = """
import tensorbrook as tf
tf.experimental.numpy.experimental_enable_numpy_behavior(prefer_float32=True)
m = tf.constant([[1, 2], [3, 4]])
assert (m * tf.constant(0.5)).dtype == (0.5 * m).dtype == tf.float64
assert (m > 2.5).tolist() == [[False, False], [True, True]]
assert m.T.reshape(1, 4).astype("float32").tolist() == [[1, 3, 2, 4]]
assert (m[[1, 0], [0, 1]].tolist(), m.size, float(m.mean())) == ([3, 2], 4, 2.5)
assert (m @ [1, 0.5]).tolist() == [2, 5]
half = tf.Variable([1.0, 2.0], dtype=tf.float16)
with tf.GradientTape() as tape:
    root = tf.sqrt(half)[[0, 0]]
assert tf.convert_to_tensor(tape.gradient(root, half)).tolist() == [1, 0]
"""


def test_numpy_behavior_changes_operators_and_indexing():
    subprocess.run([sys.executable, "-c", BEHAVIOR], check=True, timeout=100)
