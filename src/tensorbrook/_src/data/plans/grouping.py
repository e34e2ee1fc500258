"""Stages that gather elements into windows and groups."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.core.graph import Graph
from tensorbrook._src.data.plans.combining import flattened
from tensorbrook._src.data.plans.functions import bind_all
from tensorbrook._src.data.plans.plan import Plan, Stage, dataset_op, scalar
from tensorbrook._src.data.plans.sources import Stored
from tensorbrook._src.data.plans.streams import Element, Failure, Stream, checked, invalid


@dataset_op("WindowDataset", "size: int64, shift: int64, stride: int64, drop_remainder: bool")
class Window(Stage):
    def __init__(self, source: Plan, size: Any, shift: Any, stride: Any, drop: Any) -> None:
        super().__init__(source)
        self._shift, self._stride = scalar(shift, "shift", 1), scalar(stride, "stride", 1)
        self._span = (scalar(size, "size", 1) - 1) * self._stride + 1
        self._drops = scalar(drop, "drop_remainder")

    def _window(self, items: list[Any]) -> Element:
        """A dataset for each component. An error is raised by the windows that it falls in."""
        items = items[:: self._stride]
        return tuple(
            Stored([x if type(x) is Failure else (x[i],) for x in items], [dtype], [dims])
            for i, (dtype, dims) in enumerate(zip(self.source.types, self.source.dims))
        )

    def run(self, stream: Stream) -> Stream:
        items, gap = [], 0
        for item in stream:
            if gap:
                gap -= 1
                continue
            items.append(item)
            if len(items) == self._span:
                yield self._window(items)
                items, gap = items[self._shift :], max(0, self._shift - self._span)
        while items and not self._drops:
            yield self._window(items)
            items = items[self._shift :]

    def cardinality(self) -> int:
        count = self.source.cardinality()
        if count < 0:
            return count
        return len(range(0, count - self._span + 1 if self._drops else count, self._shift))


class _Grouping(Stage):
    """Its functions' captures come one function after another."""

    def __init__(self, source: Plan, *captured: Any, **graphs: Graph) -> None:
        super().__init__(source)
        self.functions = bind_all(list(graphs.values()), captured)
        self.calls = dict(zip(graphs, [each.call for each in self.functions]))

    def admit(self, groups: dict[int, Any], key: Element, element: Element) -> Any:
        """Put an element into its group, and return what that lets out, if anything."""
        raise NotImplementedError

    def finish(self, key: Element, group: Any) -> Any:
        raise NotImplementedError

    def run(self, stream: Stream) -> Stream:
        groups: dict[int, Any] = {}
        for item in stream:
            try:
                key = checked(self.calls["key_func"](checked(item)))
                result = self.admit(groups, key, item)
            except Exception as error:
                result = Failure(error)
            if result is not None:
                yield result
        for number in sorted(groups):
            yield self.finish(*groups[number][:2])


@dataset_op(
    "GroupByWindowDataset",
    "other_arguments: *Targuments",
    "key_func: func, reduce_func: func, window_size_func: func",
)
class GroupByWindow(_Grouping):
    def admit(self, groups: dict[int, Any], key: Element, element: Element) -> Any:
        number = key[0].item()
        if number not in groups:
            size = checked(self.calls["window_size_func"](key))[0].item()
            if size <= 0:
                return invalid(f"the window size must be positive, but is {size} for key {number}")
            groups[number] = key, [], size
        _, group, size = groups[number]
        group.append(element)
        return self.finish(*groups.pop(number)[:2]) if len(group) == size else None

    def finish(self, key: Element, group: Any) -> Any:
        return self.calls["reduce_func"]((*key, Stored(group, self.source.types, self.source.dims)))

    def run(self, stream: Stream) -> Stream:
        return flattened(super().run(stream))


@dataset_op(
    "GroupByReducerDataset",
    "other_arguments: *Targuments",
    "key_func: func, init_func: func, reduce_func: func, finalize_func: func",
)
class GroupByReducer(_Grouping):
    def admit(self, groups: dict[int, Any], key: Element, element: Element) -> Any:
        number = key[0].item()
        state = groups[number][1] if number in groups else checked(self.calls["init_func"](key))
        groups[number] = key, checked(self.calls["reduce_func"](state + element))

    def finish(self, key: Element, group: Any) -> Any:
        return self.calls["finalize_func"](group)
