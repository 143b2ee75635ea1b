"""Finds the rows of a file without ids that repeat a dataset's items.

A cumulative export repeats them. A survey's next batch only coincides with them, because few
different rows are possible. So equal content is a repeat only where chance cannot explain it.
"""

import math

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.int64]

# The accepted risk of taking a coincidence for a repeat.
_RISK = 1e-3
_LONGEST_RUN = 200
_SHUFFLES = 50
# With this share of copies or more, even texts and measurements coincide by nature.
_MANY_COPIES = 0.25


def find_repeats(items: list[Codes], rows: list[Codes], *, distinctive: bool) -> Codes:
    """For each row, the item that it repeats, or -1. No item is repeated twice.

    `items` and `rows` each hold the content's keys, then any facts that decide between copies, the
    most important first. `distinctive` content, such as prose, is not equal by chance.
    """
    is_rare = (
        distinctive and max(_share_of_copies(items[0]), _share_of_copies(rows[0])) < _MANY_COPIES
    )
    found = np.full(len(rows[0]), -1) if is_rare else _in_runs(items[0], rows[0])
    open_items, open_rows = _unmatched(found, len(items[0]))
    if not (is_rare or _share_more_than_chance(items[0][open_items], rows[0][open_rows])):
        return found
    for facts in range(len(items), 0, -1):
        open_items, open_rows = _unmatched(found, len(items[0]))
        pairs = _pair(
            [fact[open_items] for fact in items[:facts]], [fact[open_rows] for fact in rows[:facts]]
        )
        found[open_rows[pairs >= 0]] = open_items[pairs[pairs >= 0]]
    return found


def repeated(earlier: list[Codes], later: list[Codes]) -> NDArray[np.bool_]:
    """Which of the later entries the earlier ones already hold, as multisets."""
    return _pair(earlier, later) >= 0


def _pair(earlier: list[Codes], later: list[Codes]) -> Codes:
    """Pairs the nth later entry of each value with the nth earlier one, or with -1.

    Each list holds the entries' fields.
    """
    fields = np.stack([np.concatenate(both) for both in zip(earlier, later, strict=True)])
    count = len(earlier[0])
    # The sort is stable, so each value's earlier entries come before its later ones.
    order = np.lexsort(fields)
    is_first = np.ones(len(order), bool)
    is_first[1:] = (fields[:, order[1:]] != fields[:, order[:-1]]).any(0)
    value = is_first.cumsum() - 1
    held = np.bincount(value, order < count).astype(np.int64)[value]
    partner = np.arange(len(order)) - held
    is_paired = (order >= count) & (partner < np.flatnonzero(is_first)[value] + held)
    pairs = np.full(len(order), -1)
    pairs[order[is_paired]] = order[partner[is_paired]]
    return pairs[count:]


def _unmatched(found: Codes, items: int) -> tuple[Codes, Codes]:
    return np.setdiff1d(np.arange(items), found), np.flatnonzero(found < 0)


def _share_of_copies(keys: Codes) -> float:
    return 1 - len(np.unique(keys)) / max(len(keys), 1)


def _in_runs(items: Codes, rows: Codes) -> Codes:
    """Matches a file that starts with all the items, or runs too long to be equal by chance."""
    found = np.full(len(rows), -1)
    if np.array_equal(rows[: len(items)], items):
        found[: len(items)] = np.arange(len(items))
        return found
    if min(len(items), len(rows)) < 2:
        return found
    shares = np.unique(np.concatenate([items, rows]), return_counts=True)[1] / (
        len(items) + len(rows)
    )
    # The chance that a run goes on for one more row. It is high in a sorted file.
    chance = max(
        np.square(shares).sum(), *((keys[1:] == keys[:-1]).mean() for keys in (items, rows))
    )
    if chance >= 1:
        return found
    length = math.ceil(math.log(_RISK / len(items) / len(rows), chance))
    if length > min(_LONGEST_RUN, len(items), len(rows)):
        return found
    pairs = _pair([_run_hashes(items, length)], [_run_hashes(rows, length)])
    starts = np.flatnonzero(pairs >= 0)
    for step in range(length):
        found[starts + step] = pairs[starts] + step
    first = np.unique(found, return_index=True)[1]
    return np.where(np.isin(np.arange(len(rows)), first), found, -1)


def _run_hashes(keys: Codes, length: int) -> Codes:
    hashes = np.zeros(len(keys) - length + 1, np.int64)
    for step in range(length):
        hashes = hashes * 1_000_003 + keys[step : step + len(hashes)]
    return hashes


def _share_more_than_chance(items: Codes, rows: Codes) -> bool:
    """A permutation test: do the two have more in common than a random split of them all?"""
    values = np.unique(np.concatenate([items, rows]), return_inverse=True)[1]
    totals = np.bincount(values)
    own = np.bincount(values[: len(items)], minlength=len(totals))
    if not (shared := np.minimum(own, totals - own).sum()):
        return False
    # Values that occur once are never shared, so they are drawn as one lump.
    copied = totals[totals > 1]
    urn, random = np.append(copied, (totals == 1).sum()), np.random.default_rng(0)
    draws = (random.multivariate_hypergeometric(urn, len(items))[:-1] for _ in range(_SHUFFLES))
    by_chance = np.array([np.minimum(drawn, copied - drawn).sum() for drawn in draws])
    return bool(shared > by_chance.mean() + 3.5 * max(by_chance.std(), 0.5))
