"""tf.train.CheckpointView: the objects in a checkpoint, by number."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.formats.checkpoints.objects import TrackableView
from tensorbrook._src.formats.checkpoints.reading import CheckpointReader
from tensorbrook._src.formats.checkpoints.restoring import read_graph
from tensorbrook._src.state.trackable import Trackable


class CheckpointView:
    """The graph of objects that a checkpoint was saved from. The root has the number 0."""

    def __init__(self, save_path: Any) -> None:
        self._nodes = read_graph(CheckpointReader(save_path)).nodes

    def children(self, node_id: int) -> dict[str, int]:
        return {child.local_name: child.node_id for child in self._nodes[node_id].children}

    def descendants(self) -> list[int]:
        """The root and all that it depends on, breadth first."""
        numbers, seen = [0], {0}
        for number in numbers:
            for child in self.children(number).values():
                if child not in seen:
                    seen.add(child)
                    numbers.append(child)
        return numbers

    def match(self, obj: Any) -> dict[int, Any]:
        """For each saved object that a restore into `obj` would reach, the object that it meets."""
        if not isinstance(obj, Trackable):
            raise ValueError(f"only a trackable object can be matched, not {obj!r:.200}")
        matches, numbers = {0: obj}, [0]
        for number in numbers:
            existing = TrackableView.children(matches[number])
            for name, child in self.children(number).items():
                if name in existing and child not in matches:
                    matches[child] = existing[name]
                    numbers.append(child)
        return matches

    def diff(self, obj: Any) -> tuple[dict[int, Any], list[int], list[Any]]:
        """The matches, what only the checkpoint has, and what only `obj` has."""
        matches = self.match(obj)
        matched = set(map(id, matches.values()))
        return (
            matches,
            [number for number in self.descendants() if number not in matches],
            [each for each in TrackableView(obj).descendants() if id(each) not in matched],
        )
