"""The kinds of content. Each is one file, which reads, hashes, encodes and previews it."""

from typing import Any

from labelsure.content.base import Content
from labelsure.content.image import Image
from labelsure.content.table import Table
from labelsure.content.text import Text
from labelsure.datasets.dataset import Manifest

# The first of these that a dataset has is its main content.
KINDS: dict[str, type[Content]] = {kind.kind: kind for kind in (Image, Text, Table)}


def contents_of(manifest: Manifest) -> list[Content]:
    """A dataset's contents, the main one first."""
    return [content for kind in KINDS.values() if (content := kind.of(manifest))]


def to_card(contents: list[Content]) -> dict[str, dict[str, Any]]:
    return {content.kind: content.model_dump() for content in contents}


def from_card(saved: dict[str, dict[str, Any]]) -> list[Content]:
    return [kind(**saved[name]) for name, kind in KINDS.items() if name in saved]
