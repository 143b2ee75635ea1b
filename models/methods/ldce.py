"""LDCE: label distribution based confidence estimation (Liu, Xu, Zhang and Geng).

An item's label distribution comes from its distances to trusted items, in an embedding that is
learned from the trusted items and from the other labels as they earn confidence.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, nll_loss

from labelsure.errors import InvalidInput
from labelsure.models.labels import Labels, rows_of
from labelsure.models.method import Estimate, Fitted, Method, Task, by_fold
from labelsure.models.networks import Network, outputs
from labelsure.models.options import EstimatorOptions, LdceOptions
from labelsure.models.trainer import Trainer, fold_trainers
from labelsure.models.transition import bayes, estimate_transition

# One to compare with, and one to be compared.
TRUSTED_PER_CLASS = 2
_ABSENT = 1e4


def membership(queries: Tensor, support: Tensor, support_classes: Tensor, classes: int) -> Tensor:
    """Eq. 1, [queries, classes]: the mean similarity to each class's support.

    The paper's similarity is a distance; ours is minus that, so that the nearest class wins.
    """
    squared = (
        queries.square().sum(1, keepdim=True) - 2 * queries @ support.T + support.square().sum(1)
    )
    # The root has no finite gradient at 0, which a duplicate row would reach.
    distances = squared.clamp_min(1e-8).sqrt()
    members = torch.nn.functional.one_hot(support_classes, classes).to(distances)
    sizes = members.sum(0)
    return torch.where(sizes > 0, -distances @ members / sizes.clamp_min(1), -_ABSENT)


def log_label_distribution(memberships: Tensor) -> Tensor:
    """The log of Eq. 2, [queries, classes]."""
    return memberships.log_softmax(1)


def updated_confidence(confidence: Tensor, degree: Tensor, momentum: float) -> Tensor:
    """Eq. 3, [rows]. `degree` is Eq. 2 at the observed label."""
    return momentum * confidence + (1 - momentum) * degree


def debiased_confidence(confidence: Tensor, visits: int, momentum: float) -> Tensor:
    """Eq. 3 starts from 0, so after a few visits it cannot have reached 1. This undoes that."""
    return confidence / (1 - momentum**visits)


def similarity_loss(log_distribution: Tensor, truth: Tensor) -> Tensor:
    """Eq. 4, over the trusted queries."""
    return nll_loss(log_distribution, truth)


def attention(confidence: Tensor, threshold: float) -> Tensor:
    """Eq. 7, [rows]."""
    return torch.where(confidence >= threshold, confidence, 0)


def classification_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Eq. 5, 6 and 8. A trusted row weighs 1, and any other its attention.

    The paper divides the trusted term twice. Here both terms are sums, divided once.
    """
    return cross_entropy(logits, targets, reduction="none") @ weights / (weights > 0).sum()


def sample_episode(truth: Tensor, support: int, queries: int) -> tuple[Tensor, Tensor]:
    """Disjoint support and query rows, with every class of `truth` in both."""
    order = (truth + torch.rand(len(truth), dtype=torch.float64, device=truth.device)).argsort()
    sizes = truth.bincount()
    classes = truth[order]
    place = torch.arange(len(truth), device=truth.device) - (sizes.cumsum(0) - sizes)[classes]
    in_support = (sizes - 1).clamp_max(support)[classes]
    return order[place < in_support], order[(place >= in_support) & (place < in_support + queries)]


@dataclass(frozen=True)
class Estimator:
    network: Network
    support: Tensor  # [trusted, width]
    support_classes: Tensor

    def log_distribution(self, inputs: Tensor) -> Tensor:
        classes = self.network.head.out_features
        parts = outputs(self.network.encoder, inputs).split(1024)
        memberships = [membership(p, self.support, self.support_classes, classes) for p in parts]
        return log_label_distribution(torch.cat(memberships))


def train_estimator(trainer: Trainer, options: EstimatorOptions) -> tuple[Estimator, Tensor]:
    """Algorithm 1. Also returns each row's confidence, which is NaN for trusted rows."""
    labels, device = trainer.labels, trainer.device
    trusted, untrusted = rows_of(labels.trusted >= 0), rows_of(labels.trusted < 0)
    targets, trusted_rows = labels.targets().to(device), trusted.to(device)
    confidence = torch.zeros(len(labels), device=device)

    def loss(network: Network, batch: Tensor) -> Tensor:
        episode = sample_episode(
            targets[trusted_rows], options.support_per_class, options.queries_per_class
        )
        support, queries = (trusted_rows[rows] for rows in episode)
        rows = torch.cat([support, queries, batch])
        # One pass, so that batch normalisation sees one batch.
        embedded = network.encoder(trainer.batch(rows))
        memberships = membership(
            embedded[len(support) :], embedded[: len(support)], targets[support], labels.classes
        )
        of_queries, of_batch = log_label_distribution(memberships).tensor_split([len(queries)])
        weights = torch.ones(len(rows), device=device)
        weights[-len(batch) :] = attention(confidence[batch], options.purity_threshold)
        degree = of_batch.detach().gather(1, targets[batch, None])[:, 0].exp()
        confidence[batch] = updated_confidence(
            confidence[batch], degree, options.confidence_momentum
        )
        # Eq. 9.
        return similarity_loss(of_queries, targets[queries]) + classification_loss(
            network.head(embedded), targets[rows], weights
        )

    network = trainer.train("estimating confidences", untrusted, loss)
    visits = trainer.epochs(len(untrusted))
    final = debiased_confidence(confidence.cpu(), visits, options.confidence_momentum).clamp(0, 1)
    support = outputs(network.encoder, trainer.inputs[trusted])
    return Estimator(network, support, labels.trusted[trusted]), final.index_fill(
        0, trusted, torch.nan
    )


def require_trusted(labels: Labels, class_names: list[str]) -> None:
    counts = labels.trusted[labels.trusted >= 0].bincount(minlength=labels.classes)
    in_use = labels.shares().sum(0) > 0
    short = rows_of(in_use & (counts < TRUSTED_PER_CLASS)).tolist()
    if short:
        shown = ", ".join(f"{class_names[k]!r} has {counts[k]}" for k in short[:20])
        raise InvalidInput(
            f"LDCE and PDLC need at least {TRUSTED_PER_CLASS} trusted items in each class, "
            f"and {len(short)} classes fall short: {shown}. Add verified classes in a "
            "`trusted_label` column, or use the method `auto`."
        )


def mean_over_folds(items: int, confidences: list[tuple[Tensor, Tensor]]) -> Tensor:
    """Each item's mean confidence, from each fold's training rows and their confidences."""
    table = torch.full((len(confidences), items), torch.nan)
    for fold, (rows, confidence) in enumerate(confidences):
        table[fold, rows] = confidence
    return table.nanmean(0)


@dataclass(frozen=True)
class Ldce:
    estimator: Estimator
    transition: Tensor


def fit(task: Task, options: LdceOptions) -> Fitted[list[Ldce]]:
    folds, confidences = [], []
    for rows, trainer in fold_trainers(task, options, phases=1, keep_trusted=TRUSTED_PER_CLASS):
        estimator, confidence = train_estimator(trainer, options)
        # The paper has no matrix here. One is needed to say how far a label itself is evidence.
        transition = estimate_transition(estimator.log_distribution(trainer.inputs), trainer.labels)
        folds.append(Ldce(estimator, transition))
        confidences.append((rows, confidence))
    return Fitted(folds, ldce_confidence=mean_over_folds(len(task.labels), confidences))


def estimate(folds: list[Ldce], inputs: Tensor, labels: Labels) -> Estimate:
    def in_fold(fold: int, rows: Tensor, own_labels: Labels) -> Estimate:
        log_distribution = folds[fold].estimator.log_distribution(inputs[rows])
        posterior = bayes(log_distribution, folds[fold].transition, own_labels)
        return Estimate(log_distribution.exp(), posterior, log_distribution.exp())

    return by_fold(len(folds), labels, in_fold)


METHOD = Method(list[Ldce], fit, estimate, require_trusted)
