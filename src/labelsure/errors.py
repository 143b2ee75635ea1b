"""Errors that a user can act on. Each message names the cause and the fix."""


class LabelsureError(Exception):
    status = 500


class InvalidInput(LabelsureError):
    status = 422


class NotFound(LabelsureError):
    status = 404


class Conflict(LabelsureError):
    status = 409


class TooLarge(LabelsureError):
    status = 413


class QueueFull(LabelsureError):
    status = 429


def listed(names: list[str], most: int = 12) -> str:
    """Users' names, for a message."""
    shown = ", ".join(repr(name[:60]) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")
