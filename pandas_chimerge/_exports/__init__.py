"""Fitted bins in forms that other programs keep or run: JSON and SQL."""
