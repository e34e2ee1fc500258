import numpy as np

from tests.ops.harness import Record, Sample, bools, floats, ints, strings

Z = floats(2, 3, dtype=np.complex64)

Record(
    "cast",
    [
        *(Sample(floats(5), to) for to in ("float64", "int32", "bool")),
        Sample(ints(4), "uint8"),
        Sample(bools(4), "float32"),
        Sample(Z, "float64"),
    ],
    [Sample(strings(["1"]), "int32")],
    kinks=[Sample(floats(5), to) for to in ("float16", "bfloat16", "float32")],
)
Record(
    "saturate_cast",
    [
        *(Sample(np.float32([-3e10, 3e10, 7.5]), to) for to in ("int32", "uint8", "float16")),
        Sample(np.int32([-300, 300, 5]), "int8"),
        Sample(np.uint8([200]), "int8"),
        Sample(np.complex128([1e300 + 2j]), "complex64"),
    ],
    gradient_order=0,
)
Record(
    "bitcast",
    [
        Sample(floats(3), "int32"),
        Sample(floats(), "uint8"),
        Sample(ints(3, 2), "int64"),
        Sample(ints(0, dtype=np.int64), "int16"),
    ],
    [Sample(ints(3), "int64")],
    gradient_order=0,
)
for name in ("real", "imag", "angle", "conj"):
    Record(f"math.{name}", [Sample(Z), Sample(Z.astype(np.complex128)), Sample(floats(4))])
Record("complex", [Sample(floats(2, 1), floats(3))], [Sample(ints(2), ints(2))], compiled=False)
