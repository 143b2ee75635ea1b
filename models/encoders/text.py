"""Features of texts, from a pretrained sentence encoder."""

from collections.abc import Iterable, Iterator
from functools import cache as remember
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from labelsure.models.encoders.runtimes import Array, CudaRuntime, OnnxRuntime, create_once
from labelsure.models.encoders.source import Source
from labelsure.models.encoders.windows import Windows

# The last layers specialise in the pretraining task. Stopping early classifies better, and faster.
DEPTH = 5 / 6


class TextNetwork(nn.Module):
    """Takes word vectors, so that the huge vocabulary table stays on disk and out of the graph."""

    def __init__(self, source: Source) -> None:
        from transformers import AutoConfig, AutoModel, logging

        super().__init__()
        logging.set_verbosity_error()
        config = AutoConfig.from_pretrained(source.folder)
        config.num_hidden_layers = round(config.num_hidden_layers * DEPTH)
        self.model = AutoModel.from_pretrained(source.folder, config=config, dtype=torch.float32)
        self.vocabulary = self.model.get_input_embeddings().weight.detach().half().numpy()
        self.model.set_input_embeddings(nn.Embedding(1, self.vocabulary.shape[1]))

    def forward(self, words: Tensor, lengths: Tensor | None = None) -> Tensor:
        """[items, tokens, width] to the mean over each text's tokens."""
        words = words.to(self.model.dtype)
        if lengths is None:
            unpadded: Tensor = self.model(inputs_embeds=words).last_hidden_state
            return unpadded.mean(1)
        mask = torch.arange(words.shape[1], device=words.device) < lengths[:, None]
        hidden: Tensor = self.model(inputs_embeds=words, attention_mask=mask).last_hidden_state
        return (hidden.float() * mask[:, :, None]).sum(1) / lengths[:, None]


class TextEncoder:
    def __init__(self, source: Source, cache: Path) -> None:
        self.source = source
        self._windows = Windows(source)
        on_gpu = torch.cuda.is_available()
        network = remember(lambda: TextNetwork(source))
        folder = cache / source.key
        create_once(folder / "vocabulary.npy", lambda path: np.save(path, network().vocabulary))
        self._vocabulary = np.load(folder / "vocabulary.npy", mmap_mode="r")
        example = torch.tensor(self._vocabulary[None, :8])
        self._runtime = (
            CudaRuntime(network()) if on_gpu else OnnxRuntime(lambda: (network(), example), folder)
        )

    def encode(self, texts: Iterable[str]) -> Iterator[Array]:
        return self._runtime.run(self._words, texts)

    def _words(self, text: str) -> Array:
        return np.asarray(self._vocabulary[self._windows.first_tokens(text)])
