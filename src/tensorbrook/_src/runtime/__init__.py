"""Running graphs: the interpreter, and the promotion of hot graphs to native code."""

from tensorbrook._src.runtime import eager_kernels

eager_kernels.install()
