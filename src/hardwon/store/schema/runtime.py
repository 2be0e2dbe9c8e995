"""The tables of the agent runtime."""
