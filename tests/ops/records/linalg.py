import numpy as np

from tests.ops.harness import Record, Sample, bools, floats, ints


def matrix(*shape, dtype=np.float32):
    """Well conditioned."""
    x = floats(*shape, low=-1, high=1, dtype=dtype, seed=3)
    return (x + 3 * np.eye(*shape[-2:])).astype(dtype)


def interpreted(name, samples, errors=(), **options):
    Record(f"linalg.{name}", samples, list(errors), compiled=False, tolerance=4, **options)


def gram(tf, a):
    return tf.matmul(a, a, adjoint_b=True)


X, Z, RHS = floats(2, 3, 4), matrix(3, 3, dtype=np.complex128), floats(2, 3, 2, seed=4)
Z_RHS = floats(3, 2, dtype=np.complex128, seed=4)
SQUARES = [Sample(matrix(2, 3, 3)), Sample(Z), Sample(floats(0, 2, 2))]
OBLONGS = [Sample(matrix(2, 4, 2)), Sample(matrix(2, 3, dtype=np.complex128)), SQUARES[0]]
NOT_SQUARE, VECTOR = Sample(floats(2, 3)), Sample(floats(3))
SINGULAR = np.float32([[2, 6], [1, 3]])

for name in ("matrix_transpose", "adjoint", "trace"):
    Record(f"linalg.{name}", [Sample(X), Sample(Z), Sample(ints(0, 2))], [VECTOR])
Record(
    "linalg.band_part",
    [Sample(X, -1, 0), Sample(X, 0, 1), Sample(bools(3, 2), np.array(1), np.array(-1))],
    [Sample(X, 4, 0), Sample(floats(3), 0, 0)],
)
Record("linalg.cross", [Sample(floats(2, 3, seed=2), floats(2, 3, seed=1))], [Sample(X, X)])
Record(
    "linalg.diag",
    [
        Sample(floats(2, 3)),
        Sample(ints(1, 2), k=-1, num_cols=4, padding_value=7),
        Sample(X, k=(-1, 1)),
        Sample(X, k=(0, 2), num_cols=5, align="LEFT_RIGHT"),
        Sample(floats(0)),
    ],
    [Sample(floats()), Sample(X, k=(0, 1)), Sample(X, num_rows=2)],
)
Record(
    "linalg.diag_part",
    [Sample(X), Sample(X, k=2), Sample(X, k=(-2, 3), padding_value=9.0), Sample(bools(0, 2))],
    [VECTOR, Sample(X, k=4), Sample(X, k=(1, 0))],
)
Record(
    "linalg.set_diag",
    [
        Sample(X, floats(2, 3)),
        Sample(floats(3, 2), floats(2)),
    ],
    [Sample(X, floats(2, 4))],
    # TensorFlow cannot trace a band with an unknown batch size.
    kinks=[Sample(X, floats(2, 4, 3), k=(-1, 2), align="RIGHT_RIGHT")],
)
Record("linalg.tensor_diag", [VECTOR, NOT_SQUARE, Sample(ints(0))], [Sample(floats())])
Record("linalg.tensor_diag_part", [Sample(floats(2, 3, 2, 3)), Sample(ints(2, 2))], [NOT_SQUARE])

Record(
    "norm",
    [
        *(Sample(X, order) for order in ("euclidean", 1, 2.5, np.inf)),
        Sample(X, 2, -1, True),
        *(Sample(X, order, (2, 0)) for order in ("fro", 1, np.inf)),
        Sample(Z, axis=0),
    ],
    [Sample(X, 0), Sample(X, "fro"), Sample(X, 3, [0, 1]), Sample(X, axis=[0]), Sample(ints(2))],
)
interpreted("norm", [Sample(X, 2, (0, -1)), Sample(X, 2, (2, 1), True)], may_be_unknown="sizes")
Record("linalg.normalize", [Sample(X), Sample(X, 1, -1)])
Record("math.l2_normalize", [Sample(X + 1), Sample(X + 1, [1, 2]), Sample(Z, 0), Sample(X, 0, 9.0)])

Record(
    "linalg.inv",
    [*SQUARES, Sample(Z, True), Sample(matrix(3, 3), True)],
    [NOT_SQUARE, Sample(SINGULAR), Sample(ints(2, 2))],
    tolerance=4,
)
Record("linalg.det", [*SQUARES[::2], Sample(matrix(1, 1))], [NOT_SQUARE, VECTOR], tolerance=4)
interpreted(
    "det(singular or complex)",
    [
        Sample(Z),
        Sample(np.stack([SINGULAR, matrix(2, 2)])),
        Sample(np.diag(np.complex64([0, 1j, 2]))),
        Sample(np.diag(np.float64([0, 1, 2, 1, 1, 1, 1]))),
    ],
    function=lambda tf, a: tf.linalg.det(a),
    gradient_order=1,
    differs={"gradient_matches_tensorflow": "TensorFlow fails or is wrong for these"},
)
Record("linalg.slogdet", [SQUARES[0], Sample(-matrix(3, 3))], [NOT_SQUARE], tolerance=4)
interpreted("logdet", SQUARES[:2], function=lambda tf, a: tf.linalg.logdet(gram(tf, a)))
interpreted("cholesky", SQUARES, function=lambda tf, a: tf.linalg.cholesky(gram(tf, a)))
SYSTEMS = [Sample(matrix(2, 3, 3), RHS), Sample(Z, Z_RHS)]
Record(
    "linalg.solve",
    [*SYSTEMS, Sample(Z, Z_RHS, True)],
    [Sample(SINGULAR, floats(2, 1)), Sample(matrix(3, 3), RHS), Sample(matrix(2, 2), floats(3, 1))],
    tolerance=4,
)
interpreted(
    "triangular_solve",
    [
        Sample(matrix(3, 3), RHS),
        Sample(matrix(2, 3, 3), RHS[0], False),
        Sample(Z, Z_RHS, True, True),
        Sample(matrix(35, 35, dtype=np.float64), floats(35, 1, dtype=np.float64), False, True),
    ],
    [Sample(floats(2, 3), floats(2, 1))],
)
interpreted("cholesky_solve", SYSTEMS)
interpreted(
    "lstsq",
    [Sample(matrix(2, 3, 2), RHS), Sample(matrix(3, 4), RHS[0], 0.5), Sample(Z, Z_RHS)],
)
interpreted(
    "lstsq(slow)",
    [Sample(SINGULAR, floats(2, 1)), Sample(matrix(2, 3, 2), RHS)],
    function=lambda tf, a, b: tf.linalg.lstsq(a, b, fast=False),
    gradient_order=0,
)
interpreted("pinv", [OBLONGS[0], Sample(matrix(2, 3))], [VECTOR, Sample(ints(2, 2))])
interpreted("matrix_rank", [Sample(SINGULAR), Sample(X), Sample(X, 2.0)], gradient_order=0)

interpreted("qr", [*OBLONGS, Sample(Z)], [VECTOR])
interpreted(
    "lu", [Sample(floats(2, 4, 4)), Sample(Z, "int64")], [Sample(SINGULAR)], gradient_order=0
)
FACTORS = matrix(2, 3, 3), np.int32([[1, 2, 0], [0, 2, 1]])
interpreted("lu_solve", [Sample(*FACTORS, RHS)], may_be_unknown="sizes")
interpreted("lu_reconstruct", [Sample(*FACTORS)])
interpreted("lu_matrix_inverse", [Sample(*FACTORS)])


def svd_without_signs(tf, a, **options):
    s, u, v = tf.linalg.svd(a, **options)
    first = tf.matmul(u[..., :1], v[..., :1], adjoint_b=True)
    return s, first, tf.abs(u), tf.abs(v)


def eigen_without_signs(name):
    def function(tf, a):
        e, v = getattr(tf.linalg, name)(a)
        return e, tf.abs(v)

    return function


interpreted("svd", OBLONGS, [VECTOR], function=svd_without_signs)
interpreted("svd(full)", [Sample(matrix(3, 2), full_matrices=True)], function=svd_without_signs)
interpreted("svd(values)", OBLONGS, function=lambda tf, a: tf.linalg.svd(a, compute_uv=False))
interpreted("eigh", SQUARES[:2], [NOT_SQUARE], function=eigen_without_signs("eigh"))
interpreted("eigvalsh", SQUARES[:2])
SPREAD = [Sample(np.float32([[[1, 2], [3, 4]], [[1, 2], [-3, 1]]])), Sample(Z)]
interpreted("eig", SPREAD, [NOT_SQUARE], function=eigen_without_signs("eig"))
interpreted("eigvals", SPREAD)
interpreted("expm", SQUARES[:2])
interpreted("sqrtm", [SQUARES[0]], [NOT_SQUARE])
interpreted("logm", [Sample(Z)], [SQUARES[0]], gradient_order=0)

COMPACT = floats(2, 3, 3, low=-3, high=3, seed=2)
TRIDIAGONAL = [Sample(COMPACT, RHS), Sample(matrix(3, 3), RHS[0], "matrix")]
Record("linalg.tridiagonal_matmul", [*TRIDIAGONAL, Sample(list(COMPACT[0]), RHS[0], "sequence")])
interpreted(
    "tridiagonal_solve",
    [
        *TRIDIAGONAL,
        Sample([floats(4), floats(5), floats(4, seed=1)], floats(5, seed=1), "sequence"),
        Sample(matrix(3, 3) + 1, RHS[0].T, transpose_rhs=True, partial_pivoting=False),
    ],
    [Sample(floats(2, 3), floats(3)), Sample(COMPACT, floats(2, 4, 1))],
    may_be_unknown="sizes",
)
interpreted(
    "banded_triangular_solve",
    [
        Sample(floats(2, 3, low=1), RHS),
        Sample(floats(2, 3, low=1), RHS[0], False, True),
    ],
)
interpreted(
    "eigh_tridiagonal",
    [Sample(floats(4), floats(3), True, *choice) for choice in ["a", ("i", (1, 2)), ("v", (0, 9))]],
    gradient_order=0,
    may_be_unknown="nothing",
)
