"""JSON by pydantic, which is several times quicker than the standard library's."""

from typing import Any

from pydantic import TypeAdapter

_ANY: TypeAdapter[Any] = TypeAdapter(Any)


def to_json(value: object, indent: int | None = None) -> bytes:
    return _ANY.dump_json(value, indent=indent, by_alias=True, exclude_unset=True)


def from_json(text: str | bytes) -> Any:
    return _ANY.validate_json(text)
