"""Ordering a region's statements, and fusing those that can share their loops."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from tensorbrook._src.compiler.cpu.expressions import Access
from tensorbrook._src.compiler.cpu.statements import Statement, Store

_MOST_FUSED = 24


class Readiness:
    """Walks a dependency graph, in the given order where there is a choice."""

    def __init__(self, steps: Sequence[Any]) -> None:
        self._steps, self.rank = steps, {step: rank for rank, step in enumerate(steps)}
        self._blockers = {step: len(step.after) for step in steps}
        self._wishes = {step: len(step.after | step.rather_after) for step in steps}
        self.followers: dict[Any, list[Any]] = defaultdict(list)
        for step in steps:
            for earlier in step.after | step.rather_after:
                self.followers[earlier].append(step)
        self._queue = [self._entry(step) for step in steps if not step.after]
        heapq.heapify(self._queue)

    def _entry(self, step: Any) -> tuple[bool, int]:
        return self._wishes[step] > 0, self.rank[step]

    def is_ready(self, step: Any) -> bool:
        return step in self._blockers and not self._wishes[step]

    def take(self, step: Any) -> None:
        del self._blockers[step]
        for follower in self.followers[step]:
            if follower in self._blockers:
                self._wishes[follower] -= 1
                self._blockers[follower] -= step in follower.after
                if not self._blockers[follower]:
                    heapq.heappush(self._queue, self._entry(follower))

    def __iter__(self) -> Iterator[Any]:
        """Takes each step that is still left when its turn comes."""
        while self._queue:
            step = self._steps[heapq.heappop(self._queue)[1]]
            if step in self._blockers:
                self.take(step)
                yield step


def fuse(statements: Sequence[Statement]) -> list[list[Any]]:
    """Groups in running order. A statement joins those with which it shares an element."""
    sharing: dict[tuple[int, Access], list[Store]] = defaultdict(list)
    for statement in statements:
        if _is_fusable(statement):
            for key in _streams(statement):
                sharing[key].append(statement)  # type: ignore[arg-type]
    # Copies go first, so as not to hold up the updates that start from them. Most will vanish.
    groups, walk = [], Readiness(sorted(statements, key=lambda each: each.source is None))
    for first in walk:
        group = [first]
        groups.append(group)
        candidates: set[Store] = set()
        while _is_fusable(first) and len(group) < _MOST_FUSED:
            for key in _streams(group[-1]):
                for neighbour in sharing[key][: 4 * _MOST_FUSED]:
                    candidates.add(neighbour)
                    if group[-1] in neighbour.after:
                        candidates.update(_elementwise_inputs(neighbour))
            ready = (each for each in candidates if walk.is_ready(each) and _may_join(each, group))
            chosen = min(ready, key=walk.rank.__getitem__, default=None)
            if chosen is None:
                break
            walk.take(chosen)
            group.append(chosen)
    return groups


def _is_fusable(statement: Statement) -> bool:
    """A plain copy stays alone, for coalescing to remove."""
    return isinstance(statement, Store) and statement.mode != "update" and statement.source is None


def _streams(store: Any) -> list[tuple[int, Access]]:
    return [
        (store.size, each) for each in store.reads + store.writes if each.buffer.size >= store.size
    ]


def _elementwise_inputs(store: Store) -> list[Any]:
    """If these are all that `store` still waits for, the group can grow to take it in as well."""
    return [
        each
        for each in store.after
        if isinstance(each, Store)
        and _is_fusable(each)
        and each.size == store.size
        and each.mode == "store"
        and each.writes[0] in store.reads
    ]


def _may_join(store: Store, group: list[Store]) -> bool:
    for member in group:
        if store.mode == member.mode == "reduce":
            if store.layout != member.layout:
                return False
        elif _reduces_columns(store) or _reduces_columns(member):
            return False  # Its loop order would make the other's stores jump about.
        if member in store.after:
            read = {access for access in store.reads if access.buffer is member.buffer}
            if member.mode != "store" or member.rows is not None or read != set(member.writes):
                return False
    return True


def _reduces_columns(store: Any) -> bool:
    return store.mode == "reduce" and [stride for _, stride in store.layout.axes] not in (
        [0],
        [1, 0],
    )
