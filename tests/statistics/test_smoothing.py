"""Refine's two models, against plain versions of their mathematics."""

from math import lgamma, log

import numpy as np
import pytest

from pandas_chimerge._statistics.samples import Sample
from pandas_chimerge._statistics.scores import MEANS, RATES, SHARES
from pandas_chimerge._statistics.smoothing import (
    _EXPECTED_JUMPS,
    _drifting,
    _jumping,
    _weighted,
    follow_walks,
    smoothed,
    weigh_partitions,
)
from pandas_chimerge._statistics.spans import span_bounds
from tests import naive

pytestmark = pytest.mark.usefixtures("either_path")
KINDS = pytest.mark.parametrize("kind", [SHARES, MEANS, RATES], ids=["shares", "means", "rates"])


def drawn(kind, rates, size, seed=0):
    """A sample with these true rates, in slots of this size."""
    random, bases = np.random.default_rng(seed), np.full(len(rates), float(size))
    if kind == SHARES:
        events = random.binomial(size, rates)
        totals = np.array([events, size - events], float)
    elif kind == MEANS:
        totals = random.normal(rates * size, np.sqrt(size))[None]
    else:
        totals = random.poisson(rates * size)[None].astype(float)
    return Sample(kind, bases, bases, totals, np.ones(len(rates)))


def spans_of(starts, n_slots):
    return list(zip(starts, [*starts[1:], n_slots], strict=True))


@pytest.mark.parametrize("n_slots", [1, 2, 7])
@pytest.mark.parametrize("scale", [1, 2_000])
def test_the_sum_over_partitions_equals_brute_force(n_slots, scale):
    random = np.random.default_rng(n_slots)
    logs, log_odds = random.normal(0, scale, (n_slots + 1,) * 2), random.normal(size=n_slots)
    every = [spans_of(starts, n_slots) for starts in naive.partitions(n_slots, 1, n_slots)]
    weights = [sum(logs[span] + log_odds[span[0]] for span in spans) for spans in every]
    log_total, chances = np.logaddexp.reduce(weights), np.zeros_like(logs)
    for spans, weight in zip(every, weights, strict=True):
        chances[tuple(zip(*spans, strict=True))] += np.exp(weight - log_total)

    listed = logs[span_bounds(n_slots)]
    assert weigh_partitions(listed, log_odds, *np.zeros((2, n_slots + 1))) == pytest.approx(
        log_total
    )
    assert listed == pytest.approx(chances[span_bounds(n_slots)])


def exact_log_evidence(kind, base, totals, overall, prior):
    """The log of a flat span's marginal likelihood, over its likelihood at the overall rates."""
    if kind == MEANS:
        return (totals - base * overall).item() ** 2 / (base + prior) / 2 - log(
            1 + base / prior
        ) / 2
    gammas = sum(
        lgamma(prior * rate + total) - lgamma(prior * rate) - total * log(rate)
        for total, rate in zip(totals, overall, strict=True)
    )
    if kind == SHARES:
        return gammas + lgamma(prior) - lgamma(prior + base)
    shape, total = prior * overall[0], totals[0]
    return gammas + shape * log(prior) - (shape + total) * log(prior + base) + base * overall[0]


@KINDS
def test_the_jump_model_is_the_mean_of_all_partitions_by_their_exact_evidence(kind):
    sample = drawn(kind, np.array([0.2, 0.2, 0.3, 0.8, 0.7, 0.1, 0.4]), 25)
    overall, prior, odds = sample.overall[:, 0], sample.prior_base, _EXPECTED_JUMPS / 7
    weights, estimates = [], []
    for starts in naive.partitions(7, 1, 7):
        bases = np.add.reduceat(sample.bases, starts)
        totals = np.add.reduceat(sample.totals.T, starts)
        spans = zip(bases, totals, strict=True)
        evidence = sum(exact_log_evidence(kind, *span, overall, prior) for span in spans)
        weights.append(np.exp(evidence) * odds ** (len(starts) - 1) / (1 + odds) ** 6)
        rates = (totals + prior * overall) / (bases[:, None] + prior)
        estimates.append(rates.repeat(np.diff([*starts, 7]), axis=0).T)

    rates, log_evidence, _ = _jumping(_weighted(sample), prior)
    assert log_evidence == pytest.approx(log(sum(weights)), abs=0.02)
    assert rates == pytest.approx(np.average(estimates, axis=0, weights=weights), abs=1e-3)


def test_the_walks_solve_their_linear_system():
    random = np.random.default_rng(0)
    excess, bases = random.normal(size=(3, 9)), random.uniform(0.1, 50, 9)
    steps = random.lognormal(-3, 2, (4, 8))
    drift, freedom = np.empty((4, 3, 9)), np.empty(4)
    follow_walks(drift, freedom, excess, bases, steps, np.empty(9))

    differences = np.diff(np.eye(9), axis=0)
    for walk, variances in enumerate(steps):
        matrix = np.diag(bases) + differences.T @ (differences / variances[:, None])
        assert drift[walk] == pytest.approx(np.linalg.solve(matrix, excess.T).T)
        assert freedom[walk] == pytest.approx(log(np.linalg.det(matrix) * variances.prod()))


def errors(kind, truth, size):
    """The squared error of the drift, of the jumps and of their average, over some samples."""
    found = []
    for seed in range(8):
        sample = drawn(kind, truth, size, seed)
        slots = _weighted(sample)
        estimates = [_drifting(slots), _jumping(slots, sample.prior_base), smoothed(sample)]
        found.append([np.sum((estimate.rates[0] - truth) ** 2) for estimate in estimates])
    return np.sum(found, axis=0)


@KINDS
def test_a_gradual_slope_needs_the_drift_model(kind):
    drift, jumps, both = errors(kind, np.linspace(0.1, 0.9, 40), 400)
    assert max(drift, both) < 0.75 * jumps


@KINDS
def test_sharp_steps_need_the_jump_model(kind):
    drift, jumps, both = errors(kind, np.repeat([0.2, 0.8, 0.3], [10, 18, 12]), 400)
    assert max(jumps, both) < 0.4 * drift


@KINDS
def test_the_evidence_tells_a_faint_slope_from_noise(kind):
    flat, sloped = (
        [smoothed(drawn(kind, rates, 1_000, seed)).log_evidence for seed in range(5)]
        for rates in (np.full(20, 0.5), np.linspace(0.42, 0.58, 20))
    )
    assert np.median(flat) < -1
    assert min(sloped) > 3
