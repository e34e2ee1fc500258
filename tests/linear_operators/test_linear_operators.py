"""Each kind of operator is built from a batch of two matrices, and compared with its dense form."""

import numpy as np
import pytest

import tensorbrook as tb
from tests.ops.harness import assert_same, floats

DEFINITE = {"is_self_adjoint": True, "is_positive_definite": True}
HINTS = "is_non_singular is_self_adjoint is_positive_definite is_square".split()


def full(linalg, m):
    return linalg.LinearOperatorFullMatrix(m)


def definite(linalg, m):
    return linalg.LinearOperatorFullMatrix(m @ linalg.adjoint(m), **DEFINITE)


def diagonal(linalg, m):
    return linalg.LinearOperatorDiag(m[0, 0, :2])


def triangular(linalg, m):
    return linalg.LinearOperatorLowerTriangular(m, is_non_singular=True)


def of_both(kind, first, second):
    return lambda linalg, m: getattr(linalg, kind)([first(linalg, m), second(linalg, m)])


KINDS = {
    "full": full,
    "definite": definite,
    "diagonal": diagonal,
    "triangular": triangular,
    "identity": lambda linalg, m: linalg.LinearOperatorIdentity(3, [2], m.dtype),
    "scaled identity": lambda linalg, m: linalg.LinearOperatorScaledIdentity(3, m[:, 0, 0]),
    "adjoint": lambda linalg, m: triangular(linalg, m).H,
    "inverse": lambda linalg, m: definite(linalg, m).inverse(),
    "product": of_both("LinearOperatorComposition", full, triangular),
    "blocks": of_both("LinearOperatorBlockDiag", full, diagonal),
    "definite blocks": of_both("LinearOperatorBlockDiag", definite, definite),
    "kronecker": of_both("LinearOperatorKronecker", diagonal, full),
    "definite kronecker": of_both("LinearOperatorKronecker", definite, definite),
    "update": lambda linalg, m: linalg.LinearOperatorLowRankUpdate(
        triangular(linalg, m), m[..., :2], m[0, 0, :2], m[0, :, 1:]
    ),
    "reflection": lambda linalg, m: linalg.LinearOperatorHouseholder(m[:, 0]),
    "permutation": lambda linalg, m: linalg.LinearOperatorPermutation(
        [[1, 2, 0], [0, 2, 1]], m.dtype
    ),
    "toeplitz": lambda linalg, m: linalg.LinearOperatorToeplitz(m[:, :, 0], m[:, 0]),
    "tridiagonal": lambda linalg, m: linalg.LinearOperatorTridiag(m),
    "tridiagonal matrix": lambda linalg, m: linalg.LinearOperatorTridiag(
        linalg.band_part(m, 1, 1), "matrix"
    ),
    "tridiagonal sequence": lambda linalg, m: linalg.LinearOperatorTridiag(
        [m[:, 1], m[:, 0], m[:, 2]], "sequence"
    ),
    "definite update": lambda linalg, m: linalg.LinearOperatorLowRankUpdate(
        definite(linalg, m), m[..., :1]
    ),
}


def matrices(dtype):
    return floats(2, 3, 3, low=-1, high=1, dtype=dtype) + 3 * np.eye(3, dtype=dtype)


def adjoint(x):
    return x.conj().swapaxes(-1, -2)


def results(operator, x):
    return [
        *(operator.matmul(x, flag) for flag in (False, True)),
        *(operator.solve(x, flag) for flag in (False, True)),
        operator.matmul(tb.linalg.adjoint(x), adjoint_arg=True),
        operator.solvevec(x[:, 0]),
        operator.determinant(),
        operator.log_abs_determinant(),
        operator.diag_part(),
        operator.trace(),
        operator.cond(),
        operator.inverse().to_dense(),
        operator.matmul(operator, adjoint_arg=True).to_dense(),
    ]


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize("kind", KINDS)
def test_matches_its_dense_form(kind, dtype, oracle):
    m = matrices(dtype)
    ours, theirs = (KINDS[kind](tf.linalg, tf.constant(m)) for tf in (tb, oracle))
    for attribute in (*HINTS, "name"):
        assert getattr(ours, attribute) == getattr(theirs, attribute), attribute
    a = theirs.to_dense().numpy()
    assert ours.shape.as_list() == list(a.shape)
    x, inverse = floats(a.shape[-1], 2, dtype=dtype), np.linalg.inv(a)
    expected = [a @ x, adjoint(a) @ x, inverse @ x, adjoint(inverse) @ x, a @ x, inverse @ x[:, 0]]
    expected += [
        np.linalg.det(a),
        np.linalg.slogdet(a)[1].round(14).astype(dtype),
        a.diagonal(0, -2, -1),
    ]
    expected += [a.trace(0, -2, -1), np.linalg.cond(a), inverse, a @ adjoint(a)]
    expected = list(map(np.asarray, expected))
    assert_same(list(map(np.asarray, results(ours, tb.constant(x)))), expected, 100)
    if ours.is_self_adjoint:
        values = np.sort(ours.eigvals().numpy().real)
        np.testing.assert_allclose(values, np.linalg.eigvalsh(a))
    if ours.is_self_adjoint and ours.is_positive_definite:
        np.testing.assert_allclose(ours.cholesky().to_dense(), np.linalg.cholesky(a), atol=1e-12)
    if dtype is np.float64:
        traced = tb.function(lambda m, x: results(KINDS[kind](tb.linalg, m), x), autograph=False)
        specs = [tb.TensorSpec([None] * each.ndim, dtype) for each in (m, x)]
        assert_same(
            list(map(np.asarray, traced.get_concrete_function(*specs)(m, x))), expected, 100
        )


def test_reads_its_variables_at_each_use(tf):
    entries = tf.Variable([1.0, 2.0])
    operator = tf.linalg.LinearOperatorBlockDiag([tf.linalg.LinearOperatorDiag(entries)])
    entries.assign([3.0, 4.0])
    with tf.GradientTape() as tape:
        determinant = operator.determinant()
    assert tape.gradient(determinant, operator.trainable_variables)[0].numpy().tolist() == [4, 3]


def test_functions_take_operators(tf):
    operator, x = tf.linalg.LinearOperatorDiag([2.0, 4.0], **DEFINITE), tf.ones([2, 1])
    assert tf.matmul(operator, x).numpy().tolist() == [[2], [4]]
    assert tf.matmul(x, operator, adjoint_a=True).numpy().tolist() == [[2, 4]]
    assert tf.linalg.solve(operator, x).numpy().tolist() == [[0.5], [0.25]]
    assert tf.linalg.matvec(tf.linalg.inv(operator), x[:, 0]).numpy().tolist() == [0.5, 0.25]
    assert (float(tf.linalg.det(operator)), float(tf.linalg.trace(operator))) == (8, 6)
    assert isinstance(operator @ operator, tf.linalg.LinearOperatorDiag)
    blocks = tf.linalg.LinearOperatorBlockDiag([operator, operator]).matmul([x, 2 * x])
    assert blocks[1].numpy().tolist() == [[4], [8]]


def test_a_subclass_needs_only_a_shape_and_a_product(tf):
    class Reversal(tf.linalg.LinearOperator):
        def _shape(self):
            return tf.TensorShape([2, 2])

        def _matmul(self, x, adjoint=False, adjoint_arg=False):
            return tf.reverse(x, [-2])

    operator = Reversal(tf.float32)
    assert float(operator.determinant()) == -1
    assert operator.solvevec([1.0, 2.0]).numpy().tolist() == [2, 1]


def test_errors(tf):
    wide = tf.linalg.LinearOperatorFullMatrix(tf.ones([2, 3]))
    singular = tf.linalg.LinearOperatorFullMatrix([[1.0, 2.0], [0.0, 0.0]])
    invalid = tf.errors.InvalidArgumentError
    for kind, call in [
        (ValueError, lambda: wide.matmul(tf.ones([2, 2]))),
        (TypeError, lambda: wide.matmul(tf.ones([3, 2], tf.float64))),
        (NotImplementedError, lambda: wide.solve(tf.ones([2, 2]))),
        (NotImplementedError, wide.determinant),
        (ValueError, wide.inverse),
        (ValueError, singular.cholesky),
        (ValueError, lambda: tf.linalg.LinearOperatorDiag([1.0], is_self_adjoint=False)),
        (ValueError, lambda: tf.linalg.LinearOperatorIdentity(-1)),
        (invalid, singular.assert_non_singular),
        (invalid, singular.assert_self_adjoint),
        (invalid, tf.linalg.LinearOperatorDiag([1.0, -1.0]).assert_positive_definite),
    ]:
        with pytest.raises(kind):
            call()


@pytest.mark.parametrize("steps", [2, 20])
def test_conjugate_gradient(oracle, steps):
    def solve(tf, m):
        preconditioner = tf.linalg.LinearOperatorDiag(1 / tf.linalg.diag_part(m))
        arguments = definite(tf.linalg, m), m[0, 0], preconditioner
        return tf.linalg.experimental.conjugate_gradient(*arguments, max_iter=steps)[:2]

    m = matrices(np.float64)
    expected = list(map(np.asarray, solve(oracle, oracle.constant(m))))
    for run in (solve, tb.function(solve)):
        assert_same(list(map(np.asarray, run(tb, tb.constant(m)))), expected, 100)


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_circulant_multiplies_spectra(tf, depth):
    spectrum = floats(2, *[3, 2, 2][:depth], low=1, high=2, dtype=np.complex128)
    kind = getattr(tf.linalg, "LinearOperatorCirculant" + ["", "2D", "3D"][depth - 1])
    operator, axes = kind(spectrum, tf.complex128), tuple(range(-depth, 0))
    grid = floats(*spectrum.shape[1:], dtype=np.complex128)
    product = np.fft.ifftn(spectrum * np.fft.fftn(grid), axes=axes).reshape(2, -1)
    np.testing.assert_allclose(operator.matvec(grid.ravel()), product)
    np.testing.assert_allclose(operator.solvevec(product)[1], grid.ravel())
    dense = operator.to_dense().numpy()
    np.testing.assert_allclose(operator.H.to_dense(), adjoint(dense), atol=1e-12)
    np.testing.assert_allclose(operator.determinant(), np.linalg.det(dense))
    np.testing.assert_allclose(operator.trace(), dense.trace(0, -2, -1))
    np.testing.assert_allclose(operator.convolution_kernel().numpy().reshape(2, -1), dense[..., 0])


def test_zeros_broadcast_their_batch(tf):
    zeros = tf.linalg.LinearOperatorZeros(2, 3, [4], is_self_adjoint=False, is_square=False)
    assert zeros.shape == [4, 2, 3]
    np.testing.assert_array_equal(
        zeros.matmul(tf.ones([3, 5])), np.zeros((4, 2, 5), "f"), strict=True
    )


def test_zeros_that_are_said_to_be_square_must_be(tf):
    with pytest.raises(ValueError, match="is_square"):
        tf.linalg.LinearOperatorZeros(2, 3)


def test_a_permutation_takes_unknown_ranks(tf):
    @tf.function(input_signature=[tf.TensorSpec(None, tf.int32), tf.TensorSpec(None)])
    def permuted(perm, x):
        return tf.linalg.LinearOperatorPermutation(perm).matmul(x)

    assert permuted([[1, 0], [0, 1]], [[1.0], [2.0]]).numpy().tolist() == [[[2], [1]], [[1], [2]]]
