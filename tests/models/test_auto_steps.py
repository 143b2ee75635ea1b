"""Each step of `auto`, against numbers worked out by hand."""

import math
from dataclasses import replace

import pytest
import torch
from torch import tensor
from torch.testing import assert_close

from labelsure.models.methods.auto import evidence
from labelsure.models.methods.auto.basis import Placement, similarity
from labelsure.models.methods.auto.checks import ConfidenceScale, weighted_shares
from labelsure.models.methods.auto.discriminant import Discriminant
from labelsure.models.methods.auto.kernel_search import best_penalty
from labelsure.models.methods.auto.neighbour_votes import TopClasses, closeness
from labelsure.models.methods.auto.vote_noise import VoteNoise
from labelsure.models.numerics.neighbours import Neighbours
from labelsure.models.numerics.pooling import Prior, fit_nonnegative, log_odds, pool
from labelsure.models.predictability import association
from labelsure.models.transition import smoothed, vote_table
from tests.samples import make_labels

TRANSITION = tensor([[0.9, 0.1], [0.2, 0.8]])


def near(actual, expected):
    assert_close(actual, tensor(expected), atol=2e-3, rtol=0)


def test_the_kernel_is_one_plus_r_over_e_to_the_r():
    near(similarity(tensor([0.0, 1.0, 2.0]), 1 / 3), [1, 2 / math.e, 3 / math.e**2])


def test_a_view_is_centred_and_scaled_and_a_missing_one_lies_at_the_centre():
    placement = Placement(tensor(1), tensor([1.0, 2.0]), tensor([2.0, 0.5]), tensor(1.0))
    near(placement([None, tensor([[3.0, 0.0], [math.nan] * 2])]), [[4.0, -1.0], [0.0, 0.0]])


def test_leave_one_out_error_of_two_items_that_mislead_each_other():
    # Each is predicted as 0.5 / (1 + penalty) of the other's target, so the most shrinkage wins.
    error, penalty = best_penalty(tensor([[1, 0.5], [0.5, 1]]), tensor([[1.0], [-1.0]]))
    assert (error, penalty) == pytest.approx(((1 + 0.5 / 11) ** 2, 10))


def test_neighbours_vote_by_their_squared_closeness():
    weights = closeness(Neighbours(tensor([[0, 1, 2]]), tensor([[1.0, 2.0, 3.0]])))
    near(weights, [[1, 0.25, 0]])
    top = TopClasses.of(tensor([[1.0, 0.0], [0.0, 1.0], [0.0, 1.0]]), torch.ones(3))
    votes = top.vote(tensor([[0, 1, 2]]), weights, tensor([0.5, 0.5]))
    near(votes.exp(), [[1 / 1.26 + 0.005, 0.25 / 1.26 + 0.005]])


def test_the_discriminant_divides_the_means_by_the_scatter_within_classes():
    points, shares = tensor([[-3.0], [-1], [1], [3]]), tensor([[1.0, 0], [1, 0], [0, 1], [0, 1]])
    fitted = Discriminant.fit(points, tensor([[20.0]]).sqrt(), shares)
    # The means are shrunk to 4 / 3, which leaves 20 - 4 * 16 / 9 within the classes.
    slope = 4 * (4 / 3) / (20 - 64 / 9)
    near(fitted.weights, [[-slope, slope]])
    near(fitted.bias, [math.log(2.01) - slope * 2 / 3] * 2)


def test_the_transition_matrix_counts_expected_votes_and_adds_pseudo_counts():
    votes = make_labels([0, 0, 1]).votes
    table = vote_table(tensor([[1, 0], [0.5, 0.5], [0, 1]]), votes)
    near(table, [[1.5, 0], [0.5, 1]])
    # The overall accuracy is (2.5 + 1) / (3 + 2).
    near(smoothed(table, 2), [[2.9 / 3.5, 0.6 / 3.5], [1.1 / 3.5, 2.4 / 3.5]])


def test_an_item_counts_as_ten_votes_at_most():
    votes = make_labels([0] * 40 + [1], item=[0] * 40 + [1]).votes
    near(vote_table(torch.eye(2), votes), [[10.0, 0], [0, 1]])


def test_skill_multiplies_the_odds_of_a_right_vote():
    labels = make_labels([0, 0], annotator=[0, -1], confidence=0.0, classes=2)
    noise = replace(VoteNoise.unknown(labels), transition=TRANSITION, skill=tensor([2.0, 1]).log())
    near(noise.likelihood(labels.votes), [[1.8 / 1.9, 0.2 / 1.8], [0.9, 0.2]])


def test_confidences_become_standard_scores_and_soft_targets():
    labels = make_labels([0, 1], confidence=[0.8, math.nan])
    scores = ConfidenceScale(tensor(math.log(2)), tensor(2.0))(labels).votes.confidence
    near(scores, [2 * math.log(2), 0])
    near(weighted_shares(labels), [[0.9, 0.1], [0.1, 0.9]])


def test_the_priors_means_give_bayes_rule():
    labels = make_labels([1], confidence=0.0)
    noise = replace(VoteNoise.unknown(labels), transition=TRANSITION)
    fold, content = evidence.Fold(*[None] * 5, noise), torch.rand(len(evidence.CONTENT), 1, 2)
    combined = evidence.combined_evidence(content, tensor([[0.75, 0.25]]).log(), labels, fold)
    posterior = pool(combined, evidence.prior_of(evidence.COMBINED).mean)
    near(posterior.exp(), [[0.075 / 0.275, 0.2 / 0.275]])
    near(log_odds(posterior, tensor([1])), [math.log(0.2 / 0.075)])


def test_evidence_that_points_the_wrong_way_gets_no_weight():
    truth = torch.arange(40) % 2
    helpful = torch.eye(2)[truth] * (torch.arange(40) % 5 > 0)[:, None]
    misleading, prior = -torch.eye(2)[truth], Prior(torch.zeros(2), torch.ones(2))
    weights = fit_nonnegative(torch.stack([helpful, misleading]), truth, prior)
    # The maximum of 32 log sigmoid(w) - w^2 / 2 lies where w (1 + e^w) = 32.
    assert weights.tolist() == pytest.approx([2.48, 0], abs=0.05)


def test_saved_weights_are_found_by_name_and_a_newer_source_gets_none():
    saved = {"discriminant": tensor(2.0), "noisy_head": tensor(3.0)}
    weights = evidence.by_name(evidence.CONTENT, evidence.in_order(evidence.CONTENT, saved))
    assert {name: weight for name, weight in weights.items() if weight} == saved


def test_perfect_predictions_of_n_items_score_the_root_of_n_less_one():
    classes = torch.arange(10) % 2
    overall, by_class = association(TRANSITION[classes], torch.arange(10), classes)
    assert overall == pytest.approx(3, abs=1e-3)
    near(by_class, [3.0, 3.0])
