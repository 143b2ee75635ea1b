"""`auto`, the default method."""

from labelsure.models.methods.auto.method import METHOD

__all__ = ["METHOD"]
