"""cond, case and switch_case."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tensorbrook._src.core import dtypes, nest, static
from tensorbrook._src.core.conversion import convert_to_tensor, is_tensor
from tensorbrook._src.core.graph import Graph
from tensorbrook._src.core.indexed_slices import IndexedSlices
from tensorbrook._src.core.mode import executing_eagerly
from tensorbrook._src.core.op import Op
from tensorbrook._src.core.specs import TensorSpec, type_spec_from_value
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import asserts, casts, joining, reductions
from tensorbrook._src.tracing import converter
from tensorbrook._src.tracing.control_flow import bodies
from tensorbrook._src.tracing.control_flow.branch_ops import CASE, IF, chosen, join_branches
from tensorbrook._src.tracing.results import is_composite

Branch = Callable[[], Any]


def _common_spec(*leaves: Any) -> Any:
    if all(each is None for each in leaves):
        return None
    if isinstance(leaves[0], Tensor):
        return TensorSpec(None, leaves[0].dtype)
    first, *others = map(type_spec_from_value, leaves)
    # An empty Optional, for one, may not know what it would hold.
    return first.most_specific_common_supertype(others) or first


def _check_alike(first: Any, other: Any) -> None:
    try:
        nest.assert_same_structure(first, other, check_types=False)
    except ValueError as error:
        raise TypeError(f"all branches must return the same structure: {error}") from None
    if nest.dict_keys(first) != nest.dict_keys(other):
        raise TypeError(f"the branches' dicts have other keys: {first!r:.200} and {other!r:.200}")
    for a, b in zip(nest.flatten(first), nest.flatten(other)):
        if (a is None) != (b is None):
            raise ValueError(f"one branch returns {a!r} where another returns {b!r}")
        if type(a) is not type(b) and (is_composite(a) or is_composite(b)):
            raise TypeError(f"one branch returns {a!r} where another returns {b!r}")


def _with_common_indices(leaf: Any, *alternatives: Any) -> Any:
    """Slices get int64 indices if the branches disagree on their dtype."""
    if isinstance(leaf, IndexedSlices) and len({x.indices.dtype for x in alternatives}) > 1:
        return IndexedSlices(leaf.values, casts.cast(leaf.indices, dtypes.int64), leaf.dense_shape)
    return leaf


def _choose(op: Op, selector: Tensor, functions: Sequence[Branch], name: str) -> Any:
    graphs = [Graph(f"{name}_branch_{index}") for index in range(len(functions))]
    traced, results = [], []
    for graph, function in zip(graphs, functions):
        with graph.as_default():
            traced.append(nest.map_structure(bodies.as_value, converter.convert(function)()))
        _check_alike(traced[0], traced[-1])
    for graph, own in zip(graphs, traced):
        with graph.as_default():
            results.append(
                nest.map_structure(_with_common_indices, own, *traced, check_types=False)
            )
            graph.outputs = [graph.capture(each) for each in bodies.components(results[-1])]
    outputs = join_branches(op, selector, graphs, name)
    return bodies.assemble(nest.map_structure(_common_spec, *results, check_types=False), outputs)


def cond(pred: Any, true_fn: Any = None, false_fn: Any = None, name: str | None = None) -> Any:
    """`true_fn()` if `pred` holds, and otherwise `false_fn()`. In a graph both are traced."""
    bodies.require_callable(true_fn=true_fn, false_fn=false_fn)
    if executing_eagerly():
        return true_fn() if pred else false_fn()
    return _choose(IF, convert_to_tensor(pred), [true_fn, false_fn], name or "cond")


def _unpacked(result: Any) -> Any:
    return result[0] if type(result) in (list, tuple) and len(result) == 1 else result


def smart_cond(
    pred: Any, true_fn: Any = None, false_fn: Any = None, name: str | None = None
) -> Any:
    """As `cond`, but if `pred` is known while tracing, only the branch it picks is traced."""
    bodies.require_callable(true_fn=true_fn, false_fn=false_fn)
    if is_tensor(pred):
        pred = convert_to_tensor(pred)
        known = static.value(pred)
    elif pred in (0, 1):
        known = pred
    else:
        raise TypeError(f"pred must be a tensor, a bool, 0 or 1, not {pred!r:.80}")
    if known is None:
        return cond(pred, true_fn, false_fn, name)
    return true_fn() if known else false_fn()


def _as_pairs(pairs: Any, name: str) -> list[tuple[Any, Branch]]:
    if not isinstance(pairs, (list, tuple, dict)):
        raise TypeError(f"{name} must be a list, a tuple or a dict, not {pairs!r:.80}")
    pairs = list(pairs.items() if isinstance(pairs, dict) else pairs)
    for pair in pairs:
        if not isinstance(pair, (list, tuple)) or len(pair) != 2 or not callable(pair[1]):
            raise TypeError(f"each item of {name} must be a pair that ends in a callable: {pair!r}")
    return pairs


def _index_or_last(index: Any, functions: Sequence[Branch], name: str | None) -> Any:
    if executing_eagerly():
        return chosen(functions, int(index))()
    return _choose(CASE, index, functions, name or "case")


def case(
    pred_fn_pairs: Any,
    default: Branch | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str = "case",
) -> Any:
    """The result of the first function whose predicate holds, or else of `default` or the last."""
    pairs = _as_pairs(pred_fn_pairs, "pred_fn_pairs")
    if isinstance(pred_fn_pairs, dict):
        pairs = [(key.deref() if hasattr(key, "deref") else key, fn) for key, fn in pairs]
    if any(getattr(pred, "dtype", None) is not dtypes.bool_ for pred, _ in pairs):
        raise TypeError("each predicate must be a tensor of dtype bool")
    functions = [function for _, function in pairs] + ([] if default is None else [default])
    if not functions:
        raise ValueError("case needs at least one branch")
    bodies.require_callable(default=functions[-1])
    flags = casts.cast(joining.stack([*(pred for pred, _ in pairs), True]), dtypes.int32)
    if exclusive or default is None:
        holding = reductions.reduce_sum(flags) - 1
        fewest, most = int(default is None), 1 if exclusive else len(pairs)
        problem = (
            f"between {fewest} and {most} of the predicates of a case must hold, but these do:"
        )
        asserts.Assert((holding >= fewest) & (holding <= most), [problem, flags[:-1]], len(pairs))
    index = reductions.argmax(flags, output_type=dtypes.int32)
    result = _index_or_last(index, functions, name)
    return result if strict or not executing_eagerly() else _unpacked(result)


def switch_case(
    branch_index: Any, branch_fns: Any, default: Branch | None = None, name: str = "switch_case"
) -> Any:
    """The result of the function at `branch_index`; out of range, of `default` or the last."""
    if not isinstance(branch_index, Tensor) or not branch_index.dtype.is_integer:
        raise TypeError(f"branch_index must be an integer tensor, not {branch_index!r:.80}")
    if not branch_fns:
        raise ValueError("branch_fns must have at least one item")
    if isinstance(branch_fns, (list, tuple)) and callable(branch_fns[0]):
        branch_fns = list(enumerate(branch_fns))
    pairs = _as_pairs(branch_fns, "branch_fns")
    keys = [key for key, _ in pairs]
    if not all(isinstance(key, int) for key in keys):
        raise TypeError(f"the keys of branch_fns must be Python integers, not {keys}")
    if sorted(keys) != list(range(len(keys))):
        raise ValueError(f"the keys of branch_fns must be 0 to {len(keys) - 1}, not {keys}")
    functions = [function for _, function in sorted(pairs, key=lambda pair: pair[0])]
    if default is not None:
        bodies.require_callable(default=default)
        functions.append(default)
    return _index_or_last(branch_index, functions, name)
