"""The operator's own API key, and the key that a request offers."""

import base64
import binascii
from contextlib import suppress
from pathlib import Path

from starlette.datastructures import Headers

from labelsure import files
from labelsure.settings import Settings
from labelsure.store import api_keys


def key_file(settings: Settings) -> Path:
    return settings.data_dir / "api-key"


def stored_key(settings: Settings) -> str | None:
    if settings.api_key:
        return settings.api_key.get_secret_value()
    file = key_file(settings)
    return (file.read_text().strip() or None) if file.exists() else None


def ensure_key(settings: Settings) -> str:
    if key := stored_key(settings):
        return key
    key = api_keys.new_secret()
    with files.creating(key_file(settings)) as draft:
        draft.touch(mode=0o600)
        draft.write_text(f"{key}\n")
    return key


def offered_key(headers: Headers) -> bytes:
    """The bearer token or Basic password, or nothing."""
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    offered = credentials.strip().encode("latin-1")
    if scheme.lower() == "basic":
        with suppress(binascii.Error):
            return base64.b64decode(offered).partition(b":")[2]
    return offered if scheme.lower() == "bearer" else b""
