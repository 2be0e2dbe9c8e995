"""English words about time."""
