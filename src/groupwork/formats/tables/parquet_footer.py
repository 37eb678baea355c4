"""How large a Parquet file says it is once unpacked. Polars does not tell before it has unpacked it."""

import io
from typing import Any

_ROW_GROUPS, _COLUMNS, _METADATA, _VALUES, _UNPACKED = 4, 1, 3, 5, 6


def unpacked_size(data: bytes) -> tuple[int, int]:
    """Its bytes and its values, those within lists too. The footer must be one that Polars has read."""
    length = int.from_bytes(data[-8:-4], "little")
    footer = _value(io.BytesIO(data[-8 - length : -8]), 12)
    chunks = [chunk.get(_METADATA, {}) for group in footer[_ROW_GROUPS] for chunk in group[_COLUMNS]]
    return sum(chunk.get(_UNPACKED, 0) for chunk in chunks), sum(chunk.get(_VALUES, 0) for chunk in chunks)


def _value(stream: io.BytesIO, kind: int) -> Any:
    """One value in Thrift's compact protocol. A struct is a dict by field number."""
    if kind in (4, 5, 6):  # Integers, with the sign in the lowest bit.
        number = _varint(stream)
        return (number >> 1) ^ -(number & 1)
    if kind in (9, 10):
        size, inner = divmod(stream.read(1)[0], 16)
        return [_value(stream, inner) for _ in range(_varint(stream) if size == 15 else size)]
    if kind != 12:
        return stream.read(_varint(stream) if kind == 8 else {1: 1, 2: 1, 3: 1, 7: 8, 13: 16}[kind])
    fields, number = {}, 0
    while head := stream.read(1)[0]:
        step, inner = divmod(head, 16)
        number = number + step if step else _value(stream, 4)
        fields[number] = inner == 1 if inner in (1, 2) else _value(stream, inner)
    return fields


def _varint(stream: io.BytesIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = stream.read(1)[0]
        number |= (byte & 127) << shift
        if byte < 128:
            break
    return number
