"""95% intervals for rates."""

from torch import Tensor

from labelsure.models.report.schema import Interval

Z = 1.96


def wilson(rate: float, count: float) -> Interval:
    pull = Z**2 / count
    centre = (rate + pull / 2) / (1 + pull)
    reach = Z * (max(rate * (1 - rate), 0) / count + pull / (4 * count)) ** 0.5 / (1 + pull)
    return Interval(estimate=rate, low=max(centre - reach, 0), high=min(centre + reach, 1))


def audited_rate(doubt: Tensor, audit_doubt: Tensor, wrong: Tensor) -> Interval:
    """The model's mean doubt over all items, corrected by its mean error on a random audit.

    This is prediction-powered inference. It holds whether or not the model is any good, and the
    better the model, the more reviews the audit is worth.
    """
    count, found = len(wrong), float(wrong.float().mean())
    # Drawn without replacement, the audit is worth more the more of the dataset it covers.
    worth = count * len(doubt) / max(len(doubt) - count, 1)
    plain = wilson(found, worth)
    errors = wrong.float() - audit_doubt
    rate = min(max(float(doubt.mean() + errors.mean()), 0.0), 1.0)
    # One imagined surprise guards against an audit that happened to meet none. With half of one,
    # a model that is blind to 2% of the labels is covered only five times in six.
    variance = float((errors - errors.mean()).square().sum() + 1) / count
    helped = wilson(rate, worth * max(rate * (1 - rate) / variance, 1))
    return helped if helped.high - helped.low < plain.high - plain.low else plain


def unaudited_rate(doubt: Tensor, disagrees: Tensor) -> Interval:
    """With no audit, only a plausible range: from near-certain errors to every disagreement."""
    rate, count = float(doubt.mean()), len(doubt)
    least = min(float((doubt > 0.95).float().mean()), rate)
    most = max(float(disagrees.float().mean()), rate)
    return Interval(estimate=rate, low=wilson(least, count).low, high=wilson(most, count).high)


def within_known(rate: Interval, wrong: Tensor, items: int) -> Interval:
    """Keep to what is possible, given whether each verified label was wrong."""
    least, most = int(wrong.sum()) / items, 1 - int((~wrong).sum()) / items
    return Interval(**{name: min(max(value, least), most) for name, value in rate})
