"""How far to believe what each category's own rows say. This is empirical Bayes.

The categories' true values vary about a centre, by a spread that is not known. A prior of strength
s counts as s rows at the centre, so a category of n rows keeps n / (n + s) of its distance from
it. That fraction is its credibility. Many priors are averaged by how well each explains the table.
Half of the belief starts on the one in which no category differs, and noise leaves that ahead.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from pandas_chimerge._support.arrays import Floats, Integers

_N_STRENGTHS = 12
_SHARES_FAR_OFF = (0.01, 0.1, 0.5)  # of the categories, in a prior with two strengths
_BLOCK_CELLS = 4096  # of the table at a time, as each is worked out under every prior


class Model(Protocol):
    """A table of categories, and the noise in it. Its values are class shares, or one mean."""

    totals: Floats  # categories x values
    bases: Floats  # a category's observed values are its totals / its base
    overall: Floats  # the values of all rows together
    sizes: Floats
    variances: Floats  # of each value's noise, for a size of 1
    lowest_strength: float  # of those that are worth trying

    def possible(self, centres: Floats) -> Floats:
        """Return these values, or ones near them that a category could have."""

    def log_likelihoods(self, block: slice, centres: Floats, strengths: Floats) -> Floats:
        """Return a row for each strength and one for infinity, with a column for each category."""

    def log_likelihoods_at(self, block: slice, values: Floats) -> Floats:
        """Return a row for each row of `values`, were those the true values of every category."""


# Gives the centres of a block of categories. Those of all at once would be another whole table.
_Centres: TypeAlias = Callable[[slice], Floats]


class Posterior(NamedTuple):
    """The totals to expect of each category, and how far its own were believed."""

    totals: Floats
    credibility: Floats
    log_evidence: float


def posterior(model: Model, rows: Floats) -> Posterior:
    """Return what to expect of the categories, given how many `rows` each has.

    Rare categories often differ from common ones, so a centre that moves with size is tried too.
    """
    credibility, log_evidence = _credibility(model, lambda _: model.overall[None])
    trend = _trend(model, credibility, np.log(rows))
    expected = np.empty(model.totals.shape)
    for block in _blocks(model):
        expected[block] = _shrunk(model, block, credibility, model.overall)
    if trend is None:
        return Posterior(expected, credibility, log_evidence)

    with_trend, trend_log_evidence = _credibility(model, trend)
    trend_log_evidence -= _cost_of_a_trend(model)
    log_evidence = np.logaddexp(trend_log_evidence, log_evidence)
    chance = np.exp(trend_log_evidence - log_evidence)  # that the trend is real
    for block in _blocks(model):
        expected[block] += chance * (
            _shrunk(model, block, with_trend, trend(block)) - expected[block]
        )
    return Posterior(expected, credibility + chance * (with_trend - credibility), log_evidence)


def log_odds_of_levels(model: Model, log_evidence: float, groups: Integers) -> float:
    """Return the log-odds that each group has one true value, against the priors with a spread.

    The groups only suggest the levels. Each category is scored as a draw from all of them, as it
    was put in its group for fitting there. Each level then pays for what was fitted, as in BIC.
    """
    n_groups, n_free = int(groups.max()) + 1, _n_free_values(model)
    sizes, members = np.bincount(groups, model.sizes), np.bincount(groups)
    levels = np.zeros((n_groups, len(model.overall)))
    for block in _blocks(model):
        is_member = groups[block] == np.arange(n_groups)[:, None]
        levels += (is_member * (model.sizes[block] / model.bases[block])) @ model.totals[block]
    levels /= sizes[:, None]

    fit = 0.0
    for block in _blocks(model):
        logs = model.log_likelihoods_at(block, levels)
        best = logs.max(axis=0)
        fit += (np.log(members @ np.exp(logs - best) / len(groups)) + best).sum()
    cost = n_free * np.log1p(sizes / n_free).sum() + (n_groups - 1) * np.log(len(groups))
    return float(fit - cost / 2 - log_evidence)


def _shrunk(model: Model, block: slice, credibility: Floats, centres: Floats) -> Floats:
    at_centres = model.bases[block, None] * centres
    return at_centres + credibility[block, None] * (model.totals[block] - at_centres)


def _trend(model: Model, credibility: Floats, log_rows: Floats) -> _Centres | None:
    """Fit a line to the values against log size. Return None if chance would fit as well."""
    # A value strays from the line by noise and by its own effect. This is 1 / that variance.
    weights = model.sizes * (1 - credibility) + credibility
    total = weights.sum()
    offsets = log_rows - weights @ log_rows / total
    spread = weights @ offsets**2 + 1e-9 * total  # never 0, though all sizes be equal
    level = (weights / model.bases) @ model.totals / total
    slope = (weights * offsets / model.bases) @ model.totals / spread
    squares = (level - model.overall) ** 2 * total + slope**2 * spread
    if (squares / model.variances).sum() < _cost_of_a_trend(model):
        return None
    return lambda block: model.possible(level + offsets[block, None] * slope)


def _cost_of_a_trend(model: Model) -> float:
    """Return it in log-evidence: 2 for being unlikely, and 2 for each line that was fitted."""
    return 2.0 + 2.0 * _n_free_values(model)


def _n_free_values(model: Model) -> int:
    return max(int(np.count_nonzero(model.overall)) - 1, 1)  # shares add up to 1


def _blocks(model: Model) -> list[slice]:
    step = max(_BLOCK_CELLS // len(model.overall), 64)
    return [slice(start, start + step) for start in range(0, len(model.bases), step)]


def _credibility(model: Model, centres: _Centres) -> tuple[Floats, float]:
    """Return each category's credibility, averaged over the priors, and their log-evidence."""
    priors, log_beliefs = _priors()
    ratio = max(model.sizes.sum(), 100) / model.lowest_strength
    strengths = (
        model.lowest_strength * ratio ** (np.arange(_N_STRENGTHS) / (_N_STRENGTHS - 1))[:, None]
    )

    likelihoods = []
    for block in _blocks(model):
        logs = model.log_likelihoods(block, centres(block), strengths)
        best = logs.max(axis=0)
        likelihood = np.exp(np.maximum(logs - best, -80))  # which a float32 can still hold
        log_beliefs = log_beliefs + np.log(priors @ likelihood).sum(axis=1) + best.sum()
        likelihoods.append((block, likelihood.astype(np.float32)))
    log_evidence = np.logaddexp.reduce(log_beliefs)
    believed = priors.T * np.exp(log_beliefs - log_evidence)

    credibility = np.empty(len(model.sizes))
    for block, likelihood in likelihoods:
        # Bayes' rule gives each category's chance of having each strength.
        chances = likelihood * (believed @ (1 / (priors @ likelihood)))
        sizes = model.sizes[block]
        credibility[block] = (chances[:-1] * sizes / (sizes + strengths)).sum(axis=0)
    return credibility, log_evidence


@cache
def _priors() -> tuple[Floats, Floats]:
    """Return the share of categories that each prior gives each strength, and its log belief.

    The last strength is infinite. A prior has one strength, or two: most categories are then
    alike, and some are far off.
    """
    single = np.eye(_N_STRENGTHS + 1)
    mixed = [
        (1 - share) * single[firm] + share * single[weak]
        for weak in range(0, _N_STRENGTHS // 2, 2)
        for firm in range(_N_STRENGTHS, weak + 1, -2)
        for share in _SHARES_FAR_OFF
    ]
    beliefs = [1 / 4 / _N_STRENGTHS] * _N_STRENGTHS + [1 / 2] + [1 / 4 / len(mixed)] * len(mixed)
    return np.vstack([single, *mixed]), np.log(beliefs)
