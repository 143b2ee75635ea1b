"""Where programs import `LocalModel` from."""

from labelsure.scoring.local import LocalModel

__all__ = ["LocalModel"]
