"""`tensorbrook show`: what a SavedModel, a frozen graph or a checkpoint holds."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from tensorbrook._src.core import errors, shapes
from tensorbrook._src.files import gfile
from tensorbrook._src.formats.checkpoints import folders
from tensorbrook._src.formats.graphs import replay
from tensorbrook._src.formats.graphs.nodes import Library, Node
from tensorbrook._src.formats.saved_model import folder, loading


def is_graph_file(path: str) -> bool:
    return gfile.exists(path) and not gfile.isdir(path)


def ends(nodes: dict[str, Node]) -> list[str]:
    """The tensors of a frozen graph that are likely its outputs: those that nothing uses."""
    used = {x for node in nodes.values() for x in (*node.after, *(p.node for p in node.inputs))}
    others = ("Const", "NoOp", "Assert", *replay.PLACEHOLDERS)
    return [
        f"{name}:0" for name, node in nodes.items() if name not in used and node.op not in others
    ]


def _section(title: str, lines: Iterable[str]) -> list[str]:
    lines = [f"  {line}" for line in lines]
    return [f"{title}:", *lines] if lines else [f"{title}: none"]


def _typed(name: str, dtype: Any, dims: Any) -> str:
    return f"{name}: {dtype.name} {shapes.show(dims)}"


def _unsupported(graph_def: Any) -> list[str]:
    bodies = [graph_def.node, *(each.node_def for each in graph_def.library.function)]
    library, used = Library(graph_def), {node.op for body in bodies for node in body}
    missing = sorted(op for op in used if op not in library and not replay.is_supported(op))
    return _section("unsupported ops, which matter only if they have to run", missing)


def _variables(checkpoint: str) -> list[str]:
    reader = folders.load_checkpoint(checkpoint)
    names = sorted(reader.get_variable_to_shape_map().keys() - {"_CHECKPOINTABLE_OBJECT_GRAPH"})
    short = (name.removesuffix("/.ATTRIBUTES/VARIABLE_VALUE") for name in names)
    return _section(
        "variables", (_typed(x, *reader.describe(name)) for x, name in zip(short, names))
    )


def _signature(signature: Any) -> Iterator[str]:
    for role, infos in (("input", signature.inputs), ("output", signature.outputs)):
        for key in sorted(infos):
            spec = loading.spec_of(infos[key])
            yield _typed(f"{role} {key}", spec.dtype, spec.shape.as_dims())


def _saved_model(path: str) -> Iterator[str]:
    for meta_graph in folder.meta_graphs(path):
        model = folder.Model(path, meta_graph)
        yield f"tags: {', '.join(meta_graph.meta_info_def.tags)}"
        for key, signature in model.signatures.items():
            yield from _section(f"signature {key}", _signature(signature))
        yield from _unsupported(meta_graph.graph_def)
    has_variables = folders.checkpoint_exists(model.checkpoint)
    yield from _variables(model.checkpoint) if has_variables else _section("variables", ())


def _frozen_graph(path: str) -> Iterator[str]:
    graph_def = folder.read_message("GraphDef", path)
    nodes = Library(graph_def).read_nodes(graph_def.node)
    fed = [node for node in nodes.values() if node.op in replay.PLACEHOLDERS]
    inputs = (_typed(f"{x.name}:0", x.attrs["dtype"], x.attrs.get("shape")) for x in fed)
    yield from _section("inputs", inputs)
    yield from _section("outputs", ends(nodes))
    yield from _unsupported(graph_def)


def main(model: str) -> int:
    try:
        if folder.contains_saved_model(model):
            lines: Iterable[str] = _saved_model(model)
        elif is_graph_file(model) and not model.endswith(".index"):
            lines = _frozen_graph(model)
        else:
            lines = _variables(model.removesuffix(".index"))
        print("\n".join(lines))
    except (OSError, ValueError, errors.OpError) as error:
        print(f"tensorbrook show: {error}", file=sys.stderr)
        return 1
    return 0
