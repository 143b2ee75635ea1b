"""The papers' equations against values worked out by hand."""

import math

import pytest
import torch
from torch import tensor
from torch.testing import assert_close

from labelsure.models.methods import glc, ilfc, ldce, pdlc
from labelsure.models.transition import bayes, estimate_transition, forward_loss
from tests.samples import make_labels

# Asymmetric, so that a transposition shows.
TRANSITION = tensor([[0.7, 0.2, 0.1], [0.05, 0.6, 0.35], [0.3, 0.2, 0.5]])
LOGITS = tensor([[0.5, 0.3, 0.2]]).log()


class TestLdce:
    def test_membership_is_the_mean_distance_and_not_the_distance_to_the_mean(self):
        support = tensor([[3.0, 4.0], [-3.0, -4.0], [1.0, 0.0], [0.0, 2.0], [0.0, 4.0]])
        result = ldce.membership(torch.zeros(1, 2), support, tensor([0, 0, 1, 2, 2]), 3)
        assert_close(result, tensor([[-5.0, -1.0, -3.0]]))

    def test_a_duplicate_of_the_support_wins_and_has_a_finite_gradient(self):
        support = tensor([[1.0, 2.0], [5.0, 5.0]])
        query = support[:1].clone().requires_grad_()
        result = ldce.log_label_distribution(ldce.membership(query, support, tensor([0, 1]), 3))
        result[0, 0].backward()
        assert_close(
            result.exp()[0], tensor([1, math.exp(-5), 0]) / (1 + math.exp(-5)), atol=1e-4, rtol=0
        )
        assert query.grad.isfinite().all()

    def test_confidence_keeps_six_tenths_and_is_debiased(self):
        first = ldce.updated_confidence(tensor(0.0), tensor(0.9), 0.6)
        second = ldce.updated_confidence(first, tensor(0.9), 0.6)
        assert [float(first), float(second)] == pytest.approx([0.36, 0.576])
        assert float(ldce.debiased_confidence(second, 2, 0.6)) == pytest.approx(0.9)

    def test_similarity_loss_is_a_mean(self):
        distributions = tensor([[0.5, 0.3, 0.2], [0.1, 0.1, 0.8]]).log()
        loss = ldce.similarity_loss(distributions, tensor([1, 2]))
        assert float(loss) == pytest.approx(-(math.log(0.3) + math.log(0.8)) / 2)

    def test_classification_loss_divides_once_by_the_rows_that_count(self):
        weights = torch.cat([tensor([1.0]), ldce.attention(tensor([0.5, 0.49]), 0.5)])
        loss = ldce.classification_loss(LOGITS.expand(3, 3), tensor([0, 1, 2]), weights)
        assert float(loss) == pytest.approx(-(math.log(0.5) + 0.5 * math.log(0.3)) / 2)

    def test_an_episode_has_every_class_on_both_sides_and_no_overlap(self):
        truth = tensor([0, 0, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1])
        support, queries = ldce.sample_episode(truth, 4, 2)
        assert truth[support].bincount().tolist() == [1, 2, 4]
        assert truth[queries].bincount().tolist() == [1, 1, 2]
        assert not set(support.tolist()) & set(queries.tolist())


class TestPdlc:
    def test_glc_averages_the_noisy_softmax_by_true_class(self):
        softmax = tensor([[0.8, 0.1, 0.1], [0.6, 0.3, 0.1], [0.05, 0.6, 0.35], [0.3, 0.2, 0.5]])
        assert_close(glc.glc_transition(softmax, tensor([0, 0, 1, 2])), TRANSITION)

    def test_correction_uses_the_observed_label_s_column(self):
        loss = glc.correction_loss(LOGITS, tensor([2]), TRANSITION)
        assert float(loss) == pytest.approx(-math.log(0.5 * 0.1 + 0.3 * 0.35 + 0.2 * 0.5))

    def test_objective_mixes_trusted_purified_and_other_rows(self):
        share = pdlc.plain_share(tensor([True, False, False]), tensor([False, True, False]), 0.25)
        loss = glc.objective(LOGITS.expand(3, 3), tensor([0, 1, 2]), TRANSITION, share)
        purified = 0.25 * math.log(0.3) + 0.75 * math.log(0.32)
        assert float(loss) == pytest.approx(-(math.log(0.5) + purified + math.log(0.255)) / 3)


class TestIlfc:
    def test_density_ratio_is_floored_above_and_below(self):
        ratio = ilfc.density_ratio(tensor([0.6, 0.1, 0.9]), tensor([0.8, 0.8, 0.01]))
        assert_close(ratio, tensor([0.75, 0.625, 1.8]))

    def test_diagonal_stays_a_probability(self):
        result = ilfc.diagonal(tensor([0.8, 0.9, 0.0]), tensor([0.75, 1.8, 1.0]))
        assert_close(result, tensor([0.6, 0.99, 0.001]))

    def test_an_unobserved_class_takes_the_overall_mean(self):
        means = ilfc.mean_diagonal(tensor([0.9, 0.7, 0.2, torch.nan]), tensor([0, 0, 1, 1]), 3)
        assert_close(means, tensor([0.8, 0.2, 0.6]))

    def test_error_routes_leave_out_the_diagonal_and_are_uniform_without_anchors(self):
        routes = ilfc.error_routes(TRANSITION[:2], tensor([0, 1]))
        expected = tensor([[0, 2 / 3, 1 / 3], [0.125, 0, 0.875], [0.5, 0.5, 0]])
        assert_close(routes, expected, atol=1e-4, rtol=0)

    def test_the_loss_uses_the_observed_column_unnormalised(self):
        routes = tensor([[0, 0.75, 0.25], [0.1, 0, 0.9], [0.6, 0.4, 0]])
        means = tensor([0.8, 0.6, 0.5])
        columns = ilfc.observed_column(tensor([1, 1]), tensor([0.9, torch.nan]), means, routes)
        assert_close(columns, tensor([[0.15, 0.9, 0.2], [0.15, 0.6, 0.2]]))
        assert float(forward_loss(LOGITS, columns[:1])) == pytest.approx(-math.log(0.385))

    def test_anchors_are_trusted_rows_or_else_the_most_confident(self):
        labels = make_labels([0, 0, 1, 1], trusted=[-1, 0, -1, -1])
        assert ilfc.anchors(labels, tensor([0.99, 0.1, 0.4, 0.8])).tolist() == [1, 3]


def test_bayes_multiplies_the_columns_of_every_vote():
    posterior = bayes(LOGITS, TRANSITION, make_labels([2, 0], item=[0, 0]))
    joint = tensor([[0.5 * 0.1 * 0.7, 0.3 * 0.35 * 0.05, 0.2 * 0.5 * 0.3]])
    assert_close(posterior, joint / joint.sum())


def test_em_recovers_an_asymmetric_matrix():
    generator = torch.Generator().manual_seed(0)
    distribution = (4 * torch.randn(30_000, 3, generator=generator)).softmax(1)
    truth = distribution.multinomial(1, generator=generator)[:, 0]
    observed = TRANSITION[truth].multinomial(1, generator=generator)[:, 0]
    estimate = estimate_transition(distribution.log(), make_labels(observed))
    assert_close(estimate, TRANSITION, atol=0.02, rtol=0)
