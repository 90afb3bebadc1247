"""What bins are fitted against. A target says what a table sums and how its rows compare."""
