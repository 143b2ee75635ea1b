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
