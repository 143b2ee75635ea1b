"""Finds a pretrained model's files, by its Hugging Face name or in a folder."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from labelsure.errors import LabelsureError

# Raise this when a change alters the features, so that cached ones are not reused and models
# that were trained on the old ones refuse to score.
FEATURES_VERSION = 2
_NEEDED = {
    "image": ["config.json", "model*.safetensors*", "preprocessor_config.json"],
    "text": ["config.json", "model*.safetensors*", "tokenizer.json"],
    "backbone": ["model.safetensors"],
}


@dataclass(frozen=True)
class Source:
    name: str
    folder: Path
    revision: str

    @property
    def key(self) -> str:
        return cache_key(self.revision)


def cache_key(revision: str) -> str:
    """Names everything that is cached for these weights."""
    return hashlib.sha256(f"{revision} {FEATURES_VERSION}".encode()).hexdigest()[:16]


def find(kind: str, name: str, revision: str | None = None) -> Source:
    """The model's files, at `revision` if one is given. Cached files need no network."""
    needed, is_local = _NEEDED[kind], Path(name).expanduser().is_dir()
    folder = Path(name).expanduser() if is_local else _download(kind, name, revision)
    if missing := _missing(folder, needed):
        raise LabelsureError(f"The {kind} encoder {name!r} lacks {' and '.join(missing)}.")
    if not is_local:
        return Source(name, folder, folder.name)
    digest = hashlib.sha256()
    for path in sorted(path for pattern in needed for path in folder.glob(pattern)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    if revision not in (None, digest.hexdigest()):
        raise LabelsureError(f"The encoder {name} has changed since training. Train a new model.")
    return Source(name, folder, digest.hexdigest())


def _missing(folder: Path, needed: list[str]) -> list[str]:
    return [pattern for pattern in needed if not any(folder.glob(pattern))]


def _download(kind: str, name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    needed, setting = (
        _NEEDED[kind],
        "BACKBONES" if kind == "backbone" else f"{kind}_ENCODER".upper(),
    )
    snapshot = partial(snapshot_download, name, revision=revision, allow_patterns=needed)
    with suppress(OSError, ValueError):
        # Another program may have cached only some of the files.
        if not _missing(cached := Path(snapshot(local_files_only=True)), needed):
            return cached
    try:
        return Path(snapshot())
    except Exception as error:
        raise LabelsureError(
            f"The encoder {name!r} is not a folder, and could not be downloaded from Hugging Face "
            f"({type(error).__name__}). Check the name and the network, or set "
            f"LABELSURE_{setting} to a folder that holds the model."
        ) from error
