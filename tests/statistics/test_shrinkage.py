import math

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import dirichlet_multinomial, multinomial

from pandas_chimerge._statistics import credibility, shrinkage
from pandas_chimerge._statistics.scores import BASE, MEANS, RATES, TOTAL
from pandas_chimerge._statistics.shrinkage import shrunk_counts, shrunk_means


def naive_shrunk_counts(counts):
    """Bayes' rule, prior by prior, for categories of one size about the overall shares."""
    size, overall = counts[0].sum(), counts.sum(axis=0) / counts.sum()
    strengths = np.geomspace(0.25, counts.sum(), 12)
    logs = [
        [dirichlet_multinomial.logpmf(row, s * overall, size) for s in strengths] for row in counts
    ]
    likelihoods = np.exp(np.column_stack([logs, multinomial.logpmf(counts, size, overall)]))
    kept = np.append(size / (size + strengths), 0)
    evidence, estimates = [], []
    for prior, log_belief in zip(*credibility._priors(), strict=True):
        joint = likelihoods * prior
        evidence.append(log_belief + np.log(joint.sum(axis=1)).sum())
        believed = (joint @ kept / joint.sum(axis=1))[:, None]
        estimates.append(believed * counts + (1 - believed) * size * overall)
    return np.average(estimates, axis=0, weights=np.exp(evidence - logsumexp(evidence)))


def sums_of(values):
    """The table of a matrix of values, with a row for each category."""
    return np.column_stack(
        [np.full(len(values), values.shape[1]), values.sum(1), (values**2).sum(1)]
    )


def two_classes(sizes, rates, random):
    events = random.binomial(sizes, rates)
    return np.column_stack([sizes - events, events]).astype(float)


def rates_of(counts):
    return counts[:, 1] / counts.sum(axis=1)


def test_log_gamma_is_that_of_the_standard_library():
    x = np.geomspace(1e-9, 1e6, 200)
    errors = shrinkage._log_gamma(x) - [math.lgamma(value) for value in x]
    assert np.ptp(errors) < 1e-7


@pytest.mark.parametrize("concentration", [2, 30, 1e6])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_counts_follow_bayes_rule(concentration, n_classes):
    random = np.random.default_rng(0)
    counts = random.multinomial(25, random.dirichlet([concentration] * n_classes, 12))
    assert shrunk_counts(counts * 1.0).sums == pytest.approx(naive_shrunk_counts(counts), abs=1e-4)


def test_the_size_of_a_block_changes_nothing(monkeypatch):
    random = np.random.default_rng(0)
    sizes = random.integers(2, 50, 500)
    counts = two_classes(sizes, random.beta(sizes, 20), random)
    whole = shrunk_counts(counts).sums
    monkeypatch.setattr(credibility, "_BLOCK_CELLS", 1)
    assert shrunk_counts(counts).sums == pytest.approx(whole)


def test_a_few_far_off_categories_are_believed_and_the_crowd_is_not():
    rates = np.append([0.9] * 3, [0.1] * 997)
    counts = two_classes(np.full(1_000, 20), rates, np.random.default_rng(0))
    found = rates_of(shrunk_counts(counts).sums)
    assert found[:3].min() > 0.7
    assert found[3:].std() < rates_of(counts)[3:].std() / 5


def test_rare_categories_are_drawn_to_the_rate_of_their_size():
    sizes, rates = np.repeat([2, 100], [1_000, 100]), np.repeat([0.4, 0.1], [1_000, 100])
    counts = two_classes(sizes, rates, np.random.default_rng(0))
    assert rates_of(shrunk_counts(counts).sums) == pytest.approx(rates, abs=0.05)


def test_a_pattern_shared_across_many_classes_is_kept():
    random = np.random.default_rng(0)
    shares = np.repeat([[0.075] * 10 + [0.025] * 10, [0.025] * 10 + [0.075] * 10], 100, axis=0)
    expected = shrunk_counts(random.multinomial(20, shares) * 1.0).sums
    assert expected[:100, :10].sum() / 2_000 == pytest.approx(0.75, abs=0.06)
    assert expected.sum(axis=1) == pytest.approx(20)
    assert expected.min() > 0


def test_a_class_with_no_rows_changes_nothing():
    counts = np.array([[30.0, 5, 9], [4, 20, 9], [7, 7, 1], [2, 0, 1], [50, 3, 3]])
    with_empty = shrunk_counts(np.insert(counts, 1, 0, axis=1)).sums
    assert with_empty == pytest.approx(np.insert(shrunk_counts(counts).sums, 1, 0, axis=1))


def test_vast_counts_are_believed():
    counts = np.array([[5.0, 5], [4, 6], [9, 1]]) * 1e15
    assert shrunk_counts(counts).sums == pytest.approx(counts, rel=1e-5)


def test_normal_means_keep_the_share_of_their_variance_that_is_real():
    random = np.random.default_rng(0)
    sums = sums_of(random.normal(size=(2_000, 1)) + random.normal(0, 2, size=(2_000, 4)))
    slope = np.polyfit(sums[:, TOTAL], shrunk_means(sums, MEANS).sums[:, TOTAL], 1)[0]
    assert slope == pytest.approx(0.5, abs=0.07)


def test_one_huge_value_is_not_believed_where_other_means_are():
    random = np.random.default_rng(0)
    values = np.repeat([0.0, 3.0], 50)[:, None] + random.normal(size=(100, 20))
    values[0, 0] = 80
    expected = shrunk_means(sums_of(values), MEANS).sums
    means = expected[:, TOTAL] / expected[:, BASE]
    assert values[0].mean() > 3.5
    assert means[0] < 2.8 < means[50:].mean()


def test_two_large_values_that_meet_are_no_evidence():
    values = np.zeros((1_000, 4))
    values[:100, 0] = 1
    values[0, 1] = 1
    values[1, :2] = 2
    expected = shrunk_means(sums_of(values), MEANS).sums
    assert expected[1, TOTAL] < 0.5


def test_lone_values_among_zeros_are_no_evidence():
    values = np.zeros((50_000, 3))
    values[:, 0] = np.random.default_rng(0).choice([-1, 0, 1], 50_000, p=[0.14, 0.72, 0.14])
    expected = shrunk_means(sums_of(values), MEANS).sums
    assert np.abs(expected[:, TOTAL]).max() < 0.1


def test_one_huge_count_over_a_long_exposure_is_not_believed():
    random = np.random.default_rng(0)
    years = np.tile([2.0, 1.0, 0.5, 0.4], (500, 5))
    claims = random.poisson(np.repeat([1.0, 5.0], 250)[:, None] * years)
    claims[0, 0] = 200
    terms = (years, claims, claims**2 / years, years > 0, years**2)
    sums = np.column_stack([term.sum(axis=1) for term in terms])
    assert sums[0, TOTAL] / sums[0, BASE] > 10
    assert shrunk_means(sums, RATES).sums[0, TOTAL] / sums[0, BASE] < 4
