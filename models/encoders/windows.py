"""Cuts a long text into passages that each fit the encoder."""

import json
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from labelsure.models.encoders.source import Source

MAX_TOKENS = 256
MOST_WINDOWS = 16
END_TOKENS = 64
_TEXTS_PER_BATCH = 64


class Cut(NamedTuple):
    """Each list is empty if there is no text."""

    windows: list[str]
    opening: list[str]
    ending: list[str]


class Windows:
    def __init__(self, source: Source) -> None:
        config = json.loads((source.folder / "config.json").read_bytes())
        self._tokenizer = _load_tokenizer(source)
        length = min(MAX_TOKENS, config.get("max_position_embeddings", 512) - 2)
        self._size = length - self._tokenizer.num_special_tokens_to_add(False)

    def first_tokens(self, text: str) -> list[int]:
        """What the encoder reads of a text: one window, with the special tokens."""
        # No token is this long, so the cut saves time without changing the result.
        tokens = self._tokenizer.encode(text[: 40 * MAX_TOKENS], add_special_tokens=False)
        tokens.truncate(self._size)
        ids: list[int] = self._tokenizer.post_process(tokens).ids
        return ids

    def cut(self, texts: list[str | None], most: int) -> list[Cut]:
        """Windows cover each text. Past `most` of them they are spread evenly, with gaps between.

        The first starts where the text does, and the last ends where it does.
        """
        cuts = [Cut(*[[text] if text else []] * 3) for text in texts]
        # A token has at least a byte, so most short texts need no tokenizing.
        long = [
            (at, text)
            for at, text in enumerate(texts)
            if most > 1 and text and len(text.encode()) > self._size
        ]
        for start in range(0, len(long), _TEXTS_PER_BATCH):
            batch = dict(long[start : start + _TEXTS_PER_BATCH])
            encoded = self._tokenizer.encode_batch(list(batch.values()), add_special_tokens=False)
            for (at, text), tokens in zip(batch.items(), encoded, strict=True):
                if len(tokens) > self._size:
                    cuts[at] = self._cut(text, tokens.offsets, most)
        return cuts

    def _cut(self, text: str, offsets: list[tuple[int, int]], most: int) -> Cut:
        def passage(start: int, tokens: int) -> str:
            return text[offsets[start][0] : offsets[start + tokens - 1][1]].strip() or text

        count, end = min(most, math.ceil(len(offsets) / self._size)), min(END_TOKENS, self._size)
        starts = np.linspace(0, len(offsets) - self._size, count).round().astype(int)
        windows = [passage(start, self._size) for start in starts]
        return Cut(windows, [passage(0, end)], [passage(len(offsets) - end, end)])


# A multilingual tokenizer takes hundreds of megabytes, so its users share one.
@lru_cache(maxsize=2)
def _load_tokenizer(source: Source) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(source.folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
