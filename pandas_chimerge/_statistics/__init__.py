"""Formulas on plain arrays of sums. Each kind of target picks its own from here."""
