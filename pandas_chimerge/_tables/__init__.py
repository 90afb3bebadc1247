"""Frequency tables. They add, so frames, chunks and partitions all feed the same merge."""
