"""Finds a pretrained model's files, by its Hugging Face name or in a folder."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import snapshot_download

from labelsure.errors import LabelsureError

# Raise this when a change alters the features, so that cached ones are not reused.
FEATURES_VERSION = 1
_FILES = ["config.json", "preprocessor_config.json", "tokenizer*.json", "model*.safetensors*"]


@dataclass(frozen=True)
class Source:
    name: str
    folder: Path
    revision: str

    @property
    def key(self) -> str:
        """Names everything that is cached for these weights."""
        return hashlib.sha256(f"{self.revision} {FEATURES_VERSION}".encode()).hexdigest()[:16]


def find(name: str, revision: str | None = None) -> Source:
    """The model's files, at `revision` if one is given. The hub is asked only for what is missing."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _download(name, revision)
        return Source(name, folder, folder.name)
    digest = hashlib.sha256()
    for path in sorted(path for pattern in _FILES for path in folder.glob(pattern)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    if revision not in (None, digest.hexdigest()):
        raise LabelsureError(f"The encoder {name} has changed since training. Train a new model.")
    return Source(name, folder, digest.hexdigest())


def _download(name: str, revision: str | None) -> Path:
    def snapshot(*, offline: bool) -> Path:
        return Path(
            snapshot_download(
                name, revision=revision, allow_patterns=_FILES, local_files_only=offline
            )
        )

    try:
        cached = snapshot(offline=True)
        if all(any(cached.glob(pattern)) for pattern in (_FILES[0], _FILES[-1])):
            return cached
    except (OSError, ValueError):
        pass
    try:
        return snapshot(offline=False)
    except Exception as error:
        raise LabelsureError(
            f"The encoder {name!r} is not a folder, and could not be downloaded from Hugging Face "
            f"({type(error).__name__}). Check the name and the network, or set "
            "LABELSURE_IMAGE_ENCODER or LABELSURE_TEXT_ENCODER to a folder that holds the model."
        ) from error
