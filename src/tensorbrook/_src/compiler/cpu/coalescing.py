"""Removing copies, by giving two buffers one memory. This is how updates come to be in place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from tensorbrook._src.compiler.cpu.expressions import Buffer
from tensorbrook._src.compiler.cpu.kernels import Kernel, Nest


def coalesce(
    kernels: list[Kernel], local: set[Buffer], handovers: Sequence[tuple[Buffer, Buffer]]
) -> list[Kernel]:
    """`kernels`, less the copies that are not needed.

    `local` holds the buffers that nothing outside these kernels sees. Each handover is a local
    buffer and the outside one that it is copied to by a kernel at the end.
    """
    uses: dict[Buffer, list[tuple[int, Kernel]]] = defaultdict(list)
    for position, kernel in enumerate(kernels):
        for buffer in {access.buffer for access in kernel.reads + kernel.writes}:
            uses[buffer].append((position, kernel))

    def merge_if_safe(old: Buffer, new: Buffer, survivor: Buffer) -> None:
        """`new` may take the memory of `old` if it is first written after `old` is last used."""

        def others(buffer: Buffer) -> list[tuple[int, Kernel]]:
            pair = {old, new}
            return [use for use in uses[buffer] if _copied(use[1]) not in (pair, {buffer})]

        last = max((position for position, _ in others(old)), default=-1)
        writes = [at for at, kernel in others(new) if _writes(kernel, new)]
        first = min(writes, default=len(kernels))
        copied = min((at for at, kernel in uses[new] if _copied(kernel) == {old, new}), default=0)
        if any(at > copied and _writes(kernel, old) for at, kernel in others(old)):
            return
        if last < first or (last == first and _same_element(kernels[first], old, new)):
            merged = new if survivor is old else old
            merged.merged_into = survivor
            uses[survivor] += uses.pop(merged)

    handed_over = {result for result, _ in handovers}
    for kernel in kernels:
        if kernel.source is not None:
            old, new = kernel.source.root, kernel.writes[0].buffer.root
            if old is not new and {old, new} <= local and old not in handed_over:
                merge_if_safe(old, new, new)
    for result, target in handovers:
        if result.root in local:
            merge_if_safe(target, result.root, target)
    return [kernel for kernel in kernels if len(_copied(kernel)) != 1]


def _copied(kernel: Kernel) -> set[Buffer]:
    return set() if kernel.source is None else {kernel.source.root, kernel.writes[0].buffer.root}


def _writes(kernel: Kernel, buffer: Buffer) -> bool:
    return any(access.buffer.root is buffer for access in kernel.writes)


def _same_element(kernel: Kernel, old: Buffer, new: Buffer) -> bool:
    """Whether the kernel only overwrites the element that it has just read."""
    if not isinstance(kernel, Nest):
        return False
    written = [output for output in kernel.outputs if output.access.buffer.root in (old, new)]
    places = {
        access.at for access in kernel.reads + kernel.writes if access.buffer.root in (old, new)
    }
    return len(places) == len(written) == 1 and written[0].mode == "store"
