"""tf.compat.v1.math.special."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.ops.special import (
        bessel_i0 as bessel_i0,
        bessel_i0e as bessel_i0e,
        bessel_i1 as bessel_i1,
        bessel_i1e as bessel_i1e,
        bessel_j0 as bessel_j0,
        bessel_j1 as bessel_j1,
        bessel_k0 as bessel_k0,
        bessel_k0e as bessel_k0e,
        bessel_k1 as bessel_k1,
        bessel_k1e as bessel_k1e,
        bessel_y0 as bessel_y0,
        bessel_y1 as bessel_y1,
        dawsn as dawsn,
        expint as expint,
        fresnel_cos as fresnel_cos,
        fresnel_sin as fresnel_sin,
        spence as spence,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)
