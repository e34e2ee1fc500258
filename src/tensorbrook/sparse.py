"""tf.sparse."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.ops.sparse.arrays import (
        concat as concat,
        expand_dims as expand_dims,
        eye as eye,
        from_dense as from_dense,
        map_values as map_values,
        mask as mask,
        reorder as reorder,
        reset_shape as reset_shape,
        retain as retain,
        slice_ as slice,
        split as split,
        to_dense as to_dense,
        to_indicator as to_indicator,
        transpose as transpose,
    )
    from tensorbrook._src.ops.sparse.counting import bincount as bincount
    from tensorbrook._src.ops.sparse.crosses import cross as cross, cross_hashed as cross_hashed
    from tensorbrook._src.ops.sparse.filling import fill_empty_rows as fill_empty_rows
    from tensorbrook._src.ops.sparse.math import (
        add as add,
        maximum as maximum,
        minimum as minimum,
        reduce_max as reduce_max,
        reduce_sum as reduce_sum,
        sampled_addmm as sampled_addmm,
        softmax as softmax,
    )
    from tensorbrook._src.ops.sparse.products import (
        segment_mean as segment_mean,
        segment_sqrt_n as segment_sqrt_n,
        segment_sum as segment_sum,
        sparse_dense_matmul as sparse_dense_matmul,
    )
    from tensorbrook._src.ops.sparse.reshaping import reshape as reshape
    from tensorbrook._src.ops.sparse.tensor import SparseTensor as SparseTensor

__getattr__, __dir__ = _namespace.lazy(__name__)
