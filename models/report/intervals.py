"""95% intervals for rates."""

from torch import Tensor

from labelsure.models.report.schema import Interval

Z = 1.96
# Fewer random draws than this measure nothing.
FEWEST_DRAWS = 10
# With fewer, the normal approximation behind the model's help does not hold.
FEWEST_ASSISTED = 50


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
    if count < FEWEST_ASSISTED:
        return plain
    errors = wrong.float() - audit_doubt
    rate = min(max(float(doubt.mean() + errors.mean()), 0.0), 1.0)
    # A pseudo-count of one error, for those that the model is blind to and the audit missed. With
    # half of one, a model that is blind to 2% of the labels is covered only five times in six.
    variance = float((errors - errors.mean()).square().sum() + 1) / count
    helped = wilson(rate, worth * max(rate * (1 - rate) / variance, 1))
    return helped if helped.high - helped.low < plain.high - plain.low else plain


def error_rate(doubt: Tensor, wrong: Tensor, verified: Tensor, drawn: Tensor) -> Interval:
    """The share of some labels that are wrong, as far as it is known. Each argument is [labels].

    `wrong` counts only where `verified`. `drawn` marks a uniform sample of verified labels, and
    `doubt` is a model's chance that each is wrong, which never saw the answer.
    """
    if not len(wrong):
        return Interval(estimate=None, low=0, high=1)
    least = int((wrong & verified).sum()) / len(wrong)
    most = 1 - int((~wrong & verified).sum()) / len(wrong)
    if verified.all():
        return Interval(estimate=least, low=least, high=least)
    if drawn.sum() < FEWEST_DRAWS:
        return Interval(estimate=None, low=least, high=most)
    rate = audited_rate(doubt, doubt[drawn], wrong[drawn])
    return Interval(**{name: min(max(value, least), most) for name, value in rate})


def complement(rate: Interval) -> Interval:
    estimate = None if rate.estimate is None else 1 - rate.estimate
    return Interval(estimate=estimate, low=1 - rate.high, high=1 - rate.low)
