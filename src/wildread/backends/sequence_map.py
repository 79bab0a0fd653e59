"""Wrap an ONNX model in `SequenceMap`, so that one call runs it on many images of any sizes, each by itself.

The `onnx` package would add more to the start of every process than it takes to read a photo, so this writes the few
protocol buffer fields itself. Their numbers are those of onnx.proto.
"""

from collections.abc import Iterator
from typing import Any

_GRAPH, _INPUT, _OUTPUT = 7, 11, 12
_GRAPH_ATTRIBUTE = 5


def mapped_name(name: str) -> str:
    return f"each_{name}"


def in_sequence_map(model: bytes) -> bytes:
    """The new inputs and outputs are sequences of the old ones, named by `mapped_name`."""
    fields = list(_fields(model))
    body = dict(fields)[_GRAPH]
    node = _field(4, "SequenceMap") + _field(5, _field(1, "body") + _field(6, body) + _field(20, _GRAPH_ATTRIBUTE))
    graph = _field(2, "each")
    for number, value in _fields(body):
        if number in (_INPUT, _OUTPUT):
            info = dict(_fields(value))
            name, tensor = mapped_name(info[1].decode()), dict(_fields(dict(_fields(info[2]))[1]))
            node += _field(1 if number == _INPUT else 2, name)
            any_size = _field(1, _field(1, tensor[1]))
            graph += _field(number, _field(1, name) + _field(2, _field(4, _field(1, any_size))))
    graph += _field(1, node)
    return b"".join(_field(number, graph if number == _GRAPH else value) for number, value in fields)


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    content = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _fields(message: bytes) -> Iterator[tuple[int, Any]]:
    """In the messages read here, each is a whole number or a run of bytes."""
    at = 0
    while at < len(message):
        key, at = _read_varint(message, at)
        value, at = _read_varint(message, at)
        yield key >> 3, message[at : (at := at + value)] if key & 7 else value


def _read_varint(message: bytes, at: int) -> tuple[int, int]:
    if message[at] < 128:
        return message[at], at + 1
    high, end = _read_varint(message, at + 1)
    return message[at] & 127 | high << 7, end
