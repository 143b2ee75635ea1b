"""The API key."""

import base64
import binascii
import secrets
from pathlib import Path

from labelsure.settings import Settings
from labelsure.store import files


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
    key = secrets.token_urlsafe(32)
    with files.creating(key_file(settings)) as draft:
        draft.touch(mode=0o600)
        draft.write_text(f"{key}\n")
    return key


def is_authorised(header: str, key: str) -> bool:
    """Whether the Authorization header holds the key, as a bearer token or a Basic password."""
    scheme, _, credentials = header.partition(" ")
    offered = credentials.strip().encode("latin-1")
    if scheme.lower() == "basic":
        try:
            offered = base64.b64decode(offered).partition(b":")[2]
        except binascii.Error:
            return False
    return scheme.lower() in ("basic", "bearer") and secrets.compare_digest(offered, key.encode())
