"""The search for the intervals of a frequency table. Start at `plan.py`."""
