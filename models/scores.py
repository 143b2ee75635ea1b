"""From a method's estimate to the fields that users see. Every method means the same by them."""

from dataclasses import dataclass

import torch
from torch import Tensor

from labelsure.models.card import Card
from labelsure.models.labels import Labels
from labelsure.models.method import Estimate

# Only a trusted label is certain.
HIGHEST_CONFIDENCE = 1 - 1e-6
UNDECIDED = 0.5


@dataclass
class Scores:
    """One entry an item. Where there is no label, a class is -1 and a confidence NaN."""

    label: Tensor
    distribution: Tensor
    posterior: Tensor
    confidence: Tensor
    corrected_label: Tensor
    ldce_distribution: Tensor | None
    ldce_confidence: Tensor | None

    def put(self, rows: Tensor, others: "Scores") -> None:
        for name, values in vars(others).items():
            if values is not None:
                vars(self)[name][rows] = values


def at_label(probabilities: Tensor, label: Tensor) -> Tensor:
    chosen = probabilities.gather(1, label.clamp_min(0)[:, None])[:, 0]
    return chosen.masked_fill(label < 0, torch.nan)


def to_scores(estimate: Estimate, labels: Labels, card: Card, incomplete: Tensor) -> Scores:
    """`incomplete` [items] marks those that lack content which the model relies on."""
    label = labels.plurality(estimate.posterior)
    confidence = at_label(estimate.posterior, label).clamp_max(HIGHEST_CONFIDENCE)
    undecided = torch.isin(label, torch.tensor(card.scarce_classes))
    # Where the content says nothing, only another vote can speak against a label.
    unanimous = labels.unanimous
    unopposed = torch.isin(label, torch.tensor(card.unpredicted_classes)) & unanimous
    blind = incomplete | (len(card.unpredicted_classes) == labels.classes)
    correct_below = torch.full_like(confidence, card.correct_below)
    if (by_opinion := estimate.correct_below) is not None:
        blind &= by_opinion.isnan()
        correct_below = torch.where(by_opinion.isnan(), correct_below, by_opinion)
    undecided |= blind & unanimous & (confidence < UNDECIDED)
    confidence = confidence.masked_fill(undecided, UNDECIDED)
    kept = undecided | unopposed | (labels.voted & labels.evaluation)
    kept |= (labels.vote_count == 1) & (confidence >= correct_below)
    corrected = torch.where(kept, label, estimate.posterior.argmax(1))
    trusted = labels.trusted >= 0
    ldce = estimate.ldce_distribution
    return Scores(
        label=label,
        distribution=estimate.distribution,
        posterior=estimate.posterior,
        confidence=torch.where(
            trusted & labels.voted, (label == labels.trusted).float(), confidence
        ),
        corrected_label=torch.where(trusted, labels.trusted, corrected),
        ldce_distribution=ldce,
        ldce_confidence=None if ldce is None else at_label(ldce, label),
    )
