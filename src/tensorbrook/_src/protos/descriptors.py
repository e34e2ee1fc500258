"""From the notation of `schemas.txt` to a descriptor pool."""

from __future__ import annotations

import functools
import os
from typing import Any

PACKAGE = "tensorflow"


def _read_schemas() -> dict[str, list[str]]:
    """The members of each message and enum."""
    schemas: dict[str, list[str]] = {}
    with open(os.path.join(os.path.dirname(__file__), "schemas.txt"), encoding="ascii") as file:
        for line in file:
            if line[0].isalpha():
                members = schemas[line.strip()] = []
            elif line[0] == " ":
                members += line.split()
    return schemas


@functools.cache
def pool() -> Any:
    from google.protobuf import (  # noqa: PLC0415
        any_pb2,
        descriptor_pb2,
        descriptor_pool,
        wrappers_pb2,
    )

    result = descriptor_pool.DescriptorPool()
    file = descriptor_pb2.FileDescriptorProto(name="schemas", package=PACKAGE, syntax="proto3")
    for standard in (any_pb2.DESCRIPTOR, wrappers_pb2.DESCRIPTOR):
        result.AddSerializedFile(standard.serialized_pb)
        file.dependency.append(standard.name)
    schemas = _read_schemas()
    enums = {name for name, members in schemas.items() if members and "=" in members[0]}
    scopes: dict[str, Any] = {"": file}
    for name, members in schemas.items():
        outer, _, inner = name.rpartition(".")
        if name in enums:
            values = scopes[outer].enum_type.add(name=inner).value
            for member in members:
                label, number = member.split("=")
                values.add(name=label, number=int(number))
        else:
            siblings = scopes[outer].nested_type if outer else file.message_type
            scopes[name] = siblings.add(name=inner)
            for member in members:
                _add_field(scopes[name], name, member, enums)
    result.AddSerializedFile(file.SerializeToString())
    return result


def _add_field(message: Any, message_name: str, member: str, enums: set[str]) -> None:
    member, _, choice = member.partition("@")
    number, name, kind = member.split(":")
    if kind.startswith("map<"):
        entry = message.nested_type.add(name=name.title().replace("_", "") + "Entry")
        entry.options.map_entry = True
        key, value = kind[4:-1].split(",")
        kind = f"{message_name}.{entry.name}"
        _add_field(entry, kind, f"1:key:{key}", enums)
        _add_field(entry, kind, f"2:value:{value}", enums)
        kind += "[]"
    field = message.field.add(name=name, number=int(number))
    field.label = field.LABEL_REPEATED if kind.endswith("[]") else field.LABEL_OPTIONAL
    kind = kind.removesuffix("[]")
    if kind.islower():
        field.type = getattr(field, f"TYPE_{kind.upper()}")
    else:
        field.type = field.TYPE_ENUM if kind in enums else field.TYPE_MESSAGE
        field.type_name = f".{kind}" if kind.startswith("google.") else f".{PACKAGE}.{kind}"
    if choice:
        if choice not in [each.name for each in message.oneof_decl]:
            message.oneof_decl.add(name=choice)
        field.oneof_index = [each.name for each in message.oneof_decl].index(choice)
