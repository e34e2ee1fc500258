"""The ops of iterators that live in a session from one run to the next."""

from __future__ import annotations

import itertools
import weakref
from typing import Any

import numpy as np

from tensorbrook._src.core import errors
from tensorbrook._src.core.graph import Graph
from tensorbrook._src.data.iterator import Cursor, iterator_op
from tensorbrook._src.data.plans.functions import ElementFunction
from tensorbrook._src.data.plans.plan import ELEMENT_ATTRS, scalar
from tensorbrook._src.data.plans.streams import Failure, Stream, checked

_by_string = weakref.WeakValueDictionary[bytes, Cursor]()


def _uninitialized() -> Stream:
    while True:
        yield Failure(errors.FailedPreconditionError.of("run the iterator's initializer first"))


def _elements_of(dataset_factory: Graph) -> Stream:
    (plan,) = checked(ElementFunction(dataset_factory, ()).call(()))
    return plan.start()


def _one_shot(*, dataset_factory: Graph, **attrs: Any) -> Cursor:
    """The dataset is made when the first element is asked for."""
    return Cursor(itertools.chain.from_iterable(map(_elements_of, [dataset_factory])))


def _to_string(cursor: Cursor) -> np.ndarray:
    _by_string[key := b"iterator %d" % id(cursor)] = cursor
    return np.array(key, object)


def _from_string(string_handle: np.ndarray, **attrs: Any) -> Cursor:
    if (cursor := _by_string.get(scalar(string_handle, "string_handle"))) is None:
        raise ValueError(f"{string_handle.item()!r:.80} is not the handle of a live iterator")
    return cursor


# Graphs that TensorFlow 1 or the Go binding wrote have the older name.
ITERATOR, _ = (
    iterator_op(
        f"{name}(*, shared_name: string, container: string, {ELEMENT_ATTRS}) -> handle: resource",
        lambda **attrs: Cursor(_uninitialized()),
    )
    for name in ("IteratorV2", "Iterator")
)
ONE_SHOT = iterator_op(
    f"OneShotIterator(*, dataset_factory: func, {ELEMENT_ATTRS}, container: string = '', "
    "shared_name: string = '') -> handle: resource",
    _one_shot,
)
TO_STRING = iterator_op(
    "IteratorToStringHandle(resource_handle: resource) -> string_handle: string", _to_string
)
FROM_STRING = iterator_op(
    "IteratorFromStringHandleV2(string_handle: string, *, output_types: list(type) = [], "
    "output_shapes: list(shape) = []) -> resource_handle: resource",
    _from_string,
)
