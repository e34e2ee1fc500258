"""tf.compat.v1.test."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.compat.v1.gradient_checks import (
        compute_gradient as compute_gradient,
        compute_gradient_error as compute_gradient_error,
    )
    from tensorbrook._src.core.build import (
        is_built_with_cuda as is_built_with_cuda,
        is_built_with_gpu_support as is_built_with_gpu_support,
        is_built_with_rocm as is_built_with_rocm,
        is_built_with_xla as is_built_with_xla,
    )
    from tensorbrook._src.core.devices.config import (
        gpu_device_name as gpu_device_name,
        is_gpu_available as is_gpu_available,
    )
    from tensorbrook._src.testing.test_case import TestCase as TestCase, main as main
    from tensorbrook.compat.v1.test import experimental as experimental

__getattr__, __dir__ = _namespace.lazy(__name__)
