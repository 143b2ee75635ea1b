"""Transition matrices: `transition[true, observed]` is P(observed | true), and rows sum to 1."""

import torch
from torch import Tensor

from labelsure.models.labels import Labels, Votes, with_trusted
from labelsure.models.numerics.indexing import sum_by

FLOOR = 1e-6
# In fitting, an item counts as at most this many votes, so that one cannot speak for the dataset.
MOST_VOTES = 10


def normalise_rows(matrix: Tensor) -> Tensor:
    """Rows that sum to 1 and hold no zero. An empty row becomes uniform."""
    floored = (matrix / matrix.sum(1, keepdim=True).clamp_min(FLOOR)).clamp_min(FLOOR)
    return floored / floored.sum(1, keepdim=True)


def item_weights(vote_count: Tensor) -> Tensor:
    return (MOST_VOTES / vote_count).clamp_max(1)


def vote_table(posterior: Tensor, votes: Votes) -> Tensor:
    """[true, observed]: the expected number of votes, given each item's posterior."""
    weights = item_weights(votes.item.bincount(minlength=len(posterior)))
    return sum_by(votes.label, (posterior * weights[:, None])[votes.item], posterior.shape[1]).T


def smoothed(table: Tensor, prior_votes: float = 2.0) -> Tensor:
    """A transition matrix from counts, with each row drawn a little towards the overall accuracy.

    The prior's errors land on each class as often as it is voted for, so that it does not
    explain away a rare class's labels as slips from the common ones.
    """
    accuracy = (table.trace() + 1) / (table.sum() + 2)
    errors = normalise_rows((table.sum(0) + 1).expand_as(table).clone().fill_diagonal_(0))
    prior = accuracy * torch.eye(len(table)) + (1 - accuracy) * errors
    return normalise_rows(table + prior_votes * prior)


def vote_likelihood(transition: Tensor, labels: Labels) -> Tensor:
    """[items, classes]: log P(the item's votes | true class). Zero without votes."""
    return sum_by(labels.votes.item, transition.log().T[labels.votes.label], len(labels))


def estimate_transition(
    log_distribution: Tensor, labels: Labels, steps: int = 10, prior_votes: float = 2.0
) -> Tensor:
    """The matrix that best explains the votes, given each item's distribution (by EM)."""
    likelihood = torch.zeros_like(log_distribution)
    for _ in range(steps):
        posterior = with_trusted((log_distribution + likelihood).softmax(1), labels.trusted)
        transition = smoothed(vote_table(posterior, labels.votes), prior_votes)
        likelihood = vote_likelihood(transition, labels)
    return transition


def bayes(log_distribution: Tensor, transition: Tensor, labels: Labels) -> Tensor:
    """[items, classes]: the posterior over the true class, given the content and the votes."""
    return (log_distribution + vote_likelihood(transition, labels)).softmax(1)


def forward_loss(logits: Tensor, columns: Tensor) -> Tensor:
    """[rows]: -log P(observed label), where `columns` [rows, true] is P(observed label | true)."""
    return -(logits.log_softmax(1) + columns.log()).logsumexp(1)
