"""Kerber's algorithm. Start at `chimerge.py`."""
