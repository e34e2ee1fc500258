"""tf.compat.v1.config.threading."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.core.config import (
        get_inter_op_parallelism_threads as get_inter_op_parallelism_threads,
        get_intra_op_parallelism_threads as get_intra_op_parallelism_threads,
        set_inter_op_parallelism_threads as set_inter_op_parallelism_threads,
        set_intra_op_parallelism_threads as set_intra_op_parallelism_threads,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)
