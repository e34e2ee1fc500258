"""The loss of connectionist temporal classification (Graves et al., 2006)."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.op import Call, Op
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    casts,
    creation,
    gathering,
    joining,
    layout,
    reductions,
    scans,
    scattering,
    selection,
    shaping,
)
from tensorbrook._src.ops.nn.sizes import sizes_of

# With dense labels, TensorFlow lets a path start anywhere at this cost, so no loss is infinite.
_LATE_START = -706.893623549


def log_probabilities(logits: np.ndarray) -> np.ndarray:
    shifted = logits.astype(np.float64) - logits.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def logits_dims(inputs: Tensor, sequence_length: Tensor) -> tuple[Any, ...]:
    """The time, the batch and the classes."""
    (batch,) = shapes.with_rank(sequence_length.dims, 1, "sequence_length")
    dims = shapes.merge(shapes.with_rank(inputs.dims, 3, "the logits"), (None, batch, None))
    return dims or ()


def check_lengths(lengths: np.ndarray, frames: int) -> None:
    if np.any((lengths < 0) | (lengths > frames)):
        raise ValueError(f"the sequence lengths {lengths.tolist()} must be in [0, {frames}]")


def _states(
    indices: np.ndarray, values: np.ndarray, batch: int, blank: int, collapse: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's labels with blanks around and between them, and the number of its labels."""
    rows = indices[:, 0]
    if np.any((values < 0) | (values > blank)) or np.any((rows < 0) | (rows >= batch)):
        raise ValueError(f"the labels must be of {blank + 1} classes and {batch} sequences")
    if np.any(np.diff(rows) < 0):
        raise ValueError("the labels must be in order of their rows")
    if collapse:
        new = (np.diff(values, prepend=-1) != 0) | (np.diff(rows, prepend=-1) != 0)
        rows, values = rows[new], values[new]
    counts = np.bincount(rows, minlength=batch)
    states = np.full((batch, 2 * counts.max(initial=0) + 1), blank)
    states[rows, 2 * (np.arange(len(rows)) - rows.searchsorted(rows)) + 1] = values
    return states, counts


def _shifted(x: np.ndarray, distance: int) -> np.ndarray:
    """Move log-probabilities along the states."""
    moved = np.full(x.shape, -np.inf)
    if distance > 0:
        moved[:, distance:] = x[:, :-distance]
    else:
        moved[:, :distance] = x[:, -distance:]
    return moved


def _kernel(
    inputs: np.ndarray,
    labels_indices: np.ndarray,
    labels_values: np.ndarray,
    lengths: np.ndarray,
    preprocess_collapse_repeated: bool,
    ctc_merge_repeated: bool,
    ignore_longer_outputs_than_inputs: bool,
    start_anywhere: bool,
) -> list[np.ndarray]:
    frames, batch, classes = inputs.shape
    check_lengths(lengths, frames)
    states, counts = _states(
        labels_indices, labels_values, batch, classes - 1, preprocess_collapse_repeated
    )
    if not start_anywhere and np.any(labels_values == classes - 1):
        raise ValueError("a label cannot be the blank")
    skipped = ((counts > lengths) | (lengths == 0)) & (not start_anywhere)
    if np.any(skipped & (lengths > 0)) and not ignore_longer_outputs_than_inputs:
        raise ValueError(f"{lengths.tolist()} frames are too few for {counts.tolist()} labels")
    position, rows = np.arange(states.shape[1]), np.arange(batch)[:, None]
    is_label, repeats = position % 2 == 1, states == np.roll(states, 2, 1)
    stay = np.where(is_label & (not ctc_merge_repeated), -np.inf, 0)
    skip = np.where(is_label & ~(repeats & ctc_merge_repeated), 0, -np.inf)
    final = np.where(np.isin(2 * counts[:, None] - position, (0, 1)), 0, -np.inf)
    logs = log_probabilities(inputs)
    emitted, live = logs[:, rows, states], (np.arange(frames)[:, None] < lengths)[..., None]

    forward = np.empty((frames + 1, *states.shape))
    forward[0] = np.where(position == 0, 0, _LATE_START if start_anywhere else -np.inf)
    for t, old in enumerate(forward[:-1]):
        ways = np.logaddexp(np.logaddexp(old + stay, _shifted(old, 1)), _shifted(old, 2) + skip)
        forward[t + 1] = np.where(live[t], ways + emitted[t], old)
    total = np.logaddexp.reduce(forward[-1] + final, 1, keepdims=True)

    backward = np.empty_like(forward)
    backward[-1] = final
    for t in reversed(range(frames)):
        new = backward[t + 1] + emitted[t]
        ways = np.logaddexp(np.logaddexp(new + stay, _shifted(new, -1)), _shifted(new + skip, -2))
        backward[t] = np.where(live[t], ways, backward[t + 1])
    shares = np.where(total > -np.inf, np.exp(forward[1:] + backward[1:] - total), 0)
    places = np.arange(frames * batch).reshape(frames, batch, 1) * classes + states
    gradient = np.exp(logs) - np.bincount(places.ravel(), shares.ravel(), logs.size).reshape(
        logs.shape
    )
    gradient = np.where(live & ~skipped[:, None], gradient, 0)
    return [each.astype(inputs.dtype) for each in (np.where(skipped, 0, -total[:, 0]), gradient)]


def _dims(
    inputs: Tensor, indices: Tensor, values: Tensor, lengths: Tensor, **attrs: Any
) -> list[Dims]:
    shapes.merge(indices.dims, (*shapes.with_rank(values.dims, 1, "the labels' values"), 2))
    dims = logits_dims(inputs, lengths)
    return [dims[1:2], dims]


def _gradient(call: Call, g: Tensor, second_order: Tensor | None) -> list[Tensor | None]:
    if second_order is not None:
        raise LookupError("the CTC loss has no second derivative")
    return [shaping.expand_dims(g, -1) * call.outputs[1], None, None, None]


CTC_LOSS = Op(
    "CTCLoss(inputs: T, labels_indices: int64, labels_values: int32, sequence_length: int32, *, "
    "preprocess_collapse_repeated: bool = False, ctc_merge_repeated: bool = True, "
    "ignore_longer_outputs_than_inputs: bool = False, start_anywhere: bool = False) "
    "-> loss: T, gradient: T",
    kernel=_kernel,
    shape=_dims,
    gradient=_gradient,
    types=dtypes.FLOATS,
    optional_gradients=[1],
)


def ctc_loss(
    labels: Any,
    logits: Any,
    label_length: Any,
    logit_length: Any,
    logits_time_major: bool = True,
    unique: Any = None,
    blank_index: Any = None,
    name: str | None = None,
) -> Tensor:
    """Minus the log-probability of each sequence of labels, over all its alignments.

    The blank is by default class 0 for dense labels. `unique` changes only TensorFlow's speed.
    """
    x, dense = convert_to_tensor(logits), not hasattr(labels, "dense_shape")
    if dense:
        labels = convert_to_tensor(labels)
        indices = selection.where(creation.sequence_mask(label_length, sizes_of(labels, 2)[1]))
        values = gathering.gather_nd(labels, indices)
    elif blank_index is None:
        raise ValueError("ctc_loss needs a blank_index for sparse labels")
    else:
        indices, values = labels.indices, labels.values
    x = x if logits_time_major else layout.transpose(x, [1, 0, 2])
    blank = 0 if blank_index is None else blank_index
    blank = casts.cast(blank, dtypes.int32) % sizes_of(x, 3)[2]
    values, lengths = casts.cast(values, dtypes.int32), casts.cast(logit_length, dtypes.int32)
    # The op's blank is its last class.
    wide, classes = casts.widen(x), creation.range_(sizes_of(x, 3)[2])
    order = joining.concat([classes[:blank], classes[blank + 1 :], [blank]], 0)
    values = gathering.gather(layout.invert_permutation(order), values)
    moved = gathering.gather(wide, order, axis=2)
    loss = CTC_LOSS(moved, indices, values, lengths, start_anywhere=dense, name=name)[0]
    return casts.cast(loss, x.dtype)


def _packed_left(labels: Tensor, kept: Tensor, width: Any) -> Tensor:
    """Each row's `kept` labels, followed by zeros."""
    places = scans.cumsum(casts.cast(kept, dtypes.int64), 1, exclusive=True)
    where = selection.where(kept)
    targets = joining.stack([where[:, 0], gathering.gather_nd(places, where)], 1)
    shape = casts.cast([sizes_of(labels, 2)[0], width], dtypes.int64)
    return scattering.scatter_nd(targets, gathering.gather_nd(labels, where), shape)


def collapse_repeated(
    labels: Any, seq_length: Any, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Merge each run of equal labels into one. Gives the labels and their new lengths."""
    labels, lengths = convert_to_tensor(labels), convert_to_tensor(seq_length)
    new = layout.pad(labels[:, 1:] != labels[:, :-1], [(0, 0), (1, 0)], constant_values=True)
    kept = new & creation.sequence_mask(lengths, sizes_of(labels, 2)[1])
    counts = reductions.reduce_sum(casts.cast(kept, dtypes.int32), 1)
    packed = _packed_left(labels, kept, reductions.reduce_max(counts))
    return packed, casts.cast(counts, lengths.dtype)


def ctc_unique_labels(labels: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
    """Each row's different labels followed by zeros, and where each label is among them."""
    labels = casts.cast(labels, dtypes.int64)
    width = sizes_of(labels, 2)[1]
    same = shaping.expand_dims(labels, 2) == shaping.expand_dims(labels, 1)
    first = reductions.argmax(casts.cast(same, dtypes.int32), 2, dtypes.int32)
    is_first = first == creation.range_(width)
    places = scans.cumsum(casts.cast(is_first, dtypes.int32), 1, exclusive=True)
    return _packed_left(labels, is_first, width), gathering.gather(places, first, batch_dims=1)
