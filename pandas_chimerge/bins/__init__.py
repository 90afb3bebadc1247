"""Fitted bins: the rule from value to bin, how it is made from a table, and how it is applied."""
