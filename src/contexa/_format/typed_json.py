"""Turns parsed JSON into typed values, and refuses what has another shape than its annotation."""

import dataclasses
import functools
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")


class WrongShape(ValueError):
    """A value is not of the type that its place calls for."""


def typed(shape: type[T], value: object) -> T:
    """The inverse of `dataclasses.asdict` and a trip through JSON. Keys that no field has are passed over."""
    return cast(T, _typed(shape, value))


def _typed(shape: Any, value: object) -> object:
    if type(value) is shape or shape in (Any, object) or (shape is float and type(value) is int):
        return value
    origin, parts = get_origin(shape), get_args(shape)
    if origin is Literal and value in parts:
        return value
    if origin in (Union, UnionType):
        return _first_that_fits(parts, value)
    if origin in (list, tuple, set, frozenset) and isinstance(value, list):
        return origin(_typed(parts[0], item) for item in value)
    if origin in (dict, Mapping) and isinstance(value, dict):
        return {_typed(parts[0], key): _typed(parts[1], item) for key, item in value.items()}
    if hasattr(shape, "_fields") and isinstance(value, list):  # a NamedTuple, which JSON holds as a list
        value = dict(zip(shape._fields, value, strict=False))
    if (hasattr(shape, "_fields") or dataclasses.is_dataclass(shape)) and isinstance(value, dict):
        fields = {name: _typed(part, value[name]) for name, part in _fields(shape).items() if name in value}
        try:
            return shape(**fields)
        except TypeError as error:
            raise WrongShape(str(error)) from None
    raise WrongShape(f"expected {getattr(shape, '__name__', shape)}, and found {type(value).__name__}")


def _first_that_fits(shapes: tuple[Any, ...], value: object) -> object:
    if value is None and NoneType in shapes:
        return None
    for shape in shapes[:-1]:
        try:
            return _typed(shape, value)
        except WrongShape:
            continue
    return _typed(shapes[-1], value)


@functools.cache
def _fields(shape: type) -> dict[str, Any]:
    hints = get_type_hints(shape)
    if not dataclasses.is_dataclass(shape):
        return hints
    return {field.name: hints[field.name] for field in dataclasses.fields(shape) if field.init}
