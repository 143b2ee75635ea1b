"""LDCE: label distribution based confidence estimation (Liu, Xu, Zhang and Geng).

An item's label distribution comes from its distances to trusted items, in an embedding that is
learned from the trusted items and from the other labels as they earn confidence.
"""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, nll_loss

from labelsure.models.examples import Examples
from labelsure.models.labels import Labels
from labelsure.models.method import Estimate, Fitted, Method, Task, by_fold, require_trusted
from labelsure.models.networks import Network, outputs
from labelsure.models.numerics.indexing import rows_of
from labelsure.models.options import EstimatorOptions, LdceOptions
from labelsure.models.training.phase import Batch, Phase
from labelsure.models.training.trainer import Trainer, fold_trainers, in_sample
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
    order = (truth + torch.rand(len(truth), dtype=torch.float64)).argsort()
    sizes = truth.bincount()
    classes = truth[order]
    place = torch.arange(len(truth)) - (sizes.cumsum(0) - sizes)[classes]
    in_support = (sizes - 1).clamp_max(support)[classes]
    return order[place < in_support], order[(place >= in_support) & (place < in_support + queries)]


@dataclass(frozen=True)
class Estimator:
    network: Network
    support: Tensor  # [trusted, width]
    support_classes: Tensor

    def log_distribution(self, inputs: Tensor, rows: Tensor) -> Tensor:
        return self.place(outputs(self.network.encoder, inputs, rows))

    def place(self, embedded: Tensor) -> Tensor:
        """The log of the label distribution, for embedded items."""
        classes, parts = self.network.head.out_features, embedded.split(1024)
        memberships = [membership(p, self.support, self.support_classes, classes) for p in parts]
        return log_label_distribution(torch.cat(memberships))


def train_estimator(trainer: Trainer, options: EstimatorOptions) -> tuple[Estimator, Tensor]:
    """Algorithm 1. Also returns each row's confidence, which is NaN for trusted rows."""
    labels = trainer.labels
    trusted, untrusted = rows_of(labels.trusted >= 0), rows_of(labels.trusted < 0)
    episode = partial(
        sample_episode,
        labels.trusted[trusted],
        options.support_per_class,
        options.queries_per_class,
    )
    # Every episode has the same sizes.
    support, queries = map(len, episode())
    confidence = torch.zeros(len(labels), device=trainer.device)

    def loss(batch: Batch) -> Tensor:
        """The batch is the support, the trusted queries and then the untrusted rows."""
        embedded, targets, rows = batch.embedded, batch.targets, batch.rows[support + queries :]
        memberships = membership(
            embedded[support:], embedded[:support], targets[:support], labels.classes
        )
        of_queries, of_rows = log_label_distribution(memberships).tensor_split([queries])
        weights = torch.ones(len(targets), device=trainer.device)
        weights[-len(rows) :] = attention(confidence[rows], options.purity_threshold)
        degree = of_rows.detach().gather(1, targets[-len(rows) :, None])[:, 0].exp()
        updated = updated_confidence(confidence[rows], degree, options.confidence_momentum)
        confidence.index_copy_(0, rows, updated)
        # Eq. 9.
        similarity = similarity_loss(of_queries, targets[support : support + queries])
        return similarity + classification_loss(batch.logits, targets, weights)

    network = trainer.train(
        Phase(
            "estimating confidences",
            untrusted,
            loss,
            kept={"confidence": confidence},
            companions=lambda: trusted[torch.cat(episode())],
            options=options.for_estimator,
        )
    )
    visits = trainer.epochs(len(untrusted))
    final = debiased_confidence(confidence.cpu(), visits, options.confidence_momentum).clamp(0, 1)
    estimator = Estimator(
        network, trainer.outputs(network.encoder, trusted), labels.trusted[trusted]
    )
    return estimator, final.index_fill(0, trusted, torch.nan)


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
        log_distribution = estimator.place(trainer.outputs(estimator.network.encoder))
        transition = estimate_transition(log_distribution, trainer.labels)
        folds.append(Ldce(estimator, transition))
        confidences.append((rows, confidence))
    return Fitted(
        folds,
        ldce_confidence=mean_over_folds(len(task.labels), confidences),
        in_sample=in_sample(task, options, TRUSTED_PER_CLASS),
        encoder=folds[0].estimator.network.encoder,
    )


def estimate(folds: list[Ldce], examples: Examples, labels: Labels) -> Estimate:
    def in_fold(fold: int, rows: Tensor, own_labels: Labels) -> Estimate:
        log_distribution = folds[fold].estimator.log_distribution(examples.matrix, rows)
        posterior = bayes(log_distribution, folds[fold].transition, own_labels)
        return Estimate(log_distribution.exp(), posterior, log_distribution.exp())

    return by_fold(len(folds), examples.group, labels, in_fold)


METHOD = Method(list[Ldce], fit, estimate, partial(require_trusted, per_class=TRUSTED_PER_CLASS))
