"""The steps that every entry point shares, from a frequency table to fitted bins."""
