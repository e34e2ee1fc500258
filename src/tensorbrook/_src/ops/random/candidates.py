"""Samples of classes for sampled losses, with the number of times each is to be expected."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorbrook._src.core import dtypes, errors, shapes
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops.random import distributions, streams
from tensorbrook._src.ops.random.bits import ArraySource, Replay

_BLOCKS_PER_CANDIDATE, _MOST_TRIES_AT_ONCE = 512, 1 << 24


class Candidates(NamedTuple):
    sampled_candidates: Tensor
    true_expected_count: Tensor
    sampled_expected_count: Tensor


class _Law(NamedTuple):
    """A distribution over the classes below `size`, of which `support` can come."""

    size: int
    support: int
    draw: Callable[[ArraySource, int], np.ndarray]
    probability: Callable[[np.ndarray], np.ndarray]


def _fractions(source: ArraySource, count: int) -> np.ndarray:
    return distributions.uniform(source, count, dtypes.float64)


def _uniform(range_max: int) -> _Law:
    return _Law(
        range_max,
        range_max,
        lambda source, n: distributions.full_integers(source, n, dtypes.uint64) % range_max,
        lambda classes: np.full(classes.shape, 1 / range_max),
    )


def _log_uniform(range_max: int) -> _Law:
    span = math.log1p(range_max)
    return _Law(
        range_max,
        range_max,
        lambda source, n: (np.exp(_fractions(source, n) * span).astype(np.int64) - 1) % range_max,
        lambda classes: np.log((classes + 2.0) / (classes + 1.0)) / span,
    )


def _unigram(
    range_max: int, distortion: float, num_reserved_ids: int, unigrams: Sequence[float]
) -> _Law:
    weights = np.concatenate([np.zeros(num_reserved_ids), np.power(unigrams, distortion)])
    totals = weights.cumsum()
    if len(weights) != range_max or weights.min() < 0 or not 0 < totals[-1] < np.inf:
        raise ValueError(f"{range_max} classes need as many weights that can be made probabilities")
    return _Law(
        range_max,
        int(np.count_nonzero(weights)),
        lambda source, n: totals.searchsorted(_fractions(source, n) * totals[-1], "right"),
        lambda classes: weights[classes] / totals[-1],
    )


def _sample(law: _Law, source: ArraySource, count: int, unique: bool) -> tuple[np.ndarray, int]:
    """The candidates, and the number of tries that it took to find them."""
    if not unique:
        return law.draw(source, count).astype(np.int64), count
    if count > law.support:
        raise ValueError(f"{count} different classes cannot be drawn from {law.support}")
    found: dict[int, None] = {}
    tries, batch = 0, 2 * count
    while batch <= _MOST_TRIES_AT_ONCE or not tries:
        blocks = Replay(source.blocks_at(np.arange(tries // 2, (tries + batch) // 2)))
        for each in law.draw(blocks, batch).tolist():
            found[each], tries = None, tries + 1
            if len(found) == count:
                return np.array(list(found), np.int64), tries
        batch *= 2
    raise ValueError(f"{tries} tries gave only {len(found)} different classes of {count}")


def _dims(true_classes: Tensor, num_true: int, num_sampled: int, **attrs: Any) -> list[Any]:
    if min(num_true, num_sampled, attrs.get("range_max", 1)) < 1:
        raise ValueError("num_true, num_sampled and range_max must be at least 1")
    return [(num_sampled,), shapes.merge(true_classes.dims, (None, num_true)), (num_sampled,)]


def _sampler_op(name: str, make_law: Callable[..., _Law], more_attrs: str = "") -> Op:
    def kernel(
        true_classes: Any, num_true: int, num_sampled: int, unique: bool, **attrs: Any
    ) -> Any:
        seeds = {each: attrs.pop(each) for each in ("seed", "seed2", "stream")}
        law = make_law(**attrs)
        if ((true_classes < 0) | (true_classes >= law.size)).any():
            raise ValueError(f"the true classes must be in [0, {law.size})")
        kind = name, num_true, num_sampled, unique, law.size
        source = streams.source_for(kind, num_sampled * _BLOCKS_PER_CANDIDATE, **seeds)
        sampled, tries = _sample(law, source, num_sampled, unique)

        def expected(classes: np.ndarray) -> np.ndarray:
            p = law.probability(classes)
            counts = p * tries if tries == num_sampled else -np.expm1(tries * np.log1p(-p))
            return counts.astype(np.float32)

        return [sampled, expected(true_classes), expected(sampled)]

    return _candidates_op(name, kernel, f"range_max: int, {more_attrs}")


def _candidates_op(name: str, kernel: Callable[..., Any], more_attrs: str = "") -> Op:
    return Op(
        f"{name}CandidateSampler(true_classes: int64, *, num_true: int, num_sampled: int, "
        f"unique: bool, {more_attrs}{streams.STREAM_ATTRS}) -> sampled_candidates: int64, "
        "true_expected_count: float32, sampled_expected_count: float32",
        kernel=kernel,
        shape=_dims,
        gradient=no_gradient,
        stateful=True,
    )


UNIFORM = _sampler_op("Uniform", _uniform)
LOG_UNIFORM = _sampler_op("LogUniform", _log_uniform)
FIXED_UNIGRAM = _sampler_op(
    "FixedUnigram",
    _unigram,
    "distortion: float = 1.0, num_reserved_ids: int = 0, unigrams: list(float) = [], ",
)
ALL = _candidates_op(
    "All",
    lambda true_classes, num_sampled, **attrs: [
        np.arange(num_sampled, dtype=np.int64),
        np.ones(true_classes.shape, np.float32),
        np.ones(num_sampled, np.float32),
    ],
)


def _call(op: Op, true_classes: Any, sizes: Sequence[Any], seed: Any, **attrs: Any) -> Candidates:
    attrs |= zip(("num_true", "num_sampled", "unique", "range_max"), sizes)
    classes = convert_to_tensor(true_classes, dtypes.int64)
    return Candidates(*op(classes, **attrs, **streams.stream_attrs(seed)))


def uniform_candidate_sampler(
    true_classes: Any,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int | None = None,
    name: str | None = None,
) -> Candidates:
    """Classes below `range_max`, all equally likely. With `unique`, none comes twice."""
    return _call(UNIFORM, true_classes, (num_true, num_sampled, unique, range_max), seed, name=name)


def log_uniform_candidate_sampler(
    true_classes: Any,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int | None = None,
    name: str | None = None,
) -> Candidates:
    """Classes by Zipf's law, for a vocabulary in order of falling frequency."""
    sizes = num_true, num_sampled, unique, range_max
    return _call(LOG_UNIFORM, true_classes, sizes, seed, name=name)


def fixed_unigram_candidate_sampler(
    true_classes: Any,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    vocab_file: str = "",
    distortion: float = 1.0,
    num_reserved_ids: int = 0,
    num_shards: int = 1,
    shard: int = 0,
    unigrams: Sequence[float] = (),
    seed: int | None = None,
    name: str | None = None,
) -> Candidates:
    """Classes in proportion to `unigrams` to the power `distortion`, after the reserved ones."""
    errors.reject(
        "fixed_unigram_candidate_sampler",
        vocab_file=vocab_file or None,
        num_shards=None if num_shards == 1 else num_shards,
        shard=shard or None,
    )
    attrs = {"distortion": distortion, "num_reserved_ids": num_reserved_ids, "name": name}
    sizes = num_true, num_sampled, unique, range_max
    return _call(
        FIXED_UNIGRAM, true_classes, sizes, seed, unigrams=[*map(float, unigrams)], **attrs
    )


def all_candidate_sampler(
    true_classes: Any,
    num_true: int,
    num_sampled: int,
    unique: bool,
    seed: int | None = None,
    name: str | None = None,
) -> Candidates:
    """Every class below `num_sampled`, in order, which makes a sampled loss an exact one."""
    return _call(ALL, true_classes, (num_true, num_sampled, unique), seed, name=name)
