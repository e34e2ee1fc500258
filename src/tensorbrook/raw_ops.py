"""tf.raw_ops: a function for each op, which takes its inputs and attrs by keyword."""

import typing as _typing

from tensorbrook._src.compat import raw_ops as _raw_ops


def __getattr__(name: str) -> _typing.Callable[..., _typing.Any]:
    function = globals()[name] = _raw_ops.function_for(name)
    return function


def __dir__() -> list[str]:
    return _raw_ops.all_names()
