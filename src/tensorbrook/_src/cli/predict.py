"""`tensorbrook predict`: runs a SavedModel or a frozen graph from one .npz file to another."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from tensorbrook._src.cli import show
from tensorbrook._src.core import errors
from tensorbrook._src.core.graph import Graph
from tensorbrook._src.formats.graphs.importing import import_graph_def
from tensorbrook._src.formats.graphs.nodes import Library
from tensorbrook._src.formats.graphs.session import Session
from tensorbrook._src.formats.saved_model import folder, loading

Arrays = dict[str, Any]


def _run_saved_model(path: str, inputs: Arrays, signature: str | None, tags: Any) -> Arrays:
    offered = loading.load(path, tags).signatures
    key = signature or folder.DEFAULT_SERVING_SIGNATURE_DEF_KEY
    if key not in offered:
        raise ValueError(f"{path} has no signature {key!r}; choose from {sorted(offered)}")
    return offered[key](**inputs)


def _run_frozen_graph(path: str, inputs: Arrays, fetches: list[str] | None) -> Arrays:
    graph_def = folder.read_message("GraphDef", path)
    fetches = fetches or show.ends(Library(graph_def).read_nodes(graph_def.node))

    def tensor_name(name: str) -> str:
        return name if ":" in name else f"{name}:0"

    with Session(graph=Graph()) as session:
        import_graph_def(graph_def, name="")
        feeds = {tensor_name(name): value for name, value in inputs.items()}
        return session.run({name: tensor_name(name) for name in fetches}, feeds)


def _storable(value: Any) -> np.ndarray:
    """Strings get a fixed width, since reading an array of objects would run a pickle."""
    array = np.asarray(value)
    return array.astype("S") if array.dtype.hasobject else array


def main(
    model: str,
    inputs: str,
    outputs: str,
    signature: str | None,
    tags: list[str] | None,
    fetches: list[str] | None,
) -> int:
    try:
        frozen = show.is_graph_file(model)
        if (signature or tags) if frozen else fetches:
            raise ValueError("--fetches is for frozen graphs, and --signature and --tags are not")
        with np.load(inputs, allow_pickle=False) as stored:
            given = dict(stored)
        if frozen:
            results = _run_frozen_graph(model, given, fetches)
        else:
            results = _run_saved_model(model, given, signature, tags)
        with open(outputs, "wb") as file:
            arrays: Arrays = {name: _storable(value) for name, value in results.items()}
            np.savez(file, **arrays)
    except (OSError, ValueError, TypeError, RuntimeError, errors.OpError) as error:
        print(f"tensorbrook predict: {error}", file=sys.stderr)
        return 1
    return 0
