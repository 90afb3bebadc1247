"""What a report's figures mean, for a reader who has only the report."""

from pandas_chimerge._reports.tables import Field, Table, title_of
from pandas_chimerge._targets.base import Wording

_NOTABLE_PSI = 0.1
_CLEARLY_NEGATIVE = -0.0005  # anything above shows as 0.000

DEFINITIONS = "Definitions"
FLAGS = (
    f"Marked: a PSI of {_NOTABLE_PSI} or more, a figure below 0 (the fitted effect does not hold "
    "on that sample), and tiny bins."
)

_BY_STRENGTH = {
    "iv": {
        "woe": "Weight of evidence: ln(the bin's share of events / its share of non-events). "
        "A bin that lacks a class gains half a row of the rarer class, and the other pro rata.",
        "iv": "Information value: the sum of (share of events - share of non-events) x WoE. "
        "A sample is judged with the fitted WoE, so a reversed effect comes out below 0.",
        "own WoE, own IV": "What a sample's rows would give the same bins. This IV cannot tell a "
        "reversed effect.",
        "gini": "2 x AUC - 1, with the fitted WoE as the score.",
        "ks": "The largest gap between the cumulative shares of events and of non-events, in the "
        "order of the fitted WoE.",
    },
    "variance_explained": {
        "mean": "The mean of the label in the bin; std is its standard deviation there.",
        "variance_explained": "1 - the squared errors of the fitted means / those of the sample's "
        "overall mean.",
    },
    "deviance_explained": {
        "mean": "The bin's total count / its exposure.",
        "deviance_explained": "1 - the Poisson deviance of the fitted means / that of the "
        "sample's overall mean.",
    },
}
_OF_CLASSES = {"cramers_v": "The association of bin and class, from 0 (none) to 1."}
_OF_ALL = {
    "chi2": "The statistic of all bins against no difference. It has no p-value on the fit, "
    "whose rows chose the bins.",
    "psi": "Population stability index: the sum of (share - fitted share) x ln(share / fitted "
    "share), over all bins. By custom, under 0.1 is stable and over 0.25 is a large shift.",
    "smallest_share": "The smallest ordinary bin's share of the rows in ordinary bins, before any "
    "missing or special values are placed there.",
    "code": "The bin's number, as transform and SQL give it.",
    "special": "A value that is set apart before the intervals or the groups apply.",
}
_OF_MEANS = {
    "95% interval": "It takes the bins as given, so it is too narrow on the fit. Judge by a sample."
}


def is_flagged(figure: str, value: float) -> bool:
    """Return whether a figure of the summary deserves a second look."""
    return value >= _NOTABLE_PSI if figure == "psi" else value <= _CLEARLY_NEGATIVE


def definitions(wording: Wording) -> Table:
    """Return the meaning of each figure that a report on this target shows."""
    terms = _BY_STRENGTH.get(wording.strength, {}) | (_OF_CLASSES if wording.classes else {})
    terms |= _OF_ALL | (_OF_MEANS if wording.mean else {})
    return [Field("term", list(map(title_of, terms))), Field("meaning", list(terms.values()))]
