"""A trained model: how it scores, and its form on disk, which is safetensors and JSON."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from labelsure.errors import LabelsureError
from labelsure.models import networks, tensors
from labelsure.models.card import Card
from labelsure.models.examples import Examples
from labelsure.models.labels import Labels
from labelsure.models.method import Estimate, joined
from labelsure.models.methods import method_named
from labelsure.models.networks import Network
from labelsure.models.numerics.indexing import rows_of
from labelsure.models.options import EstimatorOptions, NetworkOptions, Options
from labelsure.models.progress import Progress, silent
from labelsure.models.scores import Scores, to_scores
from labelsure.models.upgrade import upgraded

_CHUNK_ITEMS, _CHUNK_VALUES = 16_384, 2**25
_FALLBACK = "/fallback"

# By view, [items] marks those with so little of it that the rest would be made up.
PartialViews = dict[str, Tensor]


@dataclass(frozen=True)
class Model:
    card: Card
    learned: Any
    # Scores the items that have the main content and lack an essential view.
    fallback: "Model | None" = None

    def score(
        self, examples: Examples, labels: Labels, partial_views: PartialViews | None = None
    ) -> Scores:
        """The one scorer, for a whole dataset and for a single request alike."""
        rows, examples = torch.arange(len(labels)), prepared(self.card, examples, labels)
        estimate = self.estimate(examples, labels, rows, silent)
        return self.finish(estimate, examples, labels, partial_views)

    def finish(
        self,
        estimate: Estimate,
        examples: Examples,
        labels: Labels,
        partial_views: PartialViews | None = None,
    ) -> Scores:
        """For examples that `prepared` returned."""
        incomplete, partial_views = examples.lacks(self.card.essential_views), partial_views or {}
        relied_on = self.card.views if len(self.card.views) == 1 else self.card.essential_views
        for name in partial_views.keys() & set(relied_on):
            incomplete |= partial_views[name]
        scores = to_scores(estimate, labels, self.card, incomplete)
        if self.fallback:
            rows = rows_of(incomplete & ~examples.lacks(self.fallback.card.views))
            if len(rows):
                own = {name: marks[rows] for name, marks in partial_views.items()}
                scores.put(rows, self.fallback.score(examples.take(rows), labels.take(rows), own))
        return scores

    def estimate(
        self, examples: Examples, labels: Labels, rows: Tensor, progress: Progress
    ) -> Estimate:
        """For these rows of examples that `prepared` returned."""
        method, parts = method_named(self.card.options.method), []
        values = sum(view[0].numel() for view in examples.views.values())
        chunks = rows.split(min(_CHUNK_ITEMS, _CHUNK_VALUES // values + 1))
        for done, chunk in enumerate(chunks):
            progress("scoring", done / len(chunks))
            parts.append(method.estimate(self.learned, examples.take(chunk), labels.take(chunk)))
        return joined(parts)

    def save(self, folder: Path) -> None:
        saved = tensors.flatten(self.learned)
        if self.fallback:
            saved |= tensors.flatten(self.fallback.learned, _FALLBACK)
        save_file(saved, folder / "model.safetensors")
        card = self.card.model_copy(update={"sha256": _digest(folder)})
        (folder / "model.json").write_text(card.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        fields = json.loads((folder / "model.json").read_bytes())
        # safetensors notices a truncated file, but not a changed byte.
        if _digest(folder) != fields["sha256"]:
            raise LabelsureError("The model's file is damaged. Restore it, or train a new model.")
        fields, saved = upgraded(fields, load_file(folder / "model.safetensors"))
        card = Card(**fields)

        def new_network(path: str) -> Network:
            options: Options = card.options
            if isinstance(options, EstimatorOptions) and "/estimator/" in path:
                options = options.for_estimator
            assert isinstance(options, NetworkOptions)
            return networks.build(options.network, torch.zeros(1, card.features), len(card.classes))

        kind = method_named(card.options.method).learned
        restore = partial(tensors.restore, kind, saved, new_network)
        fallback = cls(card.fallback, restore(_FALLBACK)) if card.fallback else None
        return cls(card, restore(), fallback)


def prepared(card: Card, examples: Examples, labels: Labels) -> Examples:
    """The examples as this model's method takes them."""
    examples = examples.scaled(card.views)
    return replace(examples, group=labels.keys) if card.groups_by_key else examples


def _digest(folder: Path) -> str:
    with (folder / "model.safetensors").open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
