"""tf.ragged."""

from tensorbrook._src import namespace as _namespace
from tensorbrook._src.ops.ragged import arrays as _ragged_arrays
from tensorbrook._src.ops.ragged.arrays import (
    stack as stack,
    stack_dynamic_partitions as stack_dynamic_partitions,
)
from tensorbrook._src.ops.ragged.converting import constant as constant
from tensorbrook._src.ops.ragged.indexing import boolean_mask as boolean_mask
from tensorbrook._src.ops.ragged.mapping import map_flat_values as map_flat_values
from tensorbrook._src.ops.ragged.partition import (
    row_splits_to_segment_ids as row_splits_to_segment_ids,
    segment_ids_to_row_splits as segment_ids_to_row_splits,
)
from tensorbrook._src.ops.sparse import crosses as _sparse_crosses

cross = _sparse_crosses.ragged_cross
cross_hashed = _sparse_crosses.ragged_cross_hashed
range = _ragged_arrays.range_

__getattr__, __dir__ = _namespace.lazy(__name__)
