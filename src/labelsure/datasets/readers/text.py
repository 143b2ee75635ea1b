"""Bytes to text."""

import chardet


def encoding_of(data: bytes) -> str | None:
    """The bytes' encoding, or None if they are not text."""
    return chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]


def decode(data: bytes) -> str | None:
    encoding = encoding_of(data)
    return encoding and data.decode(encoding, errors="replace").removeprefix("\ufeff")
