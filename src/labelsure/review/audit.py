"""The random audit: which verified items are a uniform sample of the whole dataset.

Every item has an audit rank, uniform on [0, 1) and fixed before anyone reviews it. So the items
with the lowest ranks are a uniform sample. The queue draws the lowest ranks that still wait for a
review, and the audit is everything below the lowest that waits. That holds whatever else was
reviewed: skipping a hard item stops the audit from growing, and appended items take their places
among the ranks and so shrink it, but neither biases it.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from labelsure.datasets.keys import key_of

Mask = NDArray[np.bool_]
Numbers = NDArray[np.float64]

# An audit of this size gives a 95% interval for the noise rate that is about a third wide at most.
QUICK_CHECK = 30


def audit_ranks(items: pa.Table, labelled: Mask, uploaded: Mask, bounds: list[int]) -> Numbers:
    """Each item's rank, from a hash of its content and id. The items are in their stored order.

    `uploaded` marks the items of uploaded random audits, and `bounds` split the items into the
    stretches that those were drawn from. Where they are a share p of a stretch, they are ranked
    over [0, p) and the others over [p, 1), as if the queue had drawn them.
    """
    pairs = zip(items["key"].to_pylist(), items["id"].to_pylist(), strict=True)
    hashes = [key_of(f"{key} {item_id}".encode()) for key, item_id in pairs]
    ranks: Numbers = np.array(hashes) / 2**63
    for start, end in pairwise([0, *bounds, len(items)]):
        inside, own = uploaded[start:end], ranks[start:end]
        share = (inside & labelled[start:end]).sum() / max(labelled[start:end].sum(), 1)
        own[:] = np.where(inside, own * share, share + own * (1 - share))
    return ranks


def uniform_sample(ranks: Numbers, verified: Mask, waiting: Mask, drawn: Mask) -> Mask:
    """The verified items that rank below every waiting one. If none waits, that is all of them."""
    if not waiting.any():
        return verified
    sample: Mask = verified & (ranks < ranks[waiting].min())
    # Without a draw, a short run of low ranks holds only what was picked by hand.
    is_sample = drawn[sample].any() or sample.sum() >= QUICK_CHECK
    return sample & is_sample


def follows_a_skip(ranks: Numbers, reviewed_at: Numbers, skipped_at: Numbers) -> Mask:
    """The items that were reviewed while a draw of a lower rank was on offer, and still waits.

    The times are NaN where they don't apply. A reviewer who skips draws chooses among them, so the
    later ones are not random. Draws that were made before an append are.
    """
    order = ranks.argsort()
    first_skip = np.empty_like(ranks)
    first_skip[order] = np.fmin.accumulate(skipped_at[order])
    return first_skip < reviewed_at


def lowest(values: NDArray[Any], among: Mask, count: int) -> NDArray[np.int64]:
    """The rows with the lowest values, lowest first. Ties follow the order of the rows."""
    rows = np.flatnonzero(among)
    if count < len(rows):
        rows = rows[values[rows] <= np.partition(values[rows], count)[count]]
    return rows[values[rows].argsort(kind="stable")[:count]]
