"""One module a method, named after it. Its entry is its options' class in `models.options`."""

from importlib import import_module
from typing import Any

from labelsure.models.method import Method


def method_named(name: str) -> Method[Any, Any]:
    method: Method[Any, Any] = import_module(f"{__name__}.{name.replace('-', '_')}").METHOD
    return method
