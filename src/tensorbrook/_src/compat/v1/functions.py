"""Functions whose parameters have changed since TensorFlow 1."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorbrook._src.autodiff import symbolic
from tensorbrook._src.compat.v1.adapting import older
from tensorbrook._src.core import conversion, dtypes, mode, shapes
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.formats.graphs.composed import basics
from tensorbrook._src.ops import (
    casts,
    creation,
    gathering,
    layout,
    reductions,
    scopes,
    selection,
    shaping,
    sorting,
)
from tensorbrook._src.ops.io import examples
from tensorbrook._src.ops.nn import (
    convolution,
    dropout as dropouts,
    embedding,
    normalization,
    pooling,
    softmax as softmaxes,
)
from tensorbrook._src.ops.random import choosing
from tensorbrook._src.ops.sparse import arrays as sparse_arrays
from tensorbrook._src.runtime import callbacks
from tensorbrook._src.tracing.control_flow import branches, loops

_REDUCTION = "input_tensor axis=None keepdims=None name=None reduction_indices=None keep_dims=None"
reduce_all = older(reductions.reduce_all, _REDUCTION)
reduce_any = older(reductions.reduce_any, _REDUCTION)
reduce_max = older(reductions.reduce_max, _REDUCTION)
reduce_mean = older(reductions.reduce_mean, _REDUCTION)
reduce_min = older(reductions.reduce_min, _REDUCTION)
reduce_prod = older(reductions.reduce_prod, _REDUCTION)
reduce_sum = older(reductions.reduce_sum, _REDUCTION)
_EXTREME = "input axis=None name=None dimension=None output_type=int64"
argmax = older(reductions.argmax, _EXTREME)
argmin = older(reductions.argmin, _EXTREME)


def constant(
    value: Any,
    dtype: Any = None,
    shape: Any = None,
    name: str = "Const",
    verify_shape: bool = False,
) -> Tensor:
    """As `tf.constant`, but in a graph the last value is repeated as often as `shape` needs."""
    if shape is None or mode.executing_eagerly():
        return conversion.constant(value, dtype, shape, name)
    array, dims = (
        conversion.to_array(value, dtype and dtypes.as_dtype(dtype)),
        shapes.as_dims(shape) or (),
    )
    if verify_shape and array.shape != dims:
        raise TypeError(
            f"a value of shape {shapes.show(array.shape)} was given for {shapes.show(dims)}"
        )
    count = math.prod(dims)
    if array.size > max(count, 1):
        raise ValueError(f"Too many elements: {array.size} values do not fit {shapes.show(dims)}")
    if 1 < array.size < count:
        array = array.ravel()[np.minimum(np.arange(count), array.size - 1)]
    return conversion.constant(array, None, dims, name)


convert_to_tensor = older(
    conversion.convert_to_tensor, "value dtype=None name=None preferred_dtype=None dtype_hint=None"
)
ones_like = older(creation.ones_like, "tensor dtype=None name=None optimize=True")
zeros_like = older(creation.zeros_like, "tensor dtype=None name=None optimize=True")
shape = older(shaping.shape, "input name=None out_type=None")
size = older(shaping.size, "input name=None out_type=None")
expand_dims = older(shaping.expand_dims, "input axis=None name=None dim=None")
squeeze = older(shaping.squeeze, "input axis=None name=None squeeze_dims=None")
transpose = older(layout.transpose, "a perm=None name='transpose' conjugate=False")
pad = older(layout.pad, "tensor paddings mode='CONSTANT' name=None constant_values=0")
gather = older(
    gathering.gather, "params indices validate_indices=None name=None axis=None batch_dims=0"
)
gather_nd = older(
    gathering.gather_nd, "params indices name=None batch_dims=0 bad_indices_policy=''"
)
boolean_mask = older(selection.boolean_mask, "tensor mask name='boolean_mask' axis=None")
cond = older(
    branches.cond, "pred true_fn=None false_fn=None strict=False name=None fn1=None fn2=None"
)
while_loop = older(
    loops.while_loop,
    "cond body loop_vars shape_invariants=None parallel_iterations=10 back_prop=True "
    "swap_memory=False name=None maximum_iterations=None return_same_structure=False",
)
gradients = older(
    symbolic.gradients,
    "ys xs grad_ys=None name='gradients' colocate_gradients_with_ops=False gate_gradients=False "
    "aggregation_method=None stop_gradients=None unconnected_gradients=NONE",
)

softmax = older(softmaxes.softmax, "logits axis=None name=None dim=None")
log_softmax = older(softmaxes.log_softmax, "logits axis=None name=None dim=None")
softmax_cross_entropy_with_logits_v2 = older(
    softmaxes.softmax_cross_entropy_with_logits, "labels logits axis=None name=None dim=None"
)
sparse_softmax_cross_entropy_with_logits = older(
    softmaxes.sparse_softmax_cross_entropy_with_logits, "labels=None logits=None name=None"
)
conv2d = older(
    convolution.conv2d,
    "input filter=None strides=None padding=None use_cudnn_on_gpu=True data_format='NHWC' "
    "dilations=[1,1,1,1] name=None filters=None",
)
convolution_ = older(
    convolution.convolution,
    "input filter padding strides=None dilation_rate=None name=None data_format=None "
    "filters=None dilations=None",
)
conv2d_transpose = older(
    convolution.conv2d_transpose,
    "value=None filter=None output_shape=None strides=None padding='SAME' data_format='NHWC' "
    "name=None input=None filters=None dilations=None",
)
in_top_k = older(sorting.in_top_k, "predictions targets k name=None")
sparse_concat = older(
    sparse_arrays.concat,
    "axis sp_inputs name=None expand_nonconcat_dim=False concat_dim=None "
    "expand_nonconcat_dims=None",
)
_POOLING = "value ksize strides padding data_format='NHWC' name=None input=None"
max_pool = older(pooling.max_pool2d, _POOLING)
avg_pool = older(pooling.avg_pool2d, _POOLING)
moments = older(normalization.moments, "x axes shift=None name=None keep_dims=None keepdims=None")
embedding_lookup = older(
    embedding.embedding_lookup,
    "params ids partition_strategy='mod' name=None validate_indices=True max_norm=None",
)
arg_max = older(reductions.argmax, "input dimension output_type=int64 name=None")
arg_min = older(reductions.argmin, "input dimension output_type=int64 name=None")
parse_example = older(examples.parse_example, "serialized features name=None example_names=None")
parse_single_example = older(
    examples.parse_single_example, "serialized features name=None example_names=None"
)


def _cast_to(dtype: dtypes.DType, default_name: str) -> Callable[..., Tensor]:
    def cast(x: Any, name: str = default_name) -> Tensor:
        return casts.cast(x, dtype, name)

    cast.__doc__ = f"Cast to {dtype.name}."
    return cast


to_float = _cast_to(dtypes.float32, "ToFloat")
to_double = _cast_to(dtypes.float64, "ToDouble")
to_int32 = _cast_to(dtypes.int32, "ToInt32")
to_int64 = _cast_to(dtypes.int64, "ToInt64")
to_complex64 = _cast_to(dtypes.complex64, "ToComplex64")
to_complex128 = _cast_to(dtypes.complex128, "ToComplex128")


def multinomial(
    logits: Any,
    num_samples: Any,
    seed: Any = None,
    name: str | None = None,
    output_dtype: Any = None,
) -> Tensor:
    """The older name of `tf.random.categorical`."""
    return choosing.categorical(logits, num_samples, output_dtype, seed, name)


def py_func(func: Any, inp: Any, Tout: Any, stateful: bool = True, name: str | None = None) -> Any:
    """The older name of `tf.numpy_function`."""
    return callbacks.numpy_function(func, inp, Tout, stateful, name)


def softmax_cross_entropy_with_logits(
    labels: Any = None, logits: Any = None, dim: int = -1, name: str | None = None, axis: Any = None
) -> Tensor:
    """As the newer function, but no gradient reaches `labels`."""
    labels = shaping.stop_gradient(labels)
    return softmax_cross_entropy_with_logits_v2(labels, logits, dim if axis is None else axis, name)


def dropout(
    x: Any,
    keep_prob: Any = None,
    noise_shape: Any = None,
    seed: int | None = None,
    name: str | None = None,
    rate: Any = None,
) -> Tensor:
    """Keep each element with probability `keep_prob`, which is `1 - rate`."""
    if (keep_prob is None) == (rate is None):
        raise ValueError("dropout takes one of keep_prob and rate")
    return dropouts.dropout(x, 1.0 - keep_prob if rate is None else rate, noise_shape, seed, name)


def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    """As the newer function, but a vector of conditions picks rows and not columns."""
    if x is None or y is None:
        return selection.where(condition, x, y, name)
    condition = conversion.convert_to_tensor(condition)
    return shaping.identity(basics.select(condition, *conversion.convert_alike([x, y])), name)


def name_scope(name: str | None, default_name: str | None = None, values: Any = None) -> Any:
    """A name scope, called `default_name` if `name` is None."""
    return scopes.name_scope((default_name or "") if name is None else name)
