"""Reading users' files. Every value keeps its line number, so that a message can point at it."""
