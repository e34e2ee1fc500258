"""tf.compat.v1.sparse."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.compat.placeholders import sparse_placeholder as placeholder
    from tensorbrook._src.compat.v1.functions import sparse_concat as concat
    from tensorbrook._src.compat.v1.reordered import (
        sparse_add as add,
        sparse_reduce_sum as reduce_sum,
    )
    from tensorbrook._src.ops.sparse.arrays import (
        expand_dims as expand_dims,
        eye as eye,
        from_dense as from_dense,
        mask as mask,
        reorder as reorder,
        reset_shape as reset_shape,
        retain as retain,
        slice_ as slice,
        to_dense as to_dense,
        to_indicator as to_indicator,
        transpose as transpose,
    )
    from tensorbrook._src.ops.sparse.counting import bincount as bincount
    from tensorbrook._src.ops.sparse.crosses import cross as cross, cross_hashed as cross_hashed
    from tensorbrook._src.ops.sparse.filling import fill_empty_rows as fill_empty_rows
    from tensorbrook._src.ops.sparse.math import (
        maximum as maximum,
        minimum as minimum,
        softmax as softmax,
    )
    from tensorbrook._src.ops.sparse.products import (
        sparse_dense_matmul as matmul,
        sparse_dense_matmul as sparse_dense_matmul,
    )
    from tensorbrook._src.ops.sparse.reshaping import reshape as reshape
    from tensorbrook._src.ops.sparse.tensor import SparseTensor as SparseTensor

__getattr__, __dir__ = _namespace.lazy(__name__)
