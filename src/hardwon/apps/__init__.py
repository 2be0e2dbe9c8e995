"""The ready agents, and the catalogue that finds an app by its name."""
