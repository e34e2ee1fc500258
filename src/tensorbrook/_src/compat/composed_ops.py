"""The ops of tf.raw_ops that run as several others, most of them as they do in a saved graph."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.core import shapes
from tensorbrook._src.core.signature import Signature
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.formats.graphs import catalog, training
from tensorbrook._src.ops import arithmetic, resource_variables as variables, shaping
from tensorbrook._src.ops.nn.sizes import invalid
from tensorbrook._src.tracing.control_flow import loops

_NESTEROV = "use_nesterov: bool = False"
_ACCUMULATED = "var: resource, accum: resource, lr: T"
_BLOCKS = "(input: T, *, block_size: int, data_format: string = 'NHWC') -> output: T"
SIGNATURES = {
    **dict.fromkeys(("Add", "Div", "Mod"), "(x: T, y: T) -> z: T"),
    **dict.fromkeys(("DeepCopy", "Inv", "OnesLike"), "(x: T) -> y: T"),
    **dict.fromkeys(("GuaranteeConst", "MatrixDiagPart", "Snapshot"), "(input: T) -> output: T"),
    **dict.fromkeys(("DepthToSpace", "SpaceToDepth"), _BLOCKS),
    **dict.fromkeys(("HSVToRGB", "RGBToHSV"), "(images: T) -> output: T"),
    "AdjustContrastv2": "(images: T, contrast_factor: float32) -> output: T",
    "AdjustHue": "(images: T, delta: float32) -> output: T",
    "AdjustSaturation": "(images: T, scale: float32) -> output: T",
    "BatchMatMul": "(x: T, y: T, *, adj_x: bool = False, adj_y: bool = False, "
    "grad_x: bool = False, grad_y: bool = False) -> output: T",
    "BatchToSpace": "(input: T, crops: Tidx, *, block_size: int) -> output: T",
    "BatchToSpaceND": "(input: T, block_shape: Tshape, crops: Tpaddings) -> output: T",
    "BiasAddV1": "(value: T, bias: T) -> output: T",
    "Bincount": "(arr: int32, size: int32, weights: T) -> bins: T",
    "ClipByValue": "(t: T, clip_value_min: T, clip_value_max: T) -> output: T",
    "Concat": "(concat_dim: int32, values: N*T) -> output: T",
    "CropAndResize": "(image: T, boxes: float32, box_ind: int32, crop_size: int32, *, "
    "method: string = 'bilinear', extrapolation_value: float = 0) -> crops: float32",
    "Dilation2D": "(input: T, filter: T, *, strides: list(int), rates: list(int), "
    "padding: string) -> output: T",
    "Gather": "(params: T, indices: Tindices) -> output: T",
    "InTopK": "(predictions: float32, targets: T, *, k: int) -> precision: bool",
    "LRN": "(input: T, *, depth_radius: int = 5, bias: float = 1, alpha: float = 1, "
    "beta: float = 0.5) -> output: T",
    "LinSpace": "(start: T, stop: T, num: Tidx) -> output: T",
    "MatrixDiag": "(diagonal: T) -> output: T",
    "MatrixSetDiag": "(input: T, diagonal: T) -> output: T",
    "Select": "(condition: bool, x: T, y: T) -> output: T",
    "SpaceToBatch": "(input: T, paddings: Tpaddings, *, block_size: int) -> output: T",
    "SpaceToBatchND": "(input: T, block_shape: Tshape, paddings: Tpaddings) -> output: T",
    "SparseTensorDenseMatMul": "(a_indices: int64, a_values: T, a_shape: int64, b: T, *, "
    "adjoint_a: bool = False, adjoint_b: bool = False) -> product: T",
    "TopK": "(input: T, *, k: int, sorted: bool = True) -> values: T, indices: int32",
    "ResourceApplyAdagrad": f"({_ACCUMULATED}, grad: T, *, update_slots: bool = True)",
    "ResourceApplyAdam": "(var: resource, m: resource, v: resource, beta1_power: T, "
    f"beta2_power: T, lr: T, beta1: T, beta2: T, epsilon: T, grad: T, *, {_NESTEROV})",
    "ResourceApplyGradientDescent": "(var: resource, alpha: T, delta: T)",
    "ResourceApplyKerasMomentum": f"({_ACCUMULATED}, grad: T, momentum: T, *, {_NESTEROV})",
    "ResourceApplyMomentum": f"({_ACCUMULATED}, grad: T, momentum: T, *, {_NESTEROV})",
    "ResourceApplyProximalAdagrad": f"({_ACCUMULATED}, l1: T, l2: T, grad: T)",
    "ResourceApplyRMSProp": "(var: resource, ms: resource, mom: resource, lr: T, rho: T, "
    "momentum: T, epsilon: T, grad: T)",
}
SIGNATURES |= {
    name.replace("Apply", "SparseApply"): text.replace("grad: T", "grad: T, indices: Tindices")
    for name, text in SIGNATURES.items()
    if name.endswith(("Adagrad", "Momentum", "RMSProp"))
}


def _proximal_adagrad(
    x: Tensor, total: Tensor, rate: Tensor, l1: Tensor, l2: Tensor, g: Tensor
) -> list[Tensor]:
    total = total + g * g
    rate = rate * arithmetic.rsqrt(total)
    x = x - g * rate
    shrunk = arithmetic.sign(x) * arithmetic.maximum(abs(x) - rate * l1, 0)
    return [shrunk / (1 + rate * l2), total]


_RULES: dict[str, training.Rule] = {
    "Adagrad": training.adagrad,
    "Adam": training.adam,
    "GradientDescent": training.gradient_descent,
    "KerasMomentum": training.keras_momentum,
    "Momentum": training.momentum,
    "ProximalAdagrad": _proximal_adagrad,
    "RMSProp": training.rms_prop,
}


class ComposedOp:
    """What tf.raw_ops needs of an op."""

    def __init__(self, name: str) -> None:
        self.name, self.signature = name, Signature(name + SIGNATURES[name], {})

    def __call__(self, *inputs: Tensor, name: str | None = None, **attrs: Any) -> Any:
        if self.signature.outputs:
            translation: Any = catalog.find(self.name)
            return translation(list(inputs), attrs)
        self._update(dict(zip((each.name for each in self.signature.inputs), inputs)), attrs)
        return []

    def to_list(self, result: Any) -> list[Tensor]:
        return [result] if len(self.signature.outputs) == 1 else list(result)

    def _update(self, inputs: dict[str, Tensor], attrs: dict[str, Any]) -> None:
        """Take an optimizer's step. Rows are updated in turn, so an index may repeat."""
        rule, indices = _RULES[self.name.partition("Apply")[2]], inputs.pop("indices", None)
        handles = [inputs.pop(x.name) for x in self.signature.inputs if x.type == "resource"]
        gradient = inputs["grad" if "grad" in inputs else "delta"]
        dtype = gradient.dtype
        if indices is None:
            old = [variables.READ_VARIABLE(handle, dtype=dtype) for handle in handles]
            if not all(shapes.compatible(each.dims, gradient.dims) for each in old):
                raise invalid(f"{self.name}: the gradient's shape {gradient.shape} does not fit")
            for handle, value in zip(handles, rule(*old, *inputs.values(), **attrs)):
                variables.ASSIGN_VARIABLE(handle, value)
            return

        def update_row(place: Tensor) -> list[Tensor]:
            index, others = indices[place], inputs | {"grad": gradient[place]}
            old = [variables.RESOURCE_GATHER(handle, index, dtype=dtype) for handle in handles]
            for handle, value in zip(handles, rule(*old, *others.values(), **attrs)):
                variables.SCATTERS["Update"](handle, index, value)
            return [place + 1]

        loops.while_loop(lambda place: place < shaping.size(indices), update_row, [0])
