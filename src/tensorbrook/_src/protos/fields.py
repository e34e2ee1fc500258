"""Reading some fields of a message whose schema is known only at run time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorbrook._src.protos import MalformedError, descriptors

# The dtypes that each type of field may be read as.
_DTYPE_NAMES = {
    kind: names.split()
    for kinds, names in {
        "DOUBLE": "float64",
        "FLOAT": "float32 float64",
        "INT64 SINT64 SFIXED64": "int64",
        "UINT64 FIXED64": "uint64",
        "INT32 SINT32 SFIXED32": "int32 int64",
        "UINT32 FIXED32": "uint32 uint64",
        "ENUM": "int32",
        "BOOL": "bool",
        "STRING BYTES MESSAGE": "string",
    }.items()
    for kind in kinds.split()
}
# Types with the same form on the wire, which take any value and keep it as it is.
_PLAINER = {"ENUM": "INT32", "STRING": "BYTES", "MESSAGE": "BYTES"}


class Reader:
    """`schemas` is a serialized FileDescriptorSet, or None for TensorFlow's own messages."""

    def __init__(self, schemas: bytes | None, message_type: str, names: Sequence[str]) -> None:
        from google.protobuf import descriptor_pb2, message_factory  # noqa: PLC0415

        pool = descriptors.pool() if schemas is None else _pool_of(schemas)
        try:
            whole = pool.FindMessageTypeByName(message_type)
            found = [whole.fields_by_name.get(x) or pool.FindExtensionByName(x) for x in names]
        except KeyError as error:
            raise ValueError(
                f"no message {message_type} with the fields {list(names)}: {error}"
            ) from None
        kind_of = descriptor_pb2.FieldDescriptorProto.Type.Name
        kinds = [kind_of(each.type).removeprefix("TYPE_") for each in found]
        if "GROUP" in kinds:
            raise ValueError(f"the group {names[kinds.index('GROUP')]!r} cannot be read")
        self.dtype_names = [_DTYPE_NAMES[kind] for kind in kinds]
        self.defaults = list(map(_default, found, kinds))
        self._whole = message_factory.GetMessageClass(whole)
        self._kept = [(f"f{x.number}", 0 if _is_repeated(x) else -1) for x in found]
        # With each field repeated, one that is present is told from one that has its default.
        plain = {x.number: _PLAINER.get(kind, kind) for x, kind in zip(found, kinds)}
        listed = [
            {
                "name": f"f{number}",
                "number": number,
                "type": f"TYPE_{kind}",
                "label": "LABEL_REPEATED",
            }
            for number, kind in plain.items()
        ]
        file: Any = {"name": "part", "message_type": [{"name": "Part", "field": listed}]}
        own = _pool_of(descriptor_pb2.FileDescriptorSet(file=[file]).SerializeToString())
        self._part = message_factory.GetMessageClass(own.FindMessageTypeByName("Part"))

    def values(self, data: bytes) -> list[list[Any]]:
        """Those of each field. Of a field that is not repeated, the last one counts."""
        part = self._parsed(self._part.FromString, data)
        return [getattr(part, name)[start:] for name, start in self._kept]

    def written_again(self, data: bytes, is_text: bool) -> bytes:
        """The usual binary form of a message."""
        from google.protobuf import text_format  # noqa: PLC0415

        whole = self._whole
        parse = (lambda text: text_format.Parse(text, whole())) if is_text else whole.FromString
        return self._parsed(parse, data).SerializePartialToString()

    def _parsed(self, parse: Any, data: bytes) -> Any:
        try:
            return parse(data)
        except Exception as error:  # Each protobuf back end has errors of its own.
            name = self._whole.DESCRIPTOR.full_name
            raise MalformedError(f"{data[:40]!r} does not start a valid {name}") from error


def _pool_of(schemas: bytes) -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message  # noqa: PLC0415

    pool = descriptor_pool.DescriptorPool()
    try:
        for file in descriptor_pb2.FileDescriptorSet.FromString(schemas).file:
            pool.AddSerializedFile(file.SerializeToString())
    except (message.DecodeError, TypeError, KeyError) as error:
        raise ValueError(f"the descriptors are not a valid FileDescriptorSet: {error}") from None
    return pool


def _is_repeated(field: Any) -> bool:
    """Newer versions of protobuf have no `label`, and older ones only that."""
    return (
        field.is_repeated if hasattr(field, "is_repeated") else field.label == field.LABEL_REPEATED
    )


def _default(field: Any, kind: str) -> Any:
    if kind == "ENUM" and _is_repeated(field):
        return field.enum_type.values[0].number
    if kind == "MESSAGE" or _is_repeated(field):
        return b"" if _DTYPE_NAMES[kind] == ["string"] else 0
    return field.default_value.encode() if kind == "STRING" else field.default_value
