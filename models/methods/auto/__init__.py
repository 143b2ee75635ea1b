"""`auto`, the default method: out-of-fold evidence, pooled by two conditional logits.

An item has content x, votes v and an unknown true class k. Each source of evidence s gives a
number e_s(x, k) for every class, from a model that was fitted outside the item's fold.

    distribution   p(k | x)    = softmax_k( sum_s a_s e_s(x, k) )
    posterior      p(k | x, v) = softmax_k( b_0 log p(k | x) + b_1 sum_j log P(v_j | k)
                                            + b_2 share_k(v) + b_3 confidence_k(v)
                                            + sum_s c_s e_s(x, k) )

The weights a, b and c are shared by all classes and folds. They are the maximum a posteriori fit
to the trusted items, under normal priors whose means give Bayes' rule: b_0 = b_1 = 1, the rest 0.
With few trusted items, the scale of a maximises the likelihood of the votes, and `unaudited` sets
the mean of b_2.

    basis       The kernel: a metric and a weight for each view, by leave-one-out error
    heads       Kernel ridge regression on the votes, the trusted labels and the posterior
    evidence    The sources e_s, with their priors
    vote_noise  P(v | k): a transition matrix, annotators' skill and supplied confidences, by EM
    rounds      Alternates between fitting the sources and the posterior, as EM does
    checks      Tests of what the user supplied: confidences, and audits of unknown origin
    unaudited   How many labels to flag and to correct while there is no audit
    audit       The trusted items that fit weights, and the lines that `unaudited` draws
    opinions    Pools the result with the user's own predictions; `opinion_fit` checks them
    method      What is saved, and how it scores
"""

from labelsure.models.methods.auto.method import METHOD

__all__ = ["METHOD"]
