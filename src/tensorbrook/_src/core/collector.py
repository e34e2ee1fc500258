"""Keeping the cyclic garbage collector out of passes over a whole graph.

Such a pass makes millions of objects that stay alive. The collector would walk them again and
again, find nothing, and take a third of the time.
"""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from tensorbrook._src.core import locks

_pauses: list[None] = []


@contextmanager
def paused() -> Iterator[None]:
    """A scope, or a decorator, for work that ends soon. The outermost one resumes collecting."""
    if not gc.isenabled():
        yield
        return
    try:
        _pauses.append(None)
        gc.disable()
        yield
    finally:
        _resume()


def _resume() -> None:
    if _pauses:
        gc.enable()
        del _pauses[-1:]


locks.on_fork(after_in_child=_resume)  # The thread that paused may not exist there.
