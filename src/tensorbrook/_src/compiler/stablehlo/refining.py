"""Fitting a serialized StableHLO module, whose sizes may be symbolic, to the shapes of a call."""

from __future__ import annotations

import io
from typing import Any

from tensorbrook._src.core import errors, extras

_ir = extras.require("jaxlib.mlir.ir", "xla")
_func = extras.require("jaxlib.mlir.dialects.func", "xla")
_stablehlo = extras.require("jaxlib.mlir.dialects.stablehlo", "xla")
_jaxlib = extras.require("jaxlib._jax", "xla")
_mlir = extras.require("jax._src.interpreters.mlir", "xla")

# The shape and the NumPy dtype of each argument.
Given = tuple[tuple[tuple[int, ...], Any], ...]


def refined(module: bytes, given: Given, platform: int | None) -> bytes:
    """The module for these arguments. One for several platforms is told which it is on."""
    with _mlir.make_ir_context() as context, _ir.Location.unknown():
        try:
            parsed = _stablehlo.deserialize_portable_artifact(context, module)
            _add_fixed_main(parsed, given, platform)
            parsed.operation.verify()
        except (ValueError, KeyError, _ir.MLIRError) as error:
            raise ValueError(f"the module cannot take these arguments: {error}") from None
        parsed.operation.write_bytecode(written := io.BytesIO())
    if b"lapack_" in module:  # Until then, their entry points are null.
        extras.require("jaxlib.lapack", "xla")._lapack.initialize()
    try:
        return _jaxlib.mlir.refine_polymorphic_shapes(written.getvalue(), enable_shardy=True)
    except _jaxlib.JaxRuntimeError as error:
        raise ValueError(str(error)) from None


def _add_fixed_main(module: Any, given: Given, platform: int | None) -> None:
    symbols = _ir.SymbolTable(module.operation)
    general = symbols["main"]
    types, results = list(general.type.inputs), list(general.type.results)
    if not all(isinstance(each, _ir.RankedTensorType) for each in types):
        raise errors.UnimplementedError.of("a module with ordered effects cannot be run")
    chooser = [] if platform is None else [types.pop(0)]
    if len(types) != len(given):
        raise ValueError(f"it has {len(types)} parameters")
    fixed = [_ir.RankedTensorType.get(dims, _mlir.dtype_to_ir_type(x)) for dims, x in given]
    for place, (wanted, found) in enumerate(zip(types, fixed)):
        if wanted.element_type != found.element_type:
            raise ValueError(f"parameter {place} is a {wanted}, not a {found}")
    symbols.set_symbol_name(general, "main.general")
    symbols.set_visibility(general, "private")
    with _ir.InsertionPoint(module.body):
        main = _func.FuncOp("main", (fixed, results))
    with _ir.InsertionPoint(main.add_entry_block()):
        indices = (_ir.DenseElementsAttr.get_splat(x, _index(x, platform)) for x in chooser)
        arguments = [*map(_stablehlo.constant, indices)]
        arguments += map(_stablehlo.convert, types, main.arguments)
        _func.ReturnOp(_func.CallOp(general, arguments).results)


def _index(tensor_type: Any, value: int | None) -> Any:
    return _ir.IntegerAttr.get(tensor_type.element_type, value)
