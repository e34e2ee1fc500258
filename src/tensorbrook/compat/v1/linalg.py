"""tf.compat.v1.linalg."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.compat.v1.reordered import norm as norm
    from tensorbrook._src.linear_operators.base import LinearOperator as LinearOperator
    from tensorbrook._src.linear_operators.circulant import (
        LinearOperatorCirculant as LinearOperatorCirculant,
        LinearOperatorCirculant2D as LinearOperatorCirculant2D,
        LinearOperatorCirculant3D as LinearOperatorCirculant3D,
    )
    from tensorbrook._src.linear_operators.derived import (
        LinearOperatorAdjoint as LinearOperatorAdjoint,
        LinearOperatorComposition as LinearOperatorComposition,
        LinearOperatorInversion as LinearOperatorInversion,
    )
    from tensorbrook._src.linear_operators.patterned import (
        LinearOperatorHouseholder as LinearOperatorHouseholder,
        LinearOperatorPermutation as LinearOperatorPermutation,
        LinearOperatorToeplitz as LinearOperatorToeplitz,
        LinearOperatorTridiag as LinearOperatorTridiag,
        LinearOperatorZeros as LinearOperatorZeros,
    )
    from tensorbrook._src.linear_operators.stored import (
        LinearOperatorDiag as LinearOperatorDiag,
        LinearOperatorFullMatrix as LinearOperatorFullMatrix,
        LinearOperatorIdentity as LinearOperatorIdentity,
        LinearOperatorLowerTriangular as LinearOperatorLowerTriangular,
        LinearOperatorScaledIdentity as LinearOperatorScaledIdentity,
    )
    from tensorbrook._src.linear_operators.structured import (
        LinearOperatorBlockDiag as LinearOperatorBlockDiag,
        LinearOperatorKronecker as LinearOperatorKronecker,
        LinearOperatorLowRankUpdate as LinearOperatorLowRankUpdate,
    )
    from tensorbrook._src.ops.clipping import global_norm as global_norm
    from tensorbrook._src.ops.creation import eye as eye
    from tensorbrook._src.ops.einsum import einsum as einsum
    from tensorbrook._src.ops.linalg.banded import (
        eigh_tridiagonal as eigh_tridiagonal,
        tridiagonal_matmul as tridiagonal_matmul,
        tridiagonal_solve as tridiagonal_solve,
    )
    from tensorbrook._src.ops.linalg.determinants import (
        det as det,
        logdet as logdet,
        slogdet as slogdet,
    )
    from tensorbrook._src.ops.linalg.diagonals import (
        diag as diag,
        diag_part as diag_part,
        set_diag as set_diag,
        tensor_diag as tensor_diag,
        tensor_diag_part as tensor_diag_part,
    )
    from tensorbrook._src.ops.linalg.factorizations import (
        cholesky as cholesky,
        lu as lu,
        lu_matrix_inverse as lu_matrix_inverse,
        lu_reconstruct as lu_reconstruct,
        lu_solve as lu_solve,
        qr as qr,
    )
    from tensorbrook._src.ops.linalg.functions import expm as expm, logm as logm, sqrtm as sqrtm
    from tensorbrook._src.ops.linalg.matrices import (
        adjoint as adjoint,
        band_part as band_part,
        cross as cross,
        matrix_transpose as matrix_transpose,
        matrix_transpose as transpose,
        trace as trace,
    )
    from tensorbrook._src.ops.linalg.norms import (
        l2_normalize as l2_normalize,
        normalize as normalize,
    )
    from tensorbrook._src.ops.linalg.solvers import (
        cholesky_solve as cholesky_solve,
        inv as inv,
        lstsq as lstsq,
        matrix_rank as matrix_rank,
        pinv as pinv,
        solve as solve,
        triangular_solve as triangular_solve,
    )
    from tensorbrook._src.ops.linalg.spectra import eigh as eigh, eigvalsh as eigvalsh, svd as svd
    from tensorbrook._src.ops.matmul import (
        matmul as matmul,
        matvec as matvec,
        tensordot as tensordot,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)
