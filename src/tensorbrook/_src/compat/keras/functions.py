"""Private and experimental functions of TensorFlow's that Keras calls."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any

import ml_dtypes

from tensorbrook._src.core import dtypes, mode, nest, settings, shapes
from tensorbrook._src.core.conversion import convert_alike, convert_to_indices, convert_to_tensor
from tensorbrook._src.core.devices import config as device_config
from tensorbrook._src.core.specs import TensorSpec, TypeSpec
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import casts, clipping, creation, gathering, matmul, selection, shaping
from tensorbrook._src.ops.extensions.types import SAVED_SPECS
from tensorbrook._src.ops.ragged.spec import RaggedTensorSpec
from tensorbrook._src.ops.sparse import arrays as sparse
from tensorbrook._src.ops.sparse.tensor import SparseTensor, SparseTensorSpec

# What a DTensor layout calls an axis that is not divided.
UNSHARDED = "unsharded"
_SPECS = {f"tf.{each.__name__}": each for each in (TensorSpec, SparseTensorSpec, RaggedTensorSpec)}


def _reset_context() -> None:
    """Go back to one logical CPU."""
    device_config.set_logical_device_configuration(device_config.CPU, [])


def eager_mode() -> AbstractContextManager[None]:
    """Run ops at once in this scope, even while a function is traced."""
    return mode.using(mode.EAGER)


def tf2_enabled() -> bool:
    """Whether TensorFlow 2's behaviour is on, as it always is here."""
    return True


def is_op_determinism_enabled() -> bool:
    """Whether `enable_op_determinism` has been called."""
    return settings.op_determinism


def disable_op_determinism() -> None:
    """Undo `enable_op_determinism`."""
    settings.op_determinism = False


def lookup(name: str) -> type[TypeSpec]:
    """The class of specs that saved files know by `name`."""
    if (found := (_SPECS | SAVED_SPECS).get(name)) is None:
        raise ValueError(f"no kind of TypeSpec is named {name!r}")
    return found


def get_name(cls: type) -> str:
    """The name by which saved files know a class of specs."""
    for name, spec in (_SPECS | SAVED_SPECS).items():
        if spec is cls:
            return name
    raise ValueError(f"{cls!r} has no name in saved files")


def compute_batch_size(dataset: Any) -> Tensor:
    """The size of a dataset's batches, or -1 if neither its spec nor its last stage tells."""
    sizes = {spec.shape[0] for spec in nest.flatten(dataset.element_spec)}
    size = getattr(dataset, "_batch_size", -1) if None in sizes or len(sizes) != 1 else sizes.pop()
    return convert_to_tensor(size, dtypes.int64)


def finfo(dtype: Any) -> Any:
    """The limits of a floating-point dtype."""
    return ml_dtypes.finfo(dtypes.as_dtype(dtype).numpy)


def dynamic_update_slice(input: Any, update: Any, indices: Any, name: str | None = None) -> Tensor:
    """`input` with the block at `indices` replaced. A block that would stick out is moved in."""
    input, update = convert_alike([input, update])
    starts = casts.cast(convert_to_indices(indices), dtypes.int32)
    rank = input.ndim
    if rank is None or update.ndim != rank or not shapes.compatible(starts.dims, (rank,)):
        raise ValueError(
            f"an update of shape {update.shape} at indices of shape {starts.shape} does not fit "
            f"a tensor of shape {input.shape}"
        )
    if 0 in update.shape:
        return input
    sizes, block, inside = shaping.shape(input), shaping.shape(update), convert_to_tensor(True)
    starts = clipping.clip_by_value(starts, 0, sizes - block)
    for axis, (size, extent) in enumerate(zip(input.shape, update.shape)):
        if size is not None and extent is not None and extent >= size:
            if extent > size:
                raise ValueError(f"an update of shape {update.shape} exceeds shape {input.shape}")
            continue
        offsets = creation.range_(sizes[axis]) - starts[axis]
        nearest = clipping.clip_by_value(offsets, 0, block[axis] - 1)
        update = gathering.gather(update, nearest, axis=axis)
        inside &= shaping.reshape(offsets == nearest, [-1] + [1] * (rank - axis - 1))
    return selection.where(inside, update, input, name)


def sparse_tensor_to_csr_sparse_matrix(indices: Any, values: Any, dense_shape: Any) -> SparseTensor:
    """An operand for `sparse_matrix_sparse_mat_mul`."""
    return sparse.reorder(SparseTensor(indices, values, dense_shape))


def sparse_matrix_sparse_mat_mul(a: SparseTensor, b: SparseTensor, type: Any) -> SparseTensor:
    """The product, with an entry wherever two entries meet. It is computed densely."""
    product = matmul.matmul(sparse.to_dense(a), sparse.to_dense(b))
    left, right = (x.with_values(creation.ones_like(x.values, dtypes.float32)) for x in (a, b))
    indices = selection.where(matmul.matmul(sparse.to_dense(left), sparse.to_dense(right)) > 0)
    values = convert_to_tensor(gathering.gather_nd(product, indices), type)
    return SparseTensor(indices, values, shaping.shape(product, dtypes.int64))


def csr_sparse_matrix_to_sparse_tensor(sparse_matrix: SparseTensor, type: Any) -> SparseTensor:
    """A result of `sparse_matrix_sparse_mat_mul`, as indices, values and a dense shape."""
    return sparse_matrix.with_values(convert_to_tensor(sparse_matrix.values, type))
