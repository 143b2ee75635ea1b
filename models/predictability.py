"""Whether the content predicts the labels: a permutation test on out-of-fold predictions."""

import torch
from torch import Tensor

from labelsure.models.method import Task
from labelsure.models.numerics.indexing import firsts

# The z scores that count as evidence, for all classes together and then for each.
OVERALL_Z = 3.0
CLASS_Z = 2.0
# If most items are in smaller classes, a disagreement says more of the model than of the label.
FEWEST_PER_CLASS = 5
# A class must also be the prediction for this share of the items that have it as their label.
LEAST_RECALL = 0.2
# This many verified labels speak for a class whose given labels the content does not predict.
FEWEST_VERIFIED = 3


def association(distribution: Tensor, rows: Tensor, classes: Tensor) -> tuple[float, Tensor]:
    """How far the rows' log probabilities favour their own `classes`, as z scores against
    shuffled classes: one over all the rows, and one for each class."""
    count, sizes = len(rows), classes.bincount(minlength=distribution.shape[1]).float()
    scores = distribution[rows].clamp_min_(1e-6).log_()
    scores -= scores.mean(0)
    scores -= (scores @ sizes / max(count, 1))[:, None]
    gains = torch.zeros_like(sizes).index_add_(0, classes, scores[torch.arange(count), classes])
    variances = sizes * scores.square_().sum(0) / max(count - 1, 1) + 1e-6
    without_replacement = (1 - sizes / max(count, 1)).clamp_min(1e-6)
    overall = gains.sum() / variances.sum().sqrt()
    return float(overall), gains / (variances * without_replacement).sqrt()


def predicted_classes(distribution: Tensor, task: Task, in_sample: Tensor | bool) -> Tensor:
    """[classes]: whether the content can check labels of that class.

    `distribution` is the whole dataset's, and `in_sample` marks items of the task.
    """
    rows, labels = task.rows, task.labels
    # Copies are one observation, and the items that a fold learned from are none.
    usable = firsts(labels.keys) | (task.group != task.examples.group[rows])
    if not torch.as_tensor(in_sample).all():
        usable &= ~torch.as_tensor(in_sample)

    given = usable & labels.voted
    overall, by_class = association(distribution, rows[given], labels.observed[given])
    label = labels.observed[given]
    hits = label[distribution.argmax(1)[rows[given]] == label].bincount(minlength=labels.classes)
    sizes = label.bincount(minlength=labels.classes)
    recalled = hits >= LEAST_RECALL * sizes
    learnable = (sizes[label] >= FEWEST_PER_CLASS).float().mean() >= 0.5
    predicted = (by_class >= CLASS_Z) & recalled & learnable & (overall >= OVERALL_Z)

    # Labels may be so noisy that only the trusted ones show what the content is worth.
    trusted = usable & (labels.trusted >= 0) & ~torch.as_tensor(labels.bulk)
    if association(distribution, rows[trusted], labels.trusted[trusted])[0] >= OVERALL_Z:
        seen = torch.cat([labels.observed[labels.verified], labels.trusted[trusted]])
        predicted |= seen.bincount(minlength=labels.classes) >= FEWEST_VERIFIED
    return predicted
