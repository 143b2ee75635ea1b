"""Second opinions: the user's own model or judge, pooled with our estimate.

Our sources learn from the labels, so they share the annotators' consistent errors. An opinion q
need not, and so it is never refitted to the labels. For the items that have one,

    log p'(k | x)    = a_0 log p(k | x)    + a_1 log q_k
    log p'(k | x, v) = b_0 log p(k | x, v) + b_1 log q_k + b_2 sum_j log T[k, v_j] + b_3 share_k(v)

up to a constant, where T is the transition matrix from the opinion's classes to the votes. Other
items keep our estimate. `opinion_fit` checks an opinion and sets the weights.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from labelsure.models.labels import Labels
from labelsure.models.method import Estimate
from labelsure.models.numerics.indexing import rows_of
from labelsure.models.numerics.pooling import pool
from labelsure.models.transition import vote_likelihood

# No opinion is surer than this that a class is wrong.
_FLOOR = 0.002


@dataclass(frozen=True)
class Opinion:
    # [classes] Whether it never names the class. It then has no view on such labels.
    silent: Tensor
    transition: Tensor
    distribution_weights: Tensor
    posterior_weights: Tensor
    correct_below: Tensor

    def __call__(self, ours: Estimate, hint: Tensor, labels: Labels) -> Estimate:
        rows = rows_of(judged(hint, labels, self.silent))
        own, said = labels.take(rows), log_hint(hint[rows])
        evidence = distribution_evidence(ours.distribution[rows], said)
        distribution = pool(evidence, self.distribution_weights).exp()
        evidence = posterior_evidence(ours.posterior[rows], said, self.transition, own)
        posterior = pool(evidence, self.posterior_weights).exp()
        lines = ours.correct_below
        lines = torch.full((len(labels),), torch.nan) if lines is None else lines
        return Estimate(
            ours.distribution.index_copy(0, rows, distribution),
            ours.posterior.index_copy(0, rows, posterior.where(own.voted[:, None], distribution)),
            correct_below=lines.index_fill(0, rows, self.correct_below),
        )


def judged(hint: Tensor, labels: Labels, silent: Tensor) -> Tensor:
    return hint.any(1) & ~(labels.voted & silent[labels.observed])


def log_hint(hint: Tensor) -> Tensor:
    return (hint + _FLOOR).log().log_softmax(1)


def floored_log(probabilities: Tensor) -> Tensor:
    return probabilities.clamp_min(1e-20).log()


def distribution_evidence(distribution: Tensor, said: Tensor) -> Tensor:
    """[a, items, classes]."""
    return torch.stack([floored_log(distribution), said])


def posterior_evidence(
    posterior: Tensor, said: Tensor, transition: Tensor, labels: Labels
) -> Tensor:
    """[b, items, classes]."""
    votes = vote_likelihood(transition, labels)
    return torch.stack([floored_log(posterior), said, votes, labels.vote_shares()])
