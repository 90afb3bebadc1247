"""The rule from a value to its bin, and the ways to apply it."""
