"""The protocol buffer messages of TensorFlow's files: `message("GraphDef")`, or `protos.GraphDef`.

They are built from `schemas.txt` on first use, in a descriptor pool of their own, so they can
share a process with TensorBoard's and TensorFlow's.
"""

from __future__ import annotations

import functools
import threading
from typing import Any

from tensorbrook._src.protos import descriptors

_building = threading.RLock()


class MalformedError(ValueError):
    """Bytes or text that do not hold the message they should."""


@functools.cache
def message(name: str) -> Any:
    """The class of a message, such as "GraphDef" or "Summary.Value"."""
    from google.protobuf import message_factory  # noqa: PLC0415

    with _building:
        found = descriptors.pool().FindMessageTypeByName(f"{descriptors.PACKAGE}.{name}")
        cls = message_factory.GetMessageClass(found)
        cls.__module__ = __name__  # Where pickle looks for it.
    return cls


def enum(name: str) -> Any:
    """An enum, such as "DataType", with `Name(number)` and `Value(name)`."""
    from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper  # noqa: PLC0415

    with _building:
        return EnumTypeWrapper(
            descriptors.pool().FindEnumTypeByName(f"{descriptors.PACKAGE}.{name}")
        )


def parse(name: str, data: bytes) -> Any:
    """The message `name` that `data` serializes, or a MalformedError."""
    cls = message(name)
    try:
        return cls.FromString(data)
    except Exception as error:  # Each protobuf back end has errors of its own.
        raise MalformedError(f"{bytes(data[:40])!r} does not start a valid {name}") from error


def parse_text(name: str, text: str | bytes) -> Any:
    """The message `name` that `text` spells in the text format, or a MalformedError."""
    from google.protobuf import text_format  # noqa: PLC0415

    try:
        return text_format.Merge(text, message(name)(), descriptor_pool=descriptors.pool())
    except (text_format.ParseError, UnicodeDecodeError, RecursionError) as error:
        raise MalformedError(f"the text is not a valid {name}: {error!s:.200}") from error


def parse_json(name: str, text: bytes) -> Any:
    """The message `name` that `text` spells in JSON, or a MalformedError."""
    from google.protobuf import json_format  # noqa: PLC0415

    try:
        return json_format.Parse(text, message(name)())
    except (json_format.ParseError, UnicodeDecodeError, RecursionError) as error:
        raise MalformedError(f"the JSON is not a valid {name}: {error!s:.200}") from error


def __getattr__(name: str) -> Any:
    try:
        if name[:1].isupper():
            return message(name)
    except KeyError:
        pass
    raise AttributeError(f"there is no message named {name!r}")
