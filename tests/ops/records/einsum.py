import numpy as np

from tests.ops.harness import Record, Sample, floats, ints


def case(equation, *shapes, dtype=np.float32):
    return Sample(equation, *(floats(*s, dtype=dtype, seed=i) for i, s in enumerate(shapes)))


Record(
    "einsum",
    [
        case("bqhd,bkhd->bhqk", (2, 3, 2, 4), (2, 5, 2, 4)),
        case("ij, jk", (2, 3), (3, 4), dtype=np.complex64),
        case("i,i", (3,), (3,), dtype=np.float16),
        case("ii", (3, 3)),
        case("iji->ji", (2, 3, 2)),
        case("ab,cd->da", (2, 3), (4, 2)),
        case(",i->i", (), (0,)),
        case("...a,ab->...b", (2, 3, 4), (4, 2)),
        case("...ij,...jk->...ik", (2, 1, 2, 3), (3, 3, 2)),
        case("i...j,j...->i...", (2, 1, 3), (3, 2, 4)),
        case("a...b->...a", (2, 3, 4)),
        case("ab,bc,cd,d->a", (2, 3), (3, 4), (4, 2), (2,)),
        case("...a,ab,...b->...", (2, 3), (3, 4), (2, 4)),
        Sample("ij,j", ints(2, 3), ints(3)),
    ],
    [
        case("ij,jk", (2, 3), (2, 3)),
        case("ij,jk", (2, 1), (2, 3)),
        case("ij->k", (2, 3)),
        case("i->ii", (2,)),
        case("ijk", (2, 3)),
        case("i,i", (2,)),
        case("...i->i", (2, 3)),
        case("i1", (2, 3)),
    ],
)
