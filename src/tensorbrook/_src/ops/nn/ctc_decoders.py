"""From the logits of connectionist temporal classification to the likeliest labels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, errors
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops.nn import ctc
from tensorbrook._src.ops.sparse.tensor import SparseTensor

_TYPES = frozenset({dtypes.float32, dtypes.float64})


def _sparse_parts(rows: Sequence[Sequence[int]]) -> list[np.ndarray]:
    indices = [(row, place) for row, labels in enumerate(rows) for place in range(len(labels))]
    values = [label for labels in rows for label in labels]
    shape = len(rows), max(map(len, rows), default=0)
    return [
        np.array(indices, np.int64).reshape(-1, 2),
        *(np.array(x, np.int64) for x in (values, shape)),
    ]


def _decoded_dims(inputs: Tensor, lengths: Tensor, top_paths: int = 1, **attrs: Any) -> list[Dims]:
    parts = [dims for dims in ((None, 2), (None,), (2,)) for _ in range(top_paths)]
    return [*parts, (ctc.logits_dims(inputs, lengths)[1], top_paths)]


def _without_repeats(labels: Any) -> np.ndarray:
    return np.asarray(labels, np.int64)[np.diff(labels, prepend=-1) != 0]


def _greedy_kernel(
    inputs: np.ndarray, lengths: np.ndarray, merge_repeated: bool, blank_index: int
) -> list[np.ndarray]:
    ctc.check_lengths(lengths, len(inputs))
    blank = range(inputs.shape[2])[blank_index]
    best, is_used = inputs.argmax(2).T, np.arange(len(inputs)) < lengths[:, None]
    peaks = np.take_along_axis(inputs, best.T[..., None], 2)[..., 0].T
    kept = is_used & (best != blank)
    if merge_repeated:
        kept[:, 1:] &= best[:, 1:] != best[:, :-1]
    indices = np.column_stack([kept.nonzero()[0], kept.cumsum(1)[kept] - 1])
    shape = np.array([len(lengths), kept.sum(1).max(initial=0)], np.int64)
    return [indices, best[kept], shape, -np.where(is_used, peaks, 0).sum(1, keepdims=True)]


GREEDY = Op(
    "CTCGreedyDecoder(inputs: T, sequence_length: int32, *, merge_repeated: bool = False, "
    "blank_index: int = -1) -> decoded_indices: int64, decoded_values: int64, "
    "decoded_shape: int64, log_probability: T",
    kernel=_greedy_kernel,
    shape=_decoded_dims,
    gradient=no_gradient,
    types=_TYPES,
)


def _best_first(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` greatest. Ties go to the first."""
    costs = -scores
    if len(costs) <= count:
        return costs.argsort(kind="stable")
    places = (~(costs > np.partition(costs, count - 1)[count - 1])).nonzero()[0]
    return places[costs[places].argsort(kind="stable")[:count]]


def _prune(
    scores: np.ndarray, size: int, width: int, children: Any, parents: Any, labels: Any
) -> None:
    """Rule out the longer prefixes that TensorFlow never tries, so as to find the same paths.

    `scores` has those of the beam's `size` prefixes, and then of each with each label. TensorFlow
    takes them in that order, and does not extend a prefix that was pushed out of the beam by the
    time its parent comes to it.
    """
    if len(scores) <= width:
        return
    grown, last_kept = scores[size:].reshape(size, -1), np.partition(scores, -width)[-width]
    at_risk = (parents < children) & (scores[children] < last_kept)
    dropped = set()
    for parent, label, child in sorted(np.stack([parents, labels, children], 1)[at_risk].tolist()):
        earlier = scores[: size + parent * grown.shape[1] + label]
        if parent not in dropped and np.count_nonzero(earlier > scores[child]) >= width:
            grown[child] = -np.inf
            dropped.add(child)


def _beam_search(logs: np.ndarray, width: int) -> tuple[Iterator[list[int]], np.ndarray]:
    """The likeliest prefixes, best first, with their log-probabilities. The blank is last."""
    classes = logs.shape[1]
    # A prefix has a number, and a code: the number of its parent * classes + its last label.
    # The empty one has the number 0, no parent, and the blank for a label.
    numbers, codes, beam = {-1: 0}, np.full(1, -1), np.zeros(1, int)
    # The log-probabilities of each prefix, by whether its alignment so far ends in a blank.
    on_blank, on_label, either = np.zeros(1), np.full(1, -np.inf), np.zeros(1)
    for frame in logs:
        (parents, last), size = np.divmod(codes, classes), len(beam)
        grown, stayed = either[:, None] + frame, on_label + frame[last]
        grown[np.arange(size), last] = on_blank + frame[last]
        # A prefix whose parent is in the beam has two ways to get there.
        order = beam.argsort()
        places = order.take(beam.searchsorted(parents, sorter=order), mode="clip")
        twice = (beam[places] == parents).nonzero()[0]
        same = places[twice], last[twice]
        stayed[twice], grown[same] = np.logaddexp(stayed[twice], grown[same]), -np.inf
        grown[:, -1], on_blank = -np.inf, either + frame[-1]
        scores = np.concatenate([np.logaddexp(on_blank, stayed), grown.ravel()])
        _prune(scores, size, width, twice, *same)
        best = _best_first(scores, width)
        best = best[(scores[best] > -np.inf) | (best < size)]
        is_old, either = best < size, scores[best]
        on_blank = np.where(is_old, on_blank.take(best, mode="clip"), -np.inf)
        on_label = np.where(is_old, stayed.take(best, mode="clip"), either)
        rows, labels = np.divmod(best - size, classes)
        longer = beam.take(rows, mode="clip") * classes + labels
        codes = np.where(is_old, codes.take(best, mode="clip"), longer)
        beam = np.array([numbers.setdefault(code, len(numbers)) for code in codes.tolist()], int)
    code_of = list(numbers)

    def spell(number: int) -> list[int]:
        labels = []
        while number:
            number, label = divmod(code_of[number], classes)
            labels.append(label)
        return labels[::-1]

    return map(spell, beam.tolist()), either


def _beam_kernel(
    inputs: np.ndarray, lengths: np.ndarray, beam_width: int, top_paths: int, merge_repeated: bool
) -> list[np.ndarray]:
    ctc.check_lengths(lengths, len(inputs))
    logs, scores = ctc.log_probabilities(inputs), np.empty((len(lengths), top_paths), inputs.dtype)
    paths: list[list[Any]] = [[] for _ in range(top_paths)]
    for row, length in enumerate(lengths):
        prefixes, found = _beam_search(logs[:length, row], beam_width)
        if not 0 < top_paths <= len(found):
            raise ValueError(f"{top_paths} paths were asked for, but the beam has {len(found)}")
        scores[row] = found[:top_paths]
        for rows, prefix in zip(paths, prefixes):
            rows.append(_without_repeats(prefix).tolist() if merge_repeated else prefix)
    return [part for kind in zip(*map(_sparse_parts, paths)) for part in kind] + [scores]


BEAM_SEARCH = Op(
    "CTCBeamSearchDecoder(inputs: T, sequence_length: int32, *, beam_width: int, top_paths: int, "
    "merge_repeated: bool = True) -> decoded_indices: top_paths*int64, "
    "decoded_values: top_paths*int64, decoded_shape: top_paths*int64, log_probability: T",
    kernel=_beam_kernel,
    shape=_decoded_dims,
    gradient=no_gradient,
    types=_TYPES,
)


def _decode(op: Op, inputs: Any, lengths: Any, **attrs: Any) -> tuple[list[SparseTensor], Tensor]:
    lengths = convert_to_tensor(lengths, dtype_hint=dtypes.int32)
    *parts, scores = op(convert_to_tensor(inputs), lengths, **attrs)
    count = len(parts) // 3
    return [SparseTensor(*parts[path::count]) for path in range(count)], scores


def ctc_greedy_decoder(
    inputs: Any, sequence_length: Any, merge_repeated: bool = True, blank_index: int | None = None
) -> tuple[list[SparseTensor], Tensor]:
    """The best class of each frame, less the blanks, and minus the sum of the best logits."""
    blank = -1 if blank_index is None else int(blank_index)
    return _decode(
        GREEDY, inputs, sequence_length, merge_repeated=merge_repeated, blank_index=blank
    )


def ctc_beam_search_decoder(
    inputs: Any, sequence_length: Any, beam_width: int = 100, top_paths: int = 1
) -> tuple[list[SparseTensor], Tensor]:
    """The likeliest sequences of labels, and their log-probabilities. The blank is last."""
    return search(inputs, sequence_length, beam_width, top_paths, merge_repeated=False)


def search(
    inputs: Any, lengths: Any, beam_width: int, top_paths: int, merge_repeated: bool
) -> tuple[list[SparseTensor], Tensor]:
    """The beam search, which in TensorFlow 1 may also merge repeated labels."""
    sizes = {"beam_width": int(beam_width), "top_paths": int(top_paths)}
    if sizes["top_paths"] > sizes["beam_width"]:
        raise errors.InvalidArgumentError.of(f"a beam of {beam_width} has no {top_paths} paths")
    return _decode(BEAM_SEARCH, inputs, lengths, merge_repeated=merge_repeated, **sizes)
