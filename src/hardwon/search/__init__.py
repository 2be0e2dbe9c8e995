"""The in-process index of memories, and its ranking."""
