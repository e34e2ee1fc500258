"""The logger that warnings go to."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logging import Logger


@functools.cache
def get_logger() -> Logger:
    """The logger, under the name that programs use to silence TensorFlow's."""
    import logging  # noqa: PLC0415 (slow to import, and rarely needed)

    logger = logging.getLogger("tensorflow")
    if not logger.hasHandlers():
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter(logging.BASIC_FORMAT))
        logger.addHandler(handler)
    return logger
