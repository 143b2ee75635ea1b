"""Scores requests with models that are kept warm. This is the API's only use of torch."""

import threading
from pathlib import Path

import pyarrow as pa
import torch
from cachetools import LRUCache, cached

from labelsure.content import from_card
from labelsure.models.model import Model
from labelsure.scoring.examples import build_examples, encode_now
from labelsure.scoring.instances import Instance, InstanceReader
from labelsure.scoring.labels import to_labels
from labelsure.scoring.results import to_table
from labelsure.settings import Settings

WARM_MODELS = 4


class Scorer:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self._model, self._settings = Model.load(folder), settings
        card = self._model.card
        card.preprocessing.require_current()
        self.contents = from_card(card.preprocessing.contents)
        self._reader = InstanceReader(self.contents, card.classes, card.class_order, settings)

    @torch.inference_mode()
    def score(self, instances: list[Instance]) -> pa.Table:
        card = self._model.card
        batches, items, votes = self._reader.read(instances)
        opinions = self._reader.opinions(instances)
        examples = build_examples(
            self.contents, batches, card.options, self._settings, encode_now, opinions
        )
        partial_views = {
            name: torch.from_numpy(marks)
            for content, batch in zip(self.contents, batches, strict=True)
            for name, marks in content.partial_views(batch).items()
        }
        labels = to_labels(items, votes, card)
        return to_table(self._model.score(examples, labels, partial_views), card)


@cached(LRUCache(WARM_MODELS), key=lambda folder, _: folder, condition=threading.Condition())
def warm_scorer(folder: Path, settings: Settings) -> Scorer:
    return Scorer(folder, settings)
