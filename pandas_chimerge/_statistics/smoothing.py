"""Estimate the true rates of each slot, with the noise of its own rows taken out.

Two Bayesian models are averaged by their evidence: rates that drift, as most do in real data, and
rates that jump. Either alone is poor where the other is right.
"""

from math import exp, inf, log
from typing import NamedTuple

import numpy as np

from pandas_chimerge._statistics.samples import Sample
from pandas_chimerge._statistics.scores import MEANS, SHARES
from pandas_chimerge._statistics.spans import listed_span_sums, span_bounds
from pandas_chimerge._support.arrays import Floats
from pandas_chimerge._support.compiler import LightKernel

_EXPECTED_JUMPS = 3.0
# A mean is far out at so many standard deviations of the label, and at this squared z-score.
_FAR, _CLEARLY_FAR = 5.0, 40.0
_ODDS_OF_FAR = 0.01  # for each flat stretch
_SPEED_LADDER = np.linspace(0, 1, 10)[:, None]  # from the slowest drift to the fastest
# Past this base, there is no noise left to take out, and log weights would lose their digits.
_MOST_BASE = 1e9


class Estimate(NamedTuple):
    """What a model makes of a sample."""

    rates: Floats  # in the shape of the sample's totals
    log_evidence: float  # against the model in which all slots have the overall rates
    chance_of_jumps: float  # that the rates jump, rather than drift


class _Slots(NamedTuple):
    """A sample with the trust in each slot multiplied in."""

    kind: int
    bases: Floats
    totals: Floats
    overall: Floats
    n_free: int  # how many of a slot's rates can vary, given that shares add up to 1
    gaps: Floats  # from each slot to the next, as a share of all rows


def smoothed(sample: Sample) -> Estimate:
    """Return the rates to expect in another sample, and the evidence that they differ at all."""
    slots = _weighted(sample)
    drift, jumps = _drifting(slots), _jumping(slots, sample.prior_base)
    log_sum = np.logaddexp(drift.log_evidence, jumps.log_evidence)
    chance_of_jumps = exp(jumps.log_evidence - log_sum)
    rates = drift.rates + chance_of_jumps * (jumps.rates - drift.rates)
    return Estimate(rates, log_sum - log(2), chance_of_jumps)


def _weighted(sample: Sample) -> _Slots:
    weights = sample.trust * min(1.0, _MOST_BASE / sample.bases.sum())
    bases, totals, rows = sample.bases * weights, sample.totals * weights, sample.rows
    overall = totals.sum(axis=1, keepdims=True) / bases.sum()
    # Distance is measured in rows, not in values, so any increasing rescaling gives the same bins.
    gaps = np.maximum((rows[:-1] + rows[1:]) / (2 * rows.sum()), 1e-6)
    return _Slots(sample.kind, bases, totals, overall, len(totals) - (sample.kind == SHARES), gaps)


def _drifting(slots: _Slots) -> Estimate:
    """Each rate is a random walk along the slots, at speeds from unnoticeable to fast."""
    kind, bases, totals, overall, n_free, gaps = slots
    base = float(bases.sum())
    slowest, fastest = 1.5 / base, 6 / min(base, 1)
    steps = slowest * (fastest / slowest) ** _SPEED_LADDER * gaps  # variances, a row for each speed
    drift, freedom = np.empty((len(steps), *totals.shape)), np.empty(len(steps))
    excess = totals - overall * bases
    follow_walks(drift, freedom, excess, bases, steps, np.empty(len(bases)))

    # Laplace's approximation, with the true likelihood so that it compares with the jumps'.
    moves = (drift[..., 1:] - drift[..., :-1]) ** 2
    if kind == MEANS:
        rates, fits = overall + drift, drift * (excess - bases * drift / 2)
    else:
        rates = np.maximum(overall + drift, overall / 1_000)
        if kind == SHARES:
            rates /= rates.sum(axis=1, keepdims=True)
        fits = totals * np.log(rates / overall) - bases * (rates - overall)
        moves /= overall  # a rate's noise has this variance, and so its steps do too
    roughness = (moves / steps[:, None]).sum(axis=(1, 2))
    log_evidence = fits.sum(axis=(1, 2)) - (roughness + n_free * (freedom - log(base))) / 2

    best = log_evidence.max()
    weights = np.exp(log_evidence - best)
    total = weights.sum()
    return Estimate((rates.T @ weights).T / total, best + log(total / len(weights)), 0.0)


@LightKernel
def follow_walks(
    drift: Floats, freedom: Floats, excess: Floats, bases: Floats, steps: Floats, kept: Floats
) -> None:
    """Fill in the posterior mean of each walk, by a Kalman filter and a pass back.

    For each row of `steps`, this solves (diag(bases) + L) drift = excess, where L is the Laplacian
    of the chain of slots with weights 1 / steps. `freedom` gets log(det x the product of steps).
    """
    last = len(bases) - 1
    for walk in range(len(steps)):
        precision, log_kept = bases[0], 0.0
        for slot in range(last):
            kept[slot] = 1 / (1 + precision * steps[walk, slot])  # of what is known, over a step
            precision = precision * kept[slot] + bases[slot + 1]
            log_kept += log(kept[slot])
        freedom[walk] = log(precision) - log_kept
        for rate in range(len(excess)):
            pull = excess[rate, 0]
            for slot in range(last):
                drift[walk, rate, slot] = pull
                pull = pull * kept[slot] + excess[rate, slot + 1]
            level = pull / precision
            drift[walk, rate, last] = level
            for slot in range(last - 1, -1, -1):
                level = kept[slot] * (level + steps[walk, slot] * drift[walk, rate, slot])
                drift[walk, rate, slot] = level


def _jumping(slots: _Slots, prior_base: float) -> Estimate:
    """The mean over all ways to cut the slots into flat stretches, each with rates of its own."""
    n_slots, odds = len(slots.bases), _EXPECTED_JUMPS * slots.gaps
    rates, chances = _flat_spans(slots, prior_base)
    if slots.kind == MEANS:
        rates, chances = _allowing_far_means(slots, rates, chances)
    log_odds = np.log(np.concatenate([[1.0], odds]))
    log_total = weigh_partitions(chances, log_odds, np.zeros(n_slots + 1), np.zeros(n_slots + 1))

    # Each slot gathers the spans that cover it: those that have started, less those that ended.
    starts, ends = span_bounds(n_slots)
    changes = [np.bincount(starts, row) - np.bincount(ends, row)[:-1] for row in rates * chances]
    return Estimate(np.array(changes).cumsum(axis=1), log_total - np.log1p(odds).sum(), 1.0)


def _allowing_far_means(
    slots: _Slots, rates: Floats, log_evidence: Floats
) -> tuple[Floats, Floats]:
    """Mix a wide prior into the spans' estimates, as a few rows can lie many deviations out."""
    distances = np.abs(slots.totals[0] / slots.bases - slots.overall[0])
    furthest = float(distances.max(initial=0, where=slots.bases * distances**2 > _CLEARLY_FAR))
    if furthest < _FAR:
        return rates, log_evidence
    far_rates, far_log_evidence = _flat_spans(slots, 1 / furthest**2)
    far_log_evidence += log(_ODDS_OF_FAR)
    mixed = np.logaddexp(log_evidence, far_log_evidence)
    return rates + np.exp(far_log_evidence - mixed) * (far_rates - rates), mixed


def _flat_spans(slots: _Slots, prior_base: float) -> tuple[Floats, Floats]:
    """Return each span's posterior rates and log evidence, under a conjugate prior.

    That is Dirichlet for shares, normal for means and gamma for counts. The evidence of counts
    leaves out the span's excess over the overall rate, which adds up to 0 in any partition.
    """
    overall, prior_totals = slots.overall, slots.overall * prior_base
    bases = listed_span_sums(slots.bases) + prior_base
    totals = listed_span_sums(slots.totals) + prior_totals
    rates = totals / bases
    log_evidence = np.log(bases / prior_base) * (-slots.n_free / 2)
    if slots.kind == MEANS:
        return rates, log_evidence + bases * (rates[0] - overall[0]) ** 2 / 2

    # These are sums of log-gammas, with the leading terms of Stirling's series gathered.
    fits = (totals - 0.5) * np.log(rates / overall) + _beyond_stirling(totals)
    log_evidence += fits.sum(axis=0) - _beyond_stirling(prior_totals).sum()
    if slots.kind == SHARES:
        log_evidence -= _beyond_stirling(bases) - _beyond_stirling(np.array(prior_base))
    return rates, log_evidence


def _beyond_stirling(x: Floats) -> Floats:
    """Return lgamma(x) - (x - 1/2) log(x) + x - log(2 pi) / 2, to within 0.1 from x = 0.02 up."""
    return (1 / 12) / (x + 0.06)


@LightKernel
def weigh_partitions(spans: Floats, log_odds: Floats, log_totals: Floats, ends: Floats) -> float:
    """Return the log of the total weight of all partitions of the slots.

    A partition's weight is the product, over its spans, of the span's weight and the odds of its
    start. `spans` comes with those log weights, in the order of `span_bounds`, and leaves with each
    span's chance of being in the partition. The other two arrays are room to work in, at 0.
    """
    n_slots, first = len(log_odds), 0
    # Forwards: the weight of all partitions up to `end`, and each last span's share of it.
    for end in range(1, n_slots + 1):
        top, total = -inf, 0.0
        for start in range(end):
            spans[first + start] += log_totals[start] + log_odds[start]
            if spans[first + start] > top:
                top = spans[first + start]
        for span in range(first, first + end):
            spans[span] = exp(spans[span] - top)
            total += spans[span]
        for span in range(first, first + end):
            spans[span] /= total
        log_totals[end] = top + log(total)
        first += end

    # Backwards: a span's chance is that share times the chance that some span ends at its end.
    ends[n_slots] = 1.0
    for end in range(n_slots, 0, -1):
        first -= end
        for start in range(end):
            spans[first + start] *= ends[end]
            ends[start] += spans[first + start]
    log_total: float = log_totals[n_slots]
    return log_total
