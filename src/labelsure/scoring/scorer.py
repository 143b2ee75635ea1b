"""Scores requests with models that are kept warm. This is the API's only use of torch."""

import threading
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch

from labelsure.datasets.table_features import FeatureColumn
from labelsure.models.model import Model
from labelsure.models.options import NetworkOptions
from labelsure.scoring import features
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
        columns = [FeatureColumn(**column) for column in card.preprocessing.columns]
        self._reader = InstanceReader(
            card.preprocessing.kind, card.classes, columns, settings.max_pixels
        )

    @torch.inference_mode()
    def score(self, instances: list[Instance]) -> pa.Table:
        card = self._model.card
        contents, items, votes = self._reader.read(instances)
        if table := card.preprocessing.table:
            inputs = table.encode(*map(np.concatenate, zip(*contents, strict=True)))
        elif isinstance(card.options, NetworkOptions) and card.options.reads_pixels:
            pixels = list(features.pixels(contents, card.options, self._settings))
            inputs = torch.tensor(np.stack(pixels))
        else:
            vectors = list(features.encode(contents, card.preprocessing, self._settings))
            inputs = torch.tensor(np.stack(vectors)).float()
        return to_table(self._model.score(inputs, to_labels(items, votes, card)), card)


_warm: OrderedDict[Path, Scorer] = OrderedDict()
_lock = threading.Lock()


def warm_scorer(folder: Path, settings: Settings) -> Scorer:
    with _lock:
        _warm[folder] = scorer = _warm.pop(folder, None) or Scorer(folder, settings)
        if len(_warm) > WARM_MODELS:
            _warm.popitem(last=False)
        return scorer
