"""Functions that TensorFlow 2 no longer has."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorbrook._src.compat.v1 import variables
from tensorbrook._src.core import dtypes, errors, static
from tensorbrook._src.core.conversion import convert_alike, convert_to_indices, convert_to_tensor
from tensorbrook._src.core.indexed_slices import IndexedSlices
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.formats.graphs.composed import arrays
from tensorbrook._src.formats.graphs.requests import SparseTensorValue
from tensorbrook._src.ops import arithmetic, gathering, matmul, quotients, scopes, shaping
from tensorbrook._src.ops.image import geometry, resize_ops
from tensorbrook._src.ops.nn import activations
from tensorbrook._src.ops.sparse.arrays import SPARSE_TO_DENSE
from tensorbrook._src.ops.sparse.tensor import SparseTensor
from tensorbrook._src.ops.strings import numbers, splitting
from tensorbrook._src.runtime import printing
from tensorbrook._src.state.variable import Variable


def _kept_or_converted(kind: type, value: Any, dtype: Any, name: str | None) -> Any:
    if not isinstance(value, kind):
        return convert_to_tensor(value, dtype, name=name)
    own = value.dtype  # type: ignore[attr-defined]
    if dtype is not None and dtypes.as_dtype(dtype) is not own:
        error = RuntimeError if kind is SparseTensor else ValueError
        raise error(f"a {kind.__name__} of {own.name} cannot become {dtypes.as_dtype(dtype).name}")
    return value


def convert_to_tensor_or_sparse_tensor(value: Any, dtype: Any = None, name: Any = None) -> Any:
    """As `convert_to_tensor`, but a sparse tensor, or the value of one, is a sparse tensor."""
    if isinstance(value, SparseTensorValue):
        value = SparseTensor(*value)
    return _kept_or_converted(SparseTensor, value, dtype, name)


def convert_to_tensor_or_indexed_slices(value: Any, dtype: Any = None, name: Any = None) -> Any:
    """As `convert_to_tensor`, but IndexedSlices stay as they are."""
    return _kept_or_converted(IndexedSlices, value, dtype, name)


def div(x: Any, y: Any, name: str | None = None) -> Tensor:
    """Python 2's division: the quotient of integers is rounded down."""
    x, y = convert_alike([x, y])
    return (quotients.floordiv if x.dtype.is_integer else arithmetic.realdiv)(x, y, name)


def batch_gather(params: Any, indices: Any, name: str | None = None) -> Tensor:
    """`gather` along the last axis of `indices`, whose other axes are a batch."""
    indices = convert_to_tensor(indices)
    if indices.ndim is None:
        raise ValueError("batch_gather needs indices of a known rank")
    return gathering.gather(params, indices, batch_dims=indices.ndim - 1, name=name)


def setdiff1d(x: Any, y: Any, index_dtype: Any = dtypes.int32, name: str | None = None) -> Any:
    """The items of `x` that are not in `y`, and their positions."""
    with scopes.name_scope(name or "ListDiff"):
        return tuple(arrays.difference(*convert_alike([x, y]), out_idx=index_dtype))


def sparse_to_dense(
    sparse_indices: Any,
    output_shape: Any,
    sparse_values: Any,
    default_value: Any = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """A tensor of `default_value`, with `sparse_values` at `sparse_indices`."""
    inputs = (
        *convert_alike([sparse_indices, output_shape]),
        *convert_alike([sparse_values, default_value]),
    )
    return SPARSE_TO_DENSE(*inputs, validate_indices=validate_indices, name=name)


def xw_plus_b(x: Any, weights: Any, biases: Any, name: str | None = None) -> Tensor:
    """`x @ weights + biases`."""
    return activations.bias_add(matmul.matmul(x, weights), biases, name=name or "xw_plus_b")


def Print(
    input_: Any,
    data: Any,
    message: str | None = None,
    first_n: int | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`input_`, after `message` and `data` have been written to the standard error stream."""
    errors.reject("Print", first_n=None if first_n == -1 else first_n)
    shown = numbers.format_("[{}]" * len(data), list(data), summarize=summarize or 3)
    printed = printing.print_((message or "") + shown)
    with scopes.control_dependencies([] if printed is None else [printed]):
        return shaping.identity(input_, name or "Print")


def _split_as(result_type: str, op: Any, strings: Any, separator: Any, **attrs: Any) -> Any:
    if result_type == "RaggedTensor":
        return splitting.split_by(op, strings, separator, **attrs)
    if result_type != "SparseTensor":
        raise ValueError(f"result_type must be SparseTensor or RaggedTensor, not {result_type!r}")
    inputs = (convert_to_tensor(each, dtypes.string) for each in (strings, separator))
    return SparseTensor(*op(*inputs, **attrs))


def string_split(
    source: Any,
    sep: Any = None,
    skip_empty: bool = True,
    delimiter: Any = None,
    result_type: str = "SparseTensor",
    name: str | None = None,
) -> Any:
    """The tokens of a vector of strings, which end at any byte of `sep`, by default a space."""
    sep = next(each for each in (sep, delimiter, " ") if each is not None)
    return _split_as(
        result_type, splitting.STRING_SPLIT, source, sep, skip_empty=skip_empty, name=name
    )


def split(
    input: Any = None,
    sep: Any = None,
    maxsplit: int = -1,
    result_type: str = "SparseTensor",
    source: Any = None,
    name: str | None = None,
) -> Any:
    """As `tf.strings.split`, but a scalar counts as a vector and the result may be sparse."""
    strings = convert_to_tensor(source if input is None else input, dtypes.string)
    strings = strings[None] if strings.ndim == 0 else strings
    if result_type == "SparseTensor" and strings.ndim not in (1, None):
        return splitting.split(strings, sep, maxsplit, name).to_sparse()
    op, sep = splitting.STRING_SPLIT_V2, "" if sep is None else sep
    return _split_as(result_type, op, strings, sep, maxsplit=maxsplit, name=name)


def _scatter(method: str, locks: bool = False) -> Callable[..., Any]:
    def scatter(
        ref: Variable, indices: Any, updates: Any, use_locking: bool = locks, name: Any = None
    ) -> Any:
        if "_nd_" in method:
            return getattr(ref, method)(indices, updates, name=name)
        slices = IndexedSlices(convert_to_tensor(updates, ref.dtype), convert_to_indices(indices))
        return getattr(ref, method)(slices, name=name)

    scatter.__doc__ = f"The variable's method `{method}`."
    return scatter


scatter_update = _scatter("scatter_update", locks=True)
scatter_add, scatter_sub = _scatter("scatter_add"), _scatter("scatter_sub")
scatter_mul, scatter_div = _scatter("scatter_mul"), _scatter("scatter_div")
scatter_min, scatter_max = _scatter("scatter_min"), _scatter("scatter_max")
scatter_nd_update = _scatter("scatter_nd_update", locks=True)
scatter_nd_add, scatter_nd_sub = _scatter("scatter_nd_add"), _scatter("scatter_nd_sub")


def all_variables() -> list[Variable]:
    """The older name of `global_variables`."""
    return variables.global_variables()


class ResizeMethod:
    """The numbers that the older `resize` takes as its method."""

    BILINEAR, NEAREST_NEIGHBOR, BICUBIC, AREA = range(4)


def _resizer(op: Any) -> Callable[..., Tensor]:
    def resize(
        images: Any,
        size: Any,
        align_corners: bool = False,
        name: str | None = None,
        half_pixel_centers: bool = False,
    ) -> Tensor:
        """Resample a batch. By default a pixel lies at its top left corner, not at its centre."""
        centred = {"half_pixel_centers": True} if half_pixel_centers else {}
        inputs = convert_to_tensor(images), convert_to_tensor(size, dtypes.int32)
        return op(*inputs, align_corners=align_corners, **centred, name=name)

    return resize


resize_bilinear, resize_bicubic = _resizer(resize_ops.BILINEAR), _resizer(resize_ops.BICUBIC)
resize_nearest_neighbor, resize_area = _resizer(resize_ops.NEAREST), _resizer(resize_ops.AREA)
_RESIZERS: dict[Any, Callable[..., Tensor]] = {
    **dict.fromkeys((ResizeMethod.BILINEAR, "bilinear"), resize_bilinear),
    **dict.fromkeys((ResizeMethod.NEAREST_NEIGHBOR, "nearest"), resize_nearest_neighbor),
    **dict.fromkeys((ResizeMethod.BICUBIC, "bicubic"), resize_bicubic),
    **dict.fromkeys((ResizeMethod.AREA, "area"), resize_area),
}


def resize_images(
    images: Any,
    size: Any,
    method: Any = ResizeMethod.BILINEAR,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resample an image or a batch. One that is known to have the size stays as it is."""
    if method not in _RESIZERS:
        raise ValueError(f"there is no resize method {method!r}")
    x, size = geometry.resizing_inputs(images, size, preserve_aspect_ratio)
    if static.ints(size) == tuple(x.shape[-3:-1]):
        return x
    return geometry.as_batch(lambda batch: _RESIZERS[method](batch, size, align_corners, name), x)
